import { memo } from '../../model/memo.ts';
import { isDaemon, isFinished, type Pod } from '../../model/pod.ts';
import type { Quantity } from '../../model/resources.ts';
import { addResources, type Resources } from '../../model/resources.ts';

/** The pods that hold room on one node. */
export interface NodeUsage {
  readonly pods: readonly Pod[];
  readonly daemons: readonly Pod[];
  readonly withVolumes: readonly Pod[];
  readonly requests: Resources;
}

/** A pod that has preempted another holds its nominated node's room already. */
export const nodeNameOf = (pod: Pod): string | undefined =>
  isFinished(pod) ? undefined : (pod.nodeName ?? pod.nominatedNodeName);

type Tally = Record<'pods' | 'daemons' | 'withVolumes', Pod[]> & { requests: Record<string, Quantity> };
const emptyUsage = (): Tally => ({ pods: [], daemons: [], withVolumes: [], requests: {} });

export const NO_USAGE: NodeUsage = emptyUsage();

/** In one walk. Pods lie in memory by workload, so going over a large cluster node by node takes twice as long. */
export function usageByNode(pods: readonly Pod[]): ReadonlyMap<string, NodeUsage> {
  const byNode = new Map<string, Tally>();
  for (const pod of pods) {
    const name = nodeNameOf(pod);
    if (name === undefined) continue;
    const usage = memo(byNode, name, emptyUsage);
    usage.pods.push(pod);
    if (isDaemon(pod)) usage.daemons.push(pod);
    if (pod.volumeClaims) usage.withVolumes.push(pod);
    addResources(usage.requests, pod.shape.requests);
  }
  return byNode;
}
