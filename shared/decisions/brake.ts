import { z } from 'zod';
import type { NodeClaim } from '../model/api/node-claim.ts';
import { createdAtOf, isDeleting, removalOf } from '../model/claim-records.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { trueSince } from '../model/conditions.ts';
import { LABEL } from '../model/labels.ts';
import { classKey } from '../model/market.ts';
import { plannedPodsOf } from '../model/planned-pods.ts';
import { isDaemon, isMirror } from '../model/pod.ts';
import { type EpochMs, earliest, MINUTE_MS } from '../model/time.ts';

const STRIKES = 3;
const FIRST_WAIT_MS = MINUTE_MS;
const LONGEST_WAIT_MS = 16 * MINUTE_MS;
/** Time enough for kube-scheduler to try a new node, even with its longest back-off. */
const IDLE_AFTER_MS = MINUTE_MS;

/** The claims in a row that one pool bought for one pod shape and that never ran a pod. */
export const streak = z.object({
  /** The generations of the pool and its class. An edit to either may be the cure, so it ends the streak. */
  revision: z.string(),
  /** The first few, so that none counts twice. */
  claims: z.array(z.string()),
  newestCreatedAt: z.number(),
  struckAt: z.number(),
  failedProbes: z.int(),
});
export type Streak = z.infer<typeof streak>;

export interface Strike {
  readonly key: string;
  readonly revision: string;
  readonly claim: string;
  readonly createdAt: EpochMs;
}

export interface Brake {
  readonly nodePool: string;
  /** When one claim may be tried. Undefined while one is being tried. */
  readonly probeAt?: EpochMs;
}

type Pools = Pick<ClusterView, 'pools' | 'nodeClasses'>;

export const brakeKey = (nodePool: string, shapeId: string): string => `${nodePool}/${shapeId}`;

const poolOf = (claim: NodeClaim): string => claim.metadata.labels[LABEL.nodePool] ?? '';

function revisionOf(nodePool: string, { pools, nodeClasses }: Pools): string {
  const pool = pools.find(({ metadata }) => metadata.name === nodePool);
  const key = pool && classKey(pool.spec.template.spec.nodeClassRef);
  const nodeClass = nodeClasses.find(({ ref }) => classKey(ref) === key);
  return `${pool?.metadata.generation}/${nodeClass?.metadata.generation}`;
}

/** One for each shape that the claim was bought for. */
export const strikesAgainst = (claim: NodeClaim, view: Pools): Strike[] =>
  [...plannedPodsOf(claim).keys()].map((shapeId) => ({
    key: brakeKey(poolOf(claim), shapeId),
    revision: revisionOf(poolOf(claim), view),
    claim: claim.metadata.name,
    createdAt: createdAtOf(claim),
  }));

/** Gives `before` itself when the strike is no news. */
export function withStrike(before: Streak | undefined, strike: Strike, now: EpochMs): Streak {
  const { revision, claim, createdAt } = strike;
  if (before?.revision !== revision) {
    return { revision, claims: [claim], newestCreatedAt: createdAt, struckAt: now, failedProbes: 0 };
  }
  const struck = { ...before, newestCreatedAt: Math.max(before.newestCreatedAt, createdAt), struckAt: now };
  if (before.claims.includes(claim)) return before;
  if (before.claims.length < STRIKES) return { ...struck, claims: [...before.claims, claim] };
  return createdAt > before.struckAt ? { ...struck, failedProbes: before.failedProbes + 1 } : before;
}

interface BoughtClaim {
  readonly claim: NodeClaim;
  readonly shapes: readonly string[];
  /** A pod other than a daemon runs on its node. */
  readonly used: boolean;
}

function claimsBoughtSince(since: EpochMs, { claims, pods }: ClusterView): BoughtClaim[] {
  const recent = claims.filter((claim) => createdAtOf(claim) >= since);
  if (recent.length === 0) return [];
  const usedNodes = new Set<string>();
  for (const pod of pods) if (pod.nodeName && !isDaemon(pod) && !isMirror(pod)) usedNodes.add(pod.nodeName);
  return recent.flatMap((claim) => {
    const shapes = [...plannedPodsOf(claim).keys()];
    return shapes.length > 0 ? [{ claim, shapes, used: usedNodes.has(claim.status.nodeName ?? '') }] : [];
  });
}

