import type { ClusterView, DaemonSet } from '../../model/cluster-view.ts';
import { admittedShape } from '../../model/kubernetes/workload-pods.ts';
import { memo } from '../../model/memo.ts';
import { isDaemon, isFinished, type Pod, type PodShape, podKey } from '../../model/pod.ts';
import { type Resources, sumResources } from '../../model/resources.ts';
import { meetsNodeAffinity, type NodeLike, untoleratedTaint } from './node-like.ts';

export interface DaemonLoad {
  readonly shapes: readonly PodShape[];
  readonly requests: Resources;
}

export interface Daemons {
  readonly all: readonly PodShape[];
  /** Those that a node will run, less those in `running`. Equal answers are one object. */
  dueOn(node: Pick<NodeLike, 'label' | 'taints'>, running?: readonly Pod[]): DaemonLoad;
}

/** Admission adds to a template: a LimitRange in a way that can be worked out, a webhook in a way that only a live pod shows. */
function expectedShape({ template }: DaemonSet, view: ClusterView, live: Pod | undefined): PodShape {
  const shape = admittedShape(template, view.limitRanges);
  const requests = { ...shape.requests };
  for (const [resource, amount] of Object.entries(live?.shape.requests ?? {})) {
    requests[resource] = Math.max(requests[resource] ?? 0, amount);
  }
  return { ...shape, requests };
}

function newestDaemonPods(pods: readonly Pod[]): Map<string, Pod> {
  const newest = new Map<string, Pod>();
  for (const pod of pods) {
    if (!isDaemon(pod) || isFinished(pod)) continue;
    const key = podKey({ namespace: pod.namespace, name: pod.owner?.name ?? '' });
    if (pod.createdAt >= (newest.get(key)?.createdAt ?? 0)) newest.set(key, pod);
  }
  return newest;
}

export function daemonsOf(view: ClusterView): Daemons {
  const live = newestDaemonPods(view.pods);
  const daemons = view.daemonSets.map((set, index) => ({
    index,
    shape: expectedShape(set, view, live.get(podKey(set))),
    owns: (pod: Pod) => pod.owner?.name === set.name && pod.namespace === set.namespace && isDaemon(pod),
  }));
  const loads = new Map<string, DaemonLoad>();
  const dueOn: Daemons['dueOn'] = (node, running = []) => {
    const due = daemons.filter(
      ({ shape, owns }) =>
        !running.some(owns) && meetsNodeAffinity(node, shape) && !untoleratedTaint(node.taints, shape.tolerations),
    );
    return memo(loads, due.map(({ index }) => index).join(), () => ({
      shapes: due.map(({ shape }) => shape),
      requests: sumResources(due.map(({ shape }) => shape.requests)),
    }));
  };
  return { all: daemons.map(({ shape }) => shape), dueOn };
}
