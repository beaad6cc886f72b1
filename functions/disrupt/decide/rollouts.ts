import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import { digest } from '../../../shared/model/digest.ts';
import { classKeyOf } from '../../../shared/model/market.ts';
import { memo, once } from '../../../shared/model/memo.ts';
import { isServing, type Pod, podKey } from '../../../shared/model/pod.ts';
import { traitsOf } from '../../../shared/model/records/claims.ts';
import type { MoveReason } from '../../../shared/model/records/moves.ts';
import { recordedPoolHash } from '../../../shared/model/records/pool-hash.ts';
import { failedImagesOf, ROLLOUT, type RolloutRecord } from '../../../shared/model/records/rollouts.ts';
import type { EpochMs } from '../../../shared/model/time.ts';
import { nodeProtection } from './blockers.ts';
import type { DisruptionHistory } from './history.ts';
import { type Candidate, type Inventory, isCandidate, isLeaving, type Member, namesOf, serves } from './inventory.ts';
import { type Hold, poolNamed } from './kept.ts';
import type { Policy } from './policy.ts';
import { failedStart, failingPods, judge, keepsCrashing, nothingStarts, type Recovery } from './recovery.ts';
import type { Outdated } from './replace.ts';

/** How many pods a message names. */
const MOST_NAMED = 5;

/** A pool's record of its rollout, where it should change. */
export interface RolloutNote {
  readonly pool: NodePool;
  readonly record: RolloutRecord;
  /** The pods that a new stop is for. */
  readonly pods: readonly Pod[];
}

/** What the moves so far have shown, and so how many more each pool may make. */
export interface Rollouts {
  readonly verdicts: readonly Recovery[];
  readonly notes: readonly RolloutNote[];
  /** Why these nodes' pods must stay where they are until something changes. */
  stopOn(nodes: readonly Candidate[], reason: MoveReason): Hold | undefined;
  /** Why they must wait their turn. A rollout begins with one node, and adds one for each whose pods have recovered. */
  paceOn(nodes: readonly Candidate[], reason: MoveReason): Hold | undefined;
  take(nodes: readonly Candidate[]): void;
  /** Set for a node of a failed change that has since been taken back, whose pods can recover only elsewhere. */
  rollbackOf(node: Candidate): Outdated | undefined;
}

/** What makes a node differ from its pool as that now is, as a sentence. */
export type ChangeOf = (node: Candidate) => string | undefined;

/** It changes with any edit of the pool or its class, and with what the class resolves to. Undefined while that is unknown. */
export function revisionOf({ market }: Inventory, { pool, isMissing }: Policy): string | undefined {
  const offer = isMissing ? undefined : market.get(classKeyOf(pool));
  if (!offer || offer.notReady) return undefined;
  const byType = new Set(offer.types.flatMap(({ accepts = {} }) => Object.values(accepts).flat()));
  return digest([pool.metadata.generation, offer.generation, offer.accepts, [...byType].sort()]);
}

function failureMessage({ departure, overdue }: Recovery): string {
  const named = overdue.slice(0, MOST_NAMED).map(podKey).join(', ');
  const more = overdue.length > MOST_NAMED ? ` and ${overdue.length - MOST_NAMED} more` : '';
  const pods = named ? `${named}${more}` : 'their controllers have made no successors';
  const change = departure.change ? ` The change: ${departure.change}` : '';
  return `Pods that were Ready on ${departure.nodes.join(', ')} have not recovered since they were moved: ${pods}.${change}`;
}

/** The nodes of each version of a pool and its class on which pods do not start. */
function failedLaunches(inventory: Inventory, now: EpochMs): Candidate[] {
  const versionOf = ({ claim }: Member) =>
    `${recordedPoolHash(claim)} ${traitsOf(claim)?.NodeClassDrift} ${claim.status.imageID}`;
  const versions = [...Map.groupBy(inventory.members.filter(isCandidate), versionOf).values()];
  const onlyCrashes = ({ movable }: Member) => movable.length > 0 && movable.every((pod) => keepsCrashing(pod, now));
  return versions.flatMap((alike) => {
    if (failedStart(inventory, alike, inventory.members, now) || nothingStarts(alike, now)) return alike;
    return alike.some(serves) ? [] : alike.filter(onlyCrashes);
  });
}

