import { apiVersionOf, KIND, type Kind, type KubeObject } from '../model/kinds.ts';
import { systemClock } from '../platform/clock.ts';
import { createExchange, type ExchangeOptions, isBudgetRefusal, type Reply } from './exchange.ts';
import type { Eviction, Kube, KubeRequest, KubeTransport, ListOptions, Written } from './kube.ts';
import { hasStatus, statusOf } from './kube.ts';
import { kubeObject, listPages } from './pages.ts';
import { collectionPath, objectPath, withQuery } from './paths.ts';

const FIELD_MANAGER = 'joiner';

const succeeded = ({ status }: Reply): boolean => status >= 200 && status < 300;

/** A 404 can also mean a missing CRD or namespace, or a proxy's wrong turn. Only one that names the object counts. */
const isGone = (reply: Reply, name: string): boolean =>
  reply.status === 404 && statusOf(reply.body).details?.name === name;

function objectOf(reply: Reply): KubeObject {
  if (!succeeded(reply)) throw reply.refusal();
  return kubeObject.parse(JSON.parse(reply.body));
}

const writtenOf = (reply: Reply): Written =>
  reply.status === 409 ? { outcome: 'conflict' } : { outcome: 'written', object: objectOf(reply) };

function evictionOf(reply: Reply, name: string): Eviction {
  if (succeeded(reply)) return { outcome: 'evicted' };
  // The only precondition is the UID, so a conflict means that another pod has the name now.
  if (isGone(reply, name) || reply.status === 409) return { outcome: 'gone' };
  const { message } = statusOf(reply.body);
  if (isBudgetRefusal(reply)) return { outcome: 'blocked', message };
  if (reply.status === 500 && /more than one PodDisruptionBudget/i.test(message)) {
    return { outcome: 'misconfigured', message };
  }
  // Only the server's own words say whom to ask about a webhook's or a policy's refusal.
  if ([400, 403, 422].includes(reply.status) || /webhook/.test(message)) return { outcome: 'blocked', message };
  throw reply.refusal();
}

const typed = (kind: Kind, object: KubeObject): KubeObject => ({
  apiVersion: apiVersionOf(kind),
  kind: kind.kind,
  ...object,
});

/** A client for one API server. */
export function createKube(transport: KubeTransport, options: Partial<ExchangeOptions> = {}): Kube {
  const exchange = createExchange(transport, { clock: systemClock, ...options });
  const send = (method: KubeRequest['method'], path: string, body: object, type = 'application/json') =>
    exchange({ method, path, headers: { 'content-type': type }, body: JSON.stringify(body) });

  return {
    async get(kind, object) {
      const reply = await exchange({ method: 'GET', path: objectPath(kind, object), headers: {} });
      return isGone(reply, object.name) ? undefined : objectOf(reply);
    },

    async list(kind, listOptions) {
      const all: KubeObject[] = [];
      for await (const { items } of listPages(exchange, kind, listOptions)) all.push(...items);
      return all;
    },

    async create(kind, object) {
      return writtenOf(await send('POST', collectionPath(kind, object.metadata.namespace), typed(kind, object)));
    },

    async patch(kind, object, patch: { metadata?: object }, subresource) {
      const { name, resourceVersion } = object;
      if (!resourceVersion) throw new TypeError(`${kind.kind}/${name} was patched without a version.`);
      const guarded = { ...patch, metadata: { ...patch.metadata, resourceVersion } };
      const reply = await send('PATCH', objectPath(kind, object, subresource), guarded, 'application/merge-patch+json');
      return isGone(reply, name) ? { outcome: 'gone' } : writtenOf(reply);
    },

    async apply(kind, object) {
      const { name = '', namespace } = object.metadata;
      const path = withQuery(objectPath(kind, { name, namespace }), { fieldManager: FIELD_MANAGER, force: true });
      return objectOf(await send('PATCH', path, typed(kind, object), 'application/apply-patch+yaml'));
    },

    async delete(kind, object, { uid, resourceVersion, gracePeriodSeconds }) {
      const body = { apiVersion: 'v1', kind: 'DeleteOptions', preconditions: { uid, resourceVersion } };
      const reply = await send('DELETE', objectPath(kind, object), { ...body, gracePeriodSeconds });
      if (succeeded(reply)) return 'deleted';
      if (reply.status === 409) return 'conflict';
      if (isGone(reply, object.name)) return 'gone';
      throw reply.refusal();
    },

    async evict({ name, namespace, uid }) {
      const deleteOptions = { preconditions: { uid } };
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace }, deleteOptions };
      return evictionOf(await send('POST', objectPath(KIND.pod, { name, namespace }, 'eviction'), eviction), name);
    },
  };
}

/** For a kind whose CRD a cluster need not have. Any failure but a missing CRD still throws. */
export async function listIfServed(kube: Kube, kind: Kind, options?: ListOptions): Promise<KubeObject[]> {
  try {
    return await kube.list(kind, options);
  } catch (error) {
    if (hasStatus(error, 404)) return [];
    throw error;
  }
}
