import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { isDaemon, isFinished } from '../../../shared/model/pod.ts';
import { fitsIn, sumResources } from '../../../shared/model/resources.ts';
import { daemonsOf } from '../../../shared/scheduling/snapshot/daemons.ts';
import { layeredLabels } from '../../../shared/scheduling/snapshot/node-like.ts';
import type { Drift } from './drift.ts';
import type { Candidate } from './inventory.ts';

/** Finds nodes that lack a daemon which is meant for them, and have no room left for it. */
export function daemonDriftFinder(view: ClusterView): (node: Candidate) => Drift | undefined {
  const daemons = daemonsOf(view);
  const preempting = new Set(view.pods.filter(isDaemon).map(({ nominatedNodeName }) => nominatedNodeName));
  return ({ node, pods, claim }) => {
    if (preempting.has(node.name)) return undefined;
    const running = pods.filter((pod) => !isFinished(pod));
    const like = { label: layeredLabels([node.labels], node.name), taints: claim.spec.taints ?? [] };
    const missing = daemons.dueOn(like, running);
    const staying = running.filter(({ deletedAt }) => deletedAt === undefined).map(({ shape }) => shape.requests);
    if (missing.shapes.length === 0 || fitsIn(sumResources([...staying, missing.requests]), node.allocatable)) {
      return undefined;
    }
    return { reason: 'DaemonSetDrift', message: 'A DaemonSet that should run on it no longer fits.' };
  };
}
