import { memo } from '../../model/memo.ts';
import { isDaemon, isFinished, type Pod } from '../../model/pod.ts';
import type { Quantity } from '../../model/quantity.ts';
import { addResources, type Resources } from '../../model/resources.ts';

/** The pods that hold room on one node. */
export interface Tenants {
  readonly pods: readonly Pod[];
  readonly daemons: readonly Pod[];
  readonly withVolumes: readonly Pod[];
  readonly requests: Resources;
}

/** A pod that has preempted another holds its nominated node's room already. */
export const nodeNameOf = (pod: Pod): string | undefined =>
  isFinished(pod) ? undefined : (pod.nodeName ?? pod.nominatedNodeName);

const vacant = () => ({
  pods: [] as Pod[],
  daemons: [] as Pod[],
  withVolumes: [] as Pod[],
  requests: {} as Record<string, Quantity>,
});

export const NO_TENANTS: Tenants = vacant();

/** In one walk. Pods lie in memory by workload, so going over a large cluster node by node takes twice as long. */
export function tenantsByNode(pods: readonly Pod[]): ReadonlyMap<string, Tenants> {
  const byNode = new Map<string, ReturnType<typeof vacant>>();
  for (const pod of pods) {
    const name = nodeNameOf(pod);
    if (name === undefined) continue;
    const tenants = memo(byNode, name, vacant);
    tenants.pods.push(pod);
    if (isDaemon(pod)) tenants.daemons.push(pod);
    if (pod.volumeClaims) tenants.withVolumes.push(pod);
    addResources(tenants.requests, pod.shape.requests);
  }
  return byNode;
}
