import { z } from 'zod';
import { findByName } from '../../model/api/metadata.ts';
import type { NodeClaim } from '../../model/api/node-claim.ts';
import type { ClusterView } from '../../model/cluster-view.ts';
import { isTrue, trueSince } from '../../model/conditions.ts';
import { latenessOf } from '../../model/failing-places.ts';
import { LABEL } from '../../model/labels.ts';
import { classKey, classKeyOf, type Market } from '../../model/market.ts';
import { memo } from '../../model/memo.ts';
import { isFinished, isWorkloadPod, type Pod } from '../../model/pod.ts';
import { createdAtOf, hasInitializationTimedOut, isDeleting, removalOf } from '../../model/records/claims.ts';
import { isConsolidation } from '../../model/records/moves.ts';
import { plannedPodsOf } from '../../model/records/planned-pods.ts';
import { fitsIn, sumResources } from '../../model/resources.ts';
import { type EpochMs, earliest, MINUTE_MS } from '../../model/time.ts';

const STRIKES = 3;
const FIRST_WAIT_MS = MINUTE_MS;
const LONGEST_WAIT_MS = 16 * MINUTE_MS;
/** A place where machines do not join mends with no edit and no sign. Only a try shows it, and pods are down meanwhile. */
const LONGEST_WAIT_AFTER_OVERDUE_MS = 2 * MINUTE_MS;
/** Time enough for kube-scheduler to try a new node, even with its longest back-off. */
const IDLE_AFTER_MS = MINUTE_MS;

/** The claims in a row that one pool bought for one pod shape and that never ran a pod of that shape. */
export const streak = z.object({
  /** The generations of the pool and its class. An edit to either may be the cure, so it ends the streak. */
  revision: z.string(),
  /** The first few, so that none counts twice. */
  claims: z.array(z.string()),
  newestCreatedAt: z.number(),
  struckAt: z.number(),
  failedProbes: z.int(),
  /** When a pod of the shape was last seen waiting beside an open node that had room for it. */
  passedOverAt: z.number().optional(),
});
export type Streak = z.infer<typeof streak>;

export interface Strike {
  readonly key: string;
  readonly revision: string;
  readonly claim: string;
  readonly createdAt: EpochMs;
  readonly passedOverAt?: EpochMs;
}

export interface Brake {
  readonly nodePool: string;
  /** When one claim may be tried. Undefined while one is being tried, or while the nodes of earlier tries stand unused. */
  readonly probeAt?: EpochMs;
}

type Pools = Pick<ClusterView, 'pools' | 'nodeClasses'>;

export const brakeKey = (nodePool: string, shapeId: string): string => `${nodePool}/${shapeId}`;

const shapeOfKey = (key: string): string => key.split('/')[1] ?? '';

const poolOf = (claim: NodeClaim): string => claim.metadata.labels[LABEL.nodePool] ?? '';

function revisionOf(nodePool: string, { pools, nodeClasses }: Pools): string {
  const pool = findByName(pools, nodePool);
  const key = pool && classKeyOf(pool);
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
  const { revision, claim, createdAt, passedOverAt } = strike;
  if (before?.revision !== revision) {
    return { revision, claims: [claim], newestCreatedAt: createdAt, struckAt: now, failedProbes: 0, passedOverAt };
  }
  const struck = {
    ...before,
    newestCreatedAt: Math.max(before.newestCreatedAt, createdAt),
    struckAt: now,
    passedOverAt: passedOverAt ?? before.passedOverAt,
  };
  if (before.claims.includes(claim)) return before;
  if (before.claims.length < STRIKES) return { ...struck, claims: [...before.claims, claim] };
  return createdAt > before.struckAt ? { ...struck, failedProbes: before.failedProbes + 1 } : before;
}

/** A node that has had its time to take the pods, or one whose machine died before it came up. */
function hasHadItsTurn(claim: NodeClaim, now: EpochMs): boolean {
  const initializedAt = trueSince(claim, 'Initialized');
  const reason = removalOf(claim)?.reason;
  if (hasInitializationTimedOut(claim)) return true;
  if (initializedAt === undefined)
    return reason === 'InstanceTerminating' || reason === 'InstanceStopping' || reason === 'MachineGone';
  return isDeleting(claim) ? isConsolidation(reason) : now >= initializedAt + IDLE_AFTER_MS;
}

/** What has come of buying one claim for one shape. */
interface Purchase extends Strike {
  readonly outcome: 'used' | 'fruitless' | 'open';
  /** Its node is there, and is not on its way out. */
  readonly stands: boolean;
  readonly isOverdue: boolean;
}

/** The oldest pod of each shape that kube-scheduler has found no node for. */
function oldestWaiting(pods: readonly Pod[]): Map<string, Pod> {
  const oldest = new Map<string, Pod>();
  for (const pod of pods) {
    if (pod.nodeName || pod.unschedulableSince === undefined) continue;
    if (pod.createdAt < (oldest.get(pod.shape.id)?.createdAt ?? Infinity)) oldest.set(pod.shape.id, pod);
  }
  return oldest;
}