/** A node that came up and stands empty, or one whose machine died before it came up. */
function isFruitless(claim: NodeClaim, now: EpochMs): boolean {
  const initializedAt = trueSince(claim, 'Initialized');
  const reason = removalOf(claim)?.reason;
  if (initializedAt === undefined)
    return reason === 'InstanceTerminating' || reason === 'InstanceStopping' || reason === 'MachineGone';
  return isDeleting(claim) ? reason === 'Empty' : now >= initializedAt + IDLE_AFTER_MS;
}

export interface BrakeReview {
  /** By `brakeKey`. */
  readonly brakes: ReadonlyMap<string, Brake>;
  /** To be stored. */
  readonly strikes: readonly Strike[];
  /** Keys of streaks that have ended. */
  readonly ended: readonly string[];
}

/** No runaway: after three claims in a row that never ran a pod, a pool and shape get one at a time, ever more slowly. */
export function reviewBrakes(view: ClusterView, stored: ReadonlyMap<string, Streak>, now: EpochMs): BrakeReview {
  const waitingSince = new Map<string, EpochMs>();
  for (const { shape, nodeName, unschedulableSince, createdAt } of view.pods) {
    if (nodeName || unschedulableSince === undefined) continue;
    waitingSince.set(shape.id, Math.min(createdAt, waitingSince.get(shape.id) ?? createdAt));
  }
  const streaks = new Map(stored);
  const strikes: Strike[] = [];
  const newestUsed = new Map<string, EpochMs>();
  const newestOpen = new Map<string, EpochMs>();
  const fruitless: Strike[] = [];
  // A claim that is older than every waiting pod and every streak can neither strike nor clear one.
  const streakTimes = [...stored.values()].flatMap(({ newestCreatedAt, struckAt }) => [newestCreatedAt, struckAt]);
  const since = earliest([...waitingSince.values(), ...streakTimes]) ?? Number.POSITIVE_INFINITY;
  for (const { claim, shapes, used } of claimsBoughtSince(since, view)) {
    const createdAt = createdAtOf(claim);
    const stillWaiting = shapes.some((id) => (waitingSince.get(id) ?? Number.POSITIVE_INFINITY) <= createdAt);
    if (!used && stillWaiting && isFruitless(claim, now)) fruitless.push(...strikesAgainst(claim, view));
    else if (used || !isDeleting(claim)) {
      const newest = used ? newestUsed : newestOpen;
      for (const key of shapes.map((id) => brakeKey(poolOf(claim), id))) {
        newest.set(key, Math.max(createdAt, newest.get(key) ?? 0));
      }
    }
  }
  for (const strike of fruitless.filter(({ key, createdAt }) => createdAt > (newestUsed.get(key) ?? 0))) {
    const after = withStrike(streaks.get(strike.key), strike, now);
    if (after !== streaks.get(strike.key)) strikes.push(strike);
    streaks.set(strike.key, after);
  }

  const brakes = new Map<string, Brake>();
  const ended: string[] = [];
  for (const [key, { revision, claims, newestCreatedAt, struckAt, failedProbes }] of streaks) {
    const [nodePool = ''] = key.split('/');
    const waitMs = Math.min(LONGEST_WAIT_MS, FIRST_WAIT_MS * 2 ** failedProbes);
    if (revision !== revisionOf(nodePool, view) || (newestUsed.get(key) ?? 0) >= newestCreatedAt) ended.push(key);
    else if (claims.length >= STRIKES) {
      brakes.set(key, { nodePool, probeAt: (newestOpen.get(key) ?? 0) > struckAt ? undefined : struckAt + waitMs });
    }
  }
  return { brakes, strikes, ended };
}
