import { LABEL } from '../../model/labels.ts';
import { memo } from '../../model/memo.ts';
import type { Pod, PodAffinityTerm, PodShape, Spread } from '../../model/pod.ts';
import type { Selector } from '../../model/requirements.ts';
import { type Requirement, selectorOf } from '../../model/requirements.ts';
import type { Resources } from '../../model/resources.ts';
import { NodeFilter } from '../filters/node-filter.ts';
import type { Refusal, Unplaced } from '../schedule.ts';
import { portsClash, requiredTerms } from '../snapshot/pod-index.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import { attachmentsUsed, type Mount } from '../snapshot/volumes.ts';

/** Pods that could swap places. */
export interface PodGroup {
  readonly shape: PodShape;
  /** Those of its first pod. The others' are as many, with the same drivers and terms. */
  readonly mounts: readonly Mount[];
  /** Those that other pods have too. A node attaches each once, so `requests` leaves them out. */
  readonly shared: readonly Mount[];
  readonly requests: Resources;
  /** The domain that has been chosen for their gang. */
  readonly gangDomain?: Requirement;
  readonly pods: Pod[];
}

/** A pod's rules, with the preferences that are still being treated as rules. */
export interface Constraints {
  readonly nodePreferences: readonly Selector[];
  readonly affinity: readonly PodAffinityTerm[];
  readonly antiAffinity: readonly PodAffinityTerm[];
  readonly spreads: readonly Spread[];
  readonly avoidsSoftTaints: boolean;
  /** The most `failing` that it takes in a node. Absent for any. */
  readonly mostFailing?: number;
  /** How many of each device request's alternatives it takes. Absent for all. */
  readonly mostAlternatives?: number;
}

function refusalOf(pod: Pod, mounts: readonly Mount[]): Refusal | undefined {
  if (pod.gated) {
    const reason = 'It has a scheduling gate, so nothing is bought until the gate is removed.';
    return { code: 'SchedulingGated', reason };
  }
  if (pod.shape.unsupported.length > 0) {
    return {
      code: 'Unsupported',
      reason: `It sets ${pod.shape.unsupported.join(' and ')}, which Joiner cannot plan for.`,
    };
  }
  const mount = mounts.find(({ problem }) => problem);
  return (
    mount && {
      code: 'VolumeNotReady',
      reason: `Its PersistentVolumeClaim ${mount.claim} ${mount.problem}.`,
      volumeClaim: mount.claim,
    }
  );
}

/** Leaves out the pods that no node could help. */
export function groupPods(snapshot: Snapshot, pods: readonly Pod[]): { groups: PodGroup[]; unplaced: Unplaced[] } {
  const groups = new Map<string, PodGroup>();
  const unplaced: Unplaced[] = [];
  const users = new Map<string, Set<Pod>>();
  for (const pod of pods) for (const { claim } of snapshot.mountsOf(pod)) memo(users, claim, () => new Set()).add(pod);

  function afterOthers(pod: Pod, mount: Mount): Mount {
    const [first = pod] = mount.exclusiveTo === 'pod' ? (users.get(mount.claim) ?? []) : [];
    return first === pod
      ? mount
      : { problem: `is ReadWriteOncePod, and pod ${first.name} will be using it`, claim: mount.claim };
  }

  for (const pod of pods) {
    const mounts = snapshot.mountsOf(pod).map((mount) => afterOthers(pod, mount));
    const refusal = refusalOf(pod, mounts);
    if (refusal) {
      unplaced.push({ pod, ...refusal });
      continue;
    }
    const shape = snapshot.podIndex.shapeOf(pod);
    const shared = mounts.filter(
      ({ claim, exclusiveTo, isInUse }) => exclusiveTo !== 'pod' && (isInUse || (users.get(claim)?.size ?? 1) > 1),
    );
    const sameness = (mount: Mount) => (shared.includes(mount) ? mount.claim : [mount.driver, mount.nodeTerms]);
    const key = mounts.length > 0 ? shape.id + JSON.stringify(mounts.map(sameness)) : shape.id;
    const own = mounts.filter((mount) => !shared.includes(mount));
    const make = (): PodGroup => ({
      shape,
      mounts,
      shared,
      requests: { ...shape.requests, ...attachmentsUsed(own) },
      gangDomain: pod.gangDomain,
      pods: [],
    });
    memo(groups, pod.gangDomain ? key + JSON.stringify(pod.gangDomain) : key, make).pods.push(pod);
  }
  return { groups: [...groups.values()], unplaced };
}