function purchasesIn(view: ClusterView, market: Market, stored: ReadonlyMap<string, Streak>, now: EpochMs): Purchase[] {
  const waiting = oldestWaiting(view.pods);
  const overdue = new Set(view.claims.filter((claim) => !isDeleting(claim) && latenessOf(claim, market)?.isOverdue));
  // A claim that is older than all of these can neither strike nor clear a streak.
  const streakTimes = [...stored.values()].flatMap(({ newestCreatedAt, struckAt }) => [newestCreatedAt, struckAt]);
  const since = earliest([
    ...[...waiting.values()].map(({ createdAt }) => createdAt),
    ...[...overdue].map(createdAtOf),
    ...streakTimes,
  ]);
  const recent = view.claims.filter((claim) => createdAtOf(claim) >= (since ?? Infinity));
  if (recent.length === 0) return [];
  const podsOn = Map.groupBy(view.pods, ({ nodeName }) => nodeName);
  const nodes = new Map(view.nodes.map((node) => [node.name, node]));

  return recent.flatMap((claim) => {
    const node = nodes.get(claim.status.nodeName ?? '');
    const bound = (node && podsOn.get(node.name)) ?? [];
    const stands = node !== undefined && !isDeleting(claim);
    const isFilledByOthers = ({ shape }: Pod): boolean => {
      const running = bound.filter((pod) => !isFinished(pod));
      const asked = sumResources([shape.requests, ...running.map((pod) => pod.shape.requests)]);
      return stands && running.some(isWorkloadPod) && !fitsIn(asked, node.allocatable);
    };
    function outcomeFor(key: string): Pick<Purchase, 'outcome' | 'passedOverAt'> | undefined {
      const shapeId = shapeOfKey(key);
      if (bound.some(({ shape }) => shape.id === shapeId)) return { outcome: 'used' };
      if (overdue.has(claim)) return { outcome: 'fruitless' };
      if (!hasHadItsTurn(claim, now)) return isDeleting(claim) ? undefined : { outcome: 'open' };
      const pod = waiting.get(shapeId);
      if (!pod || pod.createdAt > createdAtOf(claim)) return undefined;
      if (!isFilledByOthers(pod)) {
        return { outcome: 'fruitless', passedOverAt: isTrue(claim, 'Initialized') ? now : undefined };
      }
      // When other pods have taken the room, only an earlier node can show that this one would not have run there.
      return pod.createdAt <= (stored.get(key)?.passedOverAt ?? -Infinity) ? { outcome: 'fruitless' } : undefined;
    }
    return strikesAgainst(claim, view).flatMap((strike) => {
      const outcome = outcomeFor(strike.key);
      return outcome ? { ...strike, ...outcome, stands, isOverdue: overdue.has(claim) } : [];
    });
  });
}

export interface BrakeReview {
  /** By `brakeKey`. */
  readonly brakes: ReadonlyMap<string, Brake>;
  /** To be stored. */
  readonly strikes: readonly Strike[];
  /** Keys of streaks that have ended. */
  readonly ended: readonly string[];
}

/** No runaway: after three claims in a row whose pods never ran there, a pool and shape get one at a time, ever more slowly. */
export function reviewBrakes(
  view: ClusterView,
  market: Market,
  stored: ReadonlyMap<string, Streak>,
  now: EpochMs,
): BrakeReview {
  const purchases = Map.groupBy(purchasesIn(view, market, stored, now), ({ key, outcome }) => `${outcome} ${key}`);
  const having = (outcome: Purchase['outcome'], key: string) => purchases.get(`${outcome} ${key}`) ?? [];
  const newestTimes = new Map<string, EpochMs>();
  const newest = (outcome: Purchase['outcome'], key: string): EpochMs =>
    memo(newestTimes, `${outcome} ${key}`, () =>
      Math.max(0, ...having(outcome, key).map(({ createdAt }) => createdAt)),
    );
  const counts = ({ outcome, key, createdAt }: Purchase) => outcome === 'fruitless' && createdAt > newest('used', key);

  const streaks = new Map(stored);
  const strikes: Strike[] = [];
  for (const strike of [...purchases.values()].flat().filter(counts)) {
    const after = withStrike(streaks.get(strike.key), strike, now);
    if (after !== streaks.get(strike.key)) strikes.push(strike);
    streaks.set(strike.key, after);
  }

  const brakes = new Map<string, Brake>();
  const ended: string[] = [];
  for (const [key, { revision, claims, newestCreatedAt, struckAt, failedProbes }] of streaks) {
    const [nodePool = ''] = key.split('/');
    if (revision !== revisionOf(nodePool, view) || newest('used', key) >= newestCreatedAt) ended.push(key);
    else if (claims.length >= STRIKES) {
      // Where no consolidation removes them, unused nodes would pile up without end.
      const unused = having('fruitless', key).filter((each) => each.stands && counts(each));
      const isHeld = newest('open', key) > struckAt || (failedProbes > 0 && unused.length > STRIKES);
      const isOverdue = having('fruitless', key).some((each) => each.isOverdue);
      const waitMs = Math.min(
        isOverdue ? LONGEST_WAIT_AFTER_OVERDUE_MS : LONGEST_WAIT_MS,
        FIRST_WAIT_MS * 2 ** failedProbes,
      );
      brakes.set(key, { nodePool, probeAt: isHeld ? undefined : struckAt + waitMs });
    }
  }
  return { brakes, strikes, ended };
}
