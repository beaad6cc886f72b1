import { z } from 'zod';
import type { KubeObject } from '../kinds.ts';
import { fromLabelSelector, labelSelector } from '../kubernetes/selectors.ts';
import type { Labels } from '../labels.ts';
import { labelsOf, type Pod } from '../pod.ts';
import { type Selector, selects } from '../requirements.ts';

const names = z.array(z.string()).default([]);

const configuration = z.object({
  kind: z.string(),
  metadata: z.object({ name: z.string() }),
  webhooks: z
    .array(
      z.object({
        failurePolicy: z.string().default('Fail'),
        clientConfig: z.object({ service: z.object({ namespace: z.string(), name: z.string() }).optional() }),
        rules: z.array(z.object({ apiGroups: names, operations: names, resources: names })).default([]),
        namespaceSelector: labelSelector.default({}),
        objectSelector: labelSelector.default({}),
      }),
    )
    .default([]),
});

/** An admission webhook that runs in the cluster, and without whose answer the API server refuses a request. */
export interface Webhook {
  readonly configuration: { readonly kind: string; readonly name: string };
  readonly service: { readonly namespace: string; readonly name: string };
  readonly rules: z.infer<typeof configuration>['webhooks'][number]['rules'];
  readonly namespaceSelector: Selector;
  readonly objectSelector: Selector;
  /** Of the pods behind its Service. Absent if it names none. */
  readonly podSelector?: Selector;
}

/** Without `podSelector`, which only their Services know. */
export function failClosedWebhooksIn(object: KubeObject): Webhook[] {
  const { kind, metadata, webhooks } = configuration.parse(object);
  return webhooks.flatMap(({ failurePolicy, clientConfig: { service }, rules, namespaceSelector, objectSelector }) =>
    failurePolicy === 'Fail' && service
      ? {
          configuration: { kind, name: metadata.name },
          service,
          rules,
          namespaceSelector: fromLabelSelector(namespaceSelector),
          objectSelector: fromLabelSelector(objectSelector),
        }
      : [],
  );
}

export const isBackendOf = ({ service, podSelector }: Webhook, pod: Pod): boolean =>
  pod.namespace === service.namespace && podSelector !== undefined && selects(podSelector, labelsOf(pod));

/** One kind of request to the API server. */
export interface AdmissionRequest {
  readonly operation: 'CREATE' | 'UPDATE' | 'DELETE';
  readonly group?: string;
  /** `pods`, or with a subresource, `pods/status`. */
  readonly resource: string;
  /** Absent for a kind that has none. */
  readonly namespace?: Labels;
  /** Absent where they are not known. */
  readonly labels?: Labels;
}

function namesResource(pattern: string, resource: string): boolean {
  const [[name, part = ''], [wanted, wantedPart = '']] = [pattern.split('/'), resource.split('/')];
  return (name === '*' || name === wanted) && (part === '*' || part === wantedPart);
}

/** `matchConditions` are not read, so it may say yes of a request that the webhook would be spared. */
export function intercepts(
  webhook: Webhook,
  { operation, group = '', resource, namespace, labels }: AdmissionRequest,
): boolean {
  const lists = (values: readonly string[], value: string) => values.includes('*') || values.includes(value);
  const isNamed = webhook.rules.some(
    ({ apiGroups, operations, resources }) =>
      lists(apiGroups, group) &&
      lists(operations, operation) &&
      resources.some((each) => namesResource(each, resource)),
  );
  return (
    isNamed &&
    (!namespace || selects(webhook.namespaceSelector, namespace)) &&
    (!labels || selects(webhook.objectSelector, labels))
  );
}
