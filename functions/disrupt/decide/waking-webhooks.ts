import {
  type AdmissionRequest,
  intercepts,
  isBackendOf,
  type Webhook,
} from '../../../shared/model/capacity/webhooks.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { KIND } from '../../../shared/model/kinds.ts';
import type { Labels } from '../../../shared/model/labels.ts';
import { type PodShape, podKey } from '../../../shared/model/pod.ts';

/** What must get through before any pod can run again. */
function requestsToWake(labelsIn: (namespace: string) => Labels): [string, AdmissionRequest][] {
  const each = (
    what: string,
    operations: AdmissionRequest['operation'][],
    ...requests: Omit<AdmissionRequest, 'operation'>[]
  ) =>
    requests.flatMap((request) =>
      operations.map((operation): [string, AdmissionRequest] => [what, { ...request, operation }]),
    );
  const inGroup = (group: string, ...resources: string[]) => resources.map((resource) => ({ group, resource }));
  const leases = ['joiner-system', 'kube-node-lease', 'kube-system'].map((name) => ({
    group: KIND.lease.group,
    resource: 'leases',
    namespace: labelsIn(name),
    labels: {},
  }));
  return [
    ...each('Nodes', ['CREATE', 'UPDATE', 'DELETE'], ...inGroup('', 'nodes', 'nodes/status')),
    ...each(
      'NodeClaims',
      ['CREATE', 'UPDATE', 'DELETE'],
      ...inGroup(KIND.nodeClaim.group, 'nodeclaims', 'nodeclaims/status'),
    ),
    ...each('NodePools', ['UPDATE'], ...inGroup(KIND.nodePool.group, 'nodepools')),
    ...each('Leases', ['CREATE', 'UPDATE'], ...leases),
  ];
}

/** What it takes for a pod to end, and for another like it to start and be reached. */
const requestsToRun = (namespace: Labels, labels: Labels): AdmissionRequest[] => [
  ...(['CREATE', 'DELETE'] as const).map((operation) => ({ operation, resource: 'pods', namespace, labels })),
  { operation: 'UPDATE', resource: 'pods/status', namespace, labels },
  { operation: 'CREATE', resource: 'pods/binding', namespace },
  { operation: 'CREATE', resource: 'serviceaccounts/token', namespace },
  { operation: 'UPDATE', group: 'discovery.k8s.io', resource: 'endpointslices', namespace },
];

/** No pod runs on a node without its network plugin and kube-proxy. */
const isNodeCritical = ({ namespace, priorityClassName }: PodShape): boolean =>
  namespace === 'kube-system' || priorityClassName === 'system-node-critical';

/**
 * The webhooks that would never run again once their pods had stopped, each with what it is asked about. These are
 * asked about something that their own return needs, or wait on one another.
 */
export function webhooksThatStopWaking(webhooks: readonly Webhook[], view: ClusterView): Map<Webhook, string> {
  const labelsIn = (name: string): Labels => ({
    'kubernetes.io/metadata.name': name,
    ...view.namespaces.find((each) => each.name === name)?.labels,
  });
  const stops = (webhook: Webhook, { namespace, labels }: PodShape) =>
    requestsToRun(labelsIn(namespace), labels).some((request) => intercepts(webhook, request));
  const backends = new Map(
    webhooks.map((webhook) => [webhook, view.pods.find((pod) => isBackendOf(webhook, pod))?.shape]),
  );
  const stopsPodsOf = (webhook: Webhook, other: Webhook) => {
    const shape = backends.get(other);
    return shape !== undefined && stops(webhook, shape);
  };
  const needed = requestsToWake(labelsIn);
  const daemons = view.daemonSets.filter(({ template }) => isNodeCritical(template.shape));

  const found = new Map<Webhook, string>();
  for (const webhook of webhooks) {
    const daemon = daemons.find(({ template }) => stops(webhook, template.shape));
    const what =
      needed.find(([, request]) => intercepts(webhook, request))?.[0] ??
      (stopsPodsOf(webhook, webhook) ? 'its own pods' : daemon && `the pods of DaemonSet ${podKey(daemon)}`);
    if (what) found.set(webhook, what);
  }

  let waiting = webhooks.filter((webhook) => !found.has(webhook));
  for (let before = Infinity; waiting.length < before; ) {
    const down = waiting;
    before = down.length;
    waiting = down.filter(
      (webhook) =>
        down.some((other) => stopsPodsOf(other, webhook)) && down.some((other) => stopsPodsOf(webhook, other)),
    );
  }
  for (const webhook of waiting) found.set(webhook, 'the pods of another webhook, which is asked about its own');
  return found;
}
