export interface MetaOptions {
  namespace?: string;
  uid?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  createdAt?: number;
  deletedAt?: number;
}

export const timestamp = (at?: number) =>
  at === undefined ? undefined : new Date(at).toISOString().replace(/\.\d+Z$/, 'Z');

/** As it would cross the wire, so that no field is present but undefined. */
export function object(apiVersion: string, kind: string, name: string, options: MetaOptions, body: object) {
  const { namespace, uid, labels, annotations, finalizers } = options;
  const times = { creationTimestamp: timestamp(options.createdAt), deletionTimestamp: timestamp(options.deletedAt) };
  const metadata = { name, namespace, uid, labels, annotations, finalizers, ...times };
  return JSON.parse(JSON.stringify({ apiVersion, kind, metadata, ...body }));
}

export const namespaced = (apiVersion: string, kind: string, name: string, options: MetaOptions, body: object) =>
  object(apiVersion, kind, name, { ...options, namespace: options.namespace ?? 'default' }, body);

/** `{ Ready: true, Drifted: 'Unknown' }` as a status's list. */
export const conditions = (byType: Record<string, boolean | string>, since = 0) =>
  Object.entries(byType).map(([type, status]) => ({
    type,
    status: typeof status === 'string' ? status : status ? 'True' : 'False',
    reason: type,
    message: '',
    lastTransitionTime: timestamp(since),
  }));
