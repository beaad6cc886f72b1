import { memo } from '../../model/memo.ts';
import type { Pod, PodAffinityTerm, PodShape, Spread } from '../../model/pod.ts';
import type { Selector } from '../../model/requirements.ts';
import type { Resources } from '../../model/resources.ts';
import { portsClash, requiredTerms } from '../cluster/census.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Reach } from '../cluster/reach.ts';
import { attachmentsUsed, type Mount } from '../cluster/volumes.ts';
import type { Refusal } from '../codes.ts';
import type { Unplaced } from '../schedule.ts';

/** Pods that could swap places. */
export interface Group {
  readonly shape: PodShape;
  /** Those of its first pod. The others' are as many, with the same drivers and terms. */
  readonly mounts: readonly Mount[];
  readonly requests: Resources;
  readonly pods: Pod[];
}

/** A pod's rules, with the preferences that are still being treated as rules. */
export interface Stance {
  readonly nodePreferences: readonly Selector[];
  readonly affinity: readonly PodAffinityTerm[];
  readonly antiAffinity: readonly PodAffinityTerm[];
  readonly spreads: readonly Spread[];
  readonly avoidsSoftTaints: boolean;
  /** The most `failing` that it takes in a node. Absent for any. */
  readonly mostFailing?: number;
}

function refusalOf(pod: Pod, mounts: readonly Mount[]): Refusal | undefined {
  if (pod.gated) {
    return {
      code: 'SchedulingGated',
      reason: 'It has a scheduling gate, so nothing is bought until the gate is removed.',
    };
  }
  if (pod.shape.unsupported.length > 0) {
    return {
      code: 'Unsupported',
      reason: `It sets ${pod.shape.unsupported.join(' and ')}, which Joiner cannot plan for.`,
    };
  }
  const mount = mounts.find(({ problem }) => problem);
  return mount && { code: 'VolumeNotReady', reason: `Its PersistentVolumeClaim ${mount.claim} ${mount.problem}.` };
}

/** Leaves out the pods that no node could help. */
export function groupPods(cluster: Cluster, pods: readonly Pod[]): { groups: Group[]; unplaced: Unplaced[] } {
  const groups = new Map<string, Group>();
  const unplaced: Unplaced[] = [];
  for (const pod of pods) {
    const mounts = cluster.mountsOf(pod);
    const refusal = refusalOf(pod, mounts);
    if (refusal) {
      unplaced.push({ pod, ...refusal });
      continue;
    }
    const shape = cluster.census.shapeOf(pod);
    const key =
      mounts.length > 0 ? shape.id + JSON.stringify(mounts.map((each) => [each.driver, each.nodeTerms])) : shape.id;
    const make = () => ({ shape, mounts, requests: { ...shape.requests, ...attachmentsUsed(mounts) }, pods: [] });
    memo(groups, key, make).pods.push(pod);
  }
  return { groups: [...groups.values()], unplaced };
}

export const requiredStance = (shape: PodShape): Stance => ({
  nodePreferences: [],
  affinity: requiredTerms(shape.affinity),
  antiAffinity: requiredTerms(shape.antiAffinity),
  spreads: shape.spreads.filter(({ required }) => required),
  avoidsSoftTaints: false,
});

const preferredHeaviestFirst = <Term extends { readonly weight?: number }>(terms: readonly Term[]): Term[] =>
  terms.filter(({ weight }) => weight !== undefined).sort((a, b) => (b.weight ?? 0) - (a.weight ?? 0));

/** From every preference kept to none, giving up one at a time in the order that Karpenter does. */
export function stancesOf(shape: PodShape, cluster: Cluster): Stance[] {
  const required = requiredStance(shape);
  const stances = [required];
  const keepAlso = (change: (stance: Stance) => Partial<Stance>) => {
    const looser = stances[0] ?? required;
    stances.unshift({ ...looser, ...change(looser) });
  };
  // A pod gives up all that it prefers before it takes a place whose machines fail.
  for (const mostFailing of cluster.failingLevels.slice(0, -1).reverse()) keepAlso(() => ({ mostFailing }));
  if (cluster.settings.preferencePolicy === 'Ignore') return stances;
  if (cluster.hasSoftTaints) keepAlso(() => ({ avoidsSoftTaints: true }));
  for (const spread of shape.spreads.filter((each) => !each.required).reverse()) {
    keepAlso(({ spreads }) => ({ spreads: [...spreads, spread] }));
  }
  // Only the heaviest node preference that is left counts: two of them often rule each other out.
  for (const { selector } of preferredHeaviestFirst(shape.preferredNodeTerms).reverse()) {
    keepAlso(() => ({ nodePreferences: [selector] }));
  }
  for (const term of preferredHeaviestFirst(shape.antiAffinity).reverse()) {
    keepAlso(({ antiAffinity }) => ({ antiAffinity: [...antiAffinity, term] }));
  }
  for (const term of preferredHeaviestFirst(shape.affinity).reverse()) {
    keepAlso(({ affinity }) => ({ affinity: [...affinity, term] }));
  }
  return stances;
}

export function reachOf(cluster: Cluster, { shape, mounts }: Pick<Group, 'shape' | 'mounts'>, stance: Stance): Reach {
  const { census, daemons } = cluster;
  const isRival = (daemon: PodShape) =>
    daemon.hostPorts.some((port) => shape.hostPorts.some((own) => portsClash(own, port))) ||
    stance.antiAffinity.some((term) => census.selectsShape(term, daemon)) ||
    daemon.antiAffinity.some((term) => term.weight === undefined && census.selectsShape(term, shape));
  return cluster.reachOf({
    selector: [shape.nodeSelector, ...stance.nodePreferences].flat(),
    terms: shape.nodeTerms,
    volumeTerms: mounts.flatMap(({ nodeTerms }) => (nodeTerms ? [nodeTerms] : [])),
    tolerations: shape.tolerations,
    avoidsSoftTaints: stance.avoidsSoftTaints,
    mostFailing: stance.mostFailing,
    rivals: daemons.all.filter(isRival),
  });
}