export function reviewRollouts(
  inventory: Inventory,
  history: DisruptionHistory,
  changeOf: ChangeOf,
  at: { readonly now: EpochMs; readonly podsRecover?: boolean },
): Rollouts {
  const { now } = at;
  const byName = once(
    () => new Map<string | undefined, Member>(inventory.members.map((member) => [member.name, member])),
  );
  const context = { inventory, now, memberNamed: (name: string | undefined) => byName().get(name) };
  const policies = new Map(inventory.policies.map((policy) => [policy.name, policy]));
  const records = new Map(inventory.policies.map(({ name, pool }) => [name, ROLLOUT.read(pool)]));
  const revisions = new Map<string, { revision?: string }>();
  const revisionIn = (pool: string) =>
    memo(revisions, pool, () => {
      const policy = policies.get(pool);
      return { revision: policy && revisionOf(inventory, policy) };
    }).revision;

  const verdicts = [...(history.departures ?? [])].map(([id, departure]): Recovery => {
    const verdict = judge(id, departure, revisionIn(departure.pool), context);
    return departure.at <= (records.get(departure.pool)?.resumedAt ?? 0) ? { ...verdict, state: 'over' } : verdict;
  });
  const byPool = Map.groupBy(verdicts, ({ departure }) => departure.pool);

  const isOnCurrentNode = ({ nodeName }: Pod): boolean => {
    const member = context.memberNamed(nodeName);
    return member !== undefined && isCandidate(member) && changeOf(member) === undefined;
  };

  const stops = new Map<string, RolloutRecord['stop']>();
  const notes: RolloutNote[] = [];
  for (const pool of new Set([...policies.keys(), ...byPool.keys()])) {
    const { stop: before, resumedAt } = records.get(pool) ?? {};
    const failed = byPool.get(pool)?.filter(({ state }) => state === 'failed') ?? [];
    const blamed = failed.find((each) => each.departure.change && failingPods(each, now).some(isOnCurrentNode));
    const cause = blamed ?? failed[0];
    const revision = blamed && revisionIn(pool);
    const stands = before?.revision ? (revisionIn(pool) ?? before.revision) === before.revision : cause && !revision;
    const stop = before && stands ? before : cause && { at: now, message: failureMessage(cause), revision };
    stops.set(pool, stop);
    const policy = policies.get(pool);
    if (policy && stop !== before)
      notes.push({ pool: policy.pool, record: { stop, resumedAt }, pods: cause?.overdue ?? [] });
  }

  const underWay = new Map<string, { readonly width: number; readonly nodes: Set<string> }>();
  const isTried = (node: Member): node is Candidate =>
    isCandidate(node) && serves(node) && changeOf(node) !== undefined;
  const rolloutIn = (pool: string) =>
    memo(underWay, pool, () => {
      const own = byPool.get(pool)?.filter(({ departure, state }) => departure.change && state !== 'over') ?? [];
      const proofs = own.filter(({ state, successors }) => state === 'recovered' && successors.some(isOnCurrentNode));
      const open = own.filter(({ state }) => state !== 'recovered').flatMap(({ departure }) => departure.nodes);
      const leaving = inventory.inPool(pool).filter((member) => member.move && isLeaving(member) && isTried(member));
      return { width: 1 + proofs.length, nodes: new Set([...open, ...namesOf(leaving)]) };
    });

  const retriedOn = new Set(
    verdicts.flatMap(({ departure, overdue }) => (departure.retried ? overdue.map(({ nodeName }) => nodeName) : [])),
  );
  const failedImages = new Set(inventory.view.nodeClasses.flatMap((nodeClass) => failedImagesOf(nodeClass).failed));

  // A pod that crashes everywhere is no reason to take the healthy pods beside it out of the rollout's pace.
  const breaksPods = (node: Candidate): boolean =>
    node.movable.some(
      (pod) => !isServing(pod) && (!serves(node) || inventory.replicas.siblingsOf(pod).some(isServing)),
    );
  const failedNodes = once(() => new Set(failedLaunches(inventory, now)));

  return {
    verdicts,
    notes,
    stopOn(nodes, reason) {
      const pool = nodes.find((node) => stops.get(node.policy.name) && serves(node))?.policy.name;
      if (pool === undefined || reason === 'Unhealthy') return undefined;
      return {
        code: 'RolloutStopped',
        reason: `NodePool ${pool} moves no more pods. ${stops.get(pool)?.message}`,
        holder: poolNamed(pool),
      };
    },
    paceOn([node], reason) {
      if (!node || at.podsRecover || reason === 'Unhealthy' || !isTried(node)) return undefined;
      const { width, nodes } = rolloutIn(node.policy.name);
      if (nodes.size < width) return undefined;
      const sentence = `It waits until the pods that NodePool ${node.policy.name} has moved so far are Ready.`;
      return { code: 'AwaitingRecovery', reason: sentence, holder: poolNamed(node.policy.name), passing: true };
    },
    take(nodes) {
      for (const { policy, name } of nodes.filter(isTried)) rolloutIn(policy.name).nodes.add(name);
    },
    rollbackOf(node) {
      const hasFailedImage = failedImages.has(node.claim.status.imageID ?? '') && breaksPods(node);
      const change = retriedOn.has(node.name) || hasFailedImage || failedNodes().has(node) ? changeOf(node) : undefined;
      if (change === undefined || nodeProtection(node, 'Drifted')) return undefined;
      return { node, reason: 'Unhealthy', message: `Pods do not become Ready on it. ${change}` };
    },
  };
}
