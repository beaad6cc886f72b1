import type { ClusterView, DaemonSet } from '../../model/cluster-view.ts';
import { admittedShape } from '../../model/kubernetes/workload-pods.ts';
import { memo } from '../../model/memo.ts';
import { isFinished, ownerKey, type Pod, type PodOwner, type PodShape } from '../../model/pod.ts';
import { minBy } from '../../model/ranking.ts';
import { type Resources, sumResources } from '../../model/resources.ts';
import { meetsNodeAffinity, type NodeLike, untoleratedTaint } from './node-like.ts';
import { observedDaemons, perNodeKeyOf } from './per-node-pods.ts';

export interface DaemonLoad {
  readonly shapes: readonly PodShape[];
  readonly requests: Resources;
}

/** A pod that runs once on every node that it selects. */
export interface Daemon {
  /** The `perNodeKeyOf` its pods. */
  readonly key: string;
  readonly name: string;
  readonly owner: PodOwner;
  readonly shape: PodShape;
  /** It is known only from its pods, so a started node that lacks it is taken not to get it. */
  readonly isObserved?: boolean;
}

export interface Daemons {
  readonly each: readonly Daemon[];
  readonly all: readonly PodShape[];
  /** Those that a node will run, less those in `running`. Equal answers are one object. */
  dueOn(node: Pick<NodeLike, 'label' | 'taints'>, running?: readonly Pod[], hasStarted?: boolean): DaemonLoad;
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

function perNodePods(pods: readonly Pod[]): Map<string, Pod[]> {
  const byKey = new Map<string, Pod[]>();
  for (const pod of pods) {
    const key = isFinished(pod) ? undefined : perNodeKeyOf(pod);
    if (key) memo(byKey, key, () => []).push(pod);
  }
  return byKey;
}

export function daemonsOf(view: ClusterView): Daemons {
  const live = perNodePods(view.pods);
  const declared = view.daemonSets.map((set): Daemon => {
    const owner = { kind: 'DaemonSet', name: set.name };
    const key = ownerKey(set.namespace, owner);
    const newest = minBy(live.get(key) ?? [], ({ createdAt }) => -createdAt);
    live.delete(key);
    return { key, name: set.name, owner, shape: expectedShape(set, view, newest) };
  });
  const daemons = [...declared, ...observedDaemons(view, live)].map((daemon, index) => ({ ...daemon, index }));
  const loads = new Map<string, DaemonLoad>();
  const dueOn: Daemons['dueOn'] = (node, running = [], hasStarted = false) => {
    const present = running.map(perNodeKeyOf);
    const due = daemons.filter(
      ({ key, shape, isObserved }) =>
        !(isObserved && hasStarted) &&
        !present.includes(key) &&
        meetsNodeAffinity(node, shape) &&
        !untoleratedTaint(node.taints, shape.tolerations),
    );
    return memo(loads, due.map(({ index }) => index).join(), () => ({
      shapes: due.map(({ shape }) => shape),
      requests: sumResources(due.map(({ shape }) => shape.requests)),
    }));
  };
  return { each: daemons, all: daemons.map(({ shape }) => shape), dueOn };
}