export const requiredConstraints = (shape: PodShape): Constraints => ({
  nodePreferences: [],
  affinity: requiredTerms(shape.affinity),
  antiAffinity: requiredTerms(shape.antiAffinity),
  spreads: shape.spreads.filter(({ required }) => required),
  avoidsSoftTaints: false,
});

const preferredHeaviestFirst = <Term extends { readonly weight?: number }>(terms: readonly Term[]): Term[] =>
  terms.filter(({ weight }) => weight !== undefined).sort((a, b) => (b.weight ?? 0) - (a.weight ?? 0));

/** From every preference kept to none, giving up one at a time in the order that Karpenter does. */
export function preferenceLevelsOf({ shape, shared }: PodGroup, snapshot: Snapshot): Constraints[] {
  const required = requiredConstraints(shape);
  const levels = [required];
  const keepAlso = (change: (constraints: Constraints) => Partial<Constraints>) => {
    const looser = levels[0] ?? required;
    levels.unshift({ ...looser, ...change(looser) });
  };
  // A pod gives up all that it prefers before it takes a place whose machines fail.
  for (const mostFailing of snapshot.failingLevels.slice(0, -1).reverse()) keepAlso(() => ({ mostFailing }));
  const alternatives = Math.max(
    0,
    ...(shape.devices ?? []).flatMap(({ requests }) => requests.map(({ length }) => length)),
  );
  for (let most = alternatives - 1; most > 0; most--) keepAlso(() => ({ mostAlternatives: most }));
  // kube-scheduler would spread them, but a ReadWriteOnce volume attaches to one node at a time.
  if (shared.some(({ exclusiveTo }) => exclusiveTo === 'node')) {
    const term = {
      selector: selectorOf(shape.labels),
      namespaces: [shape.namespace],
      topologyKey: LABEL.hostname,
      weight: 100,
    };
    keepAlso(({ affinity }) => ({ affinity: [...affinity, term] }));
  }
  if (snapshot.settings.preferencePolicy === 'Ignore') return levels;
  if (snapshot.hasSoftTaints) keepAlso(() => ({ avoidsSoftTaints: true }));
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
  return levels;
}

const NODE_FILTERS = new WeakMap<Snapshot, Map<string, NodeFilter>>();

/** Pods with equal rules get the same object. */
export function nodeFilterOf(
  snapshot: Snapshot,
  { shape, mounts, gangDomain }: Pick<PodGroup, 'shape' | 'mounts' | 'gangDomain'>,
  constraints: Constraints,
  pinsType = false,
): NodeFilter {
  const { podIndex, daemons } = snapshot;
  const isConflict = (daemon: PodShape) =>
    daemon.hostPorts.some((port) => shape.hostPorts.some((own) => portsClash(own, port))) ||
    constraints.antiAffinity.some((term) => podIndex.selectsShape(term, daemon)) ||
    daemon.antiAffinity.some((term) => term.weight === undefined && podIndex.selectsShape(term, shape));
  const rules = {
    selector: [shape.nodeSelector, gangDomain ?? [], ...constraints.nodePreferences].flat(),
    terms: shape.nodeTerms,
    volumeTerms: mounts.flatMap(({ nodeTerms }) => (nodeTerms ? [nodeTerms] : [])),
    tolerations: shape.tolerations,
    avoidsSoftTaints: constraints.avoidsSoftTaints,
    mostFailing: constraints.mostFailing,
    deviceClaims: shape.devices?.map((claim) => ({
      ...claim,
      requests: claim.requests.map((all) => all.slice(0, constraints.mostAlternatives)),
    })),
    pinsType: pinsType || undefined,
    conflicts: daemons.all.filter(isConflict),
  };
  const known = memo(NODE_FILTERS, snapshot, () => new Map<string, NodeFilter>());
  const key = JSON.stringify({ ...rules, conflicts: rules.conflicts.map(({ id }) => id) });
  return memo(known, key, () => new NodeFilter(known.size, rules));
}
