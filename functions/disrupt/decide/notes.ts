import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import {
  type ConditionChange,
  conditionOf,
  HELD_CONDITION,
  KEPT_CONDITION,
  POLICY_CONDITION,
} from '../../../shared/model/conditions.ts';
import { describeProblem, type Problem } from '../../../shared/model/input-error.ts';
import type { Labels } from '../../../shared/model/labels.ts';
import { BACKOFF, type Backoff, type MoveReason, PODS_SEEN } from '../../../shared/model/records/moves.ts';
import { type EpochMs, MINUTE_MS } from '../../../shared/model/time.ts';
import { consolidateAfterHold, podsSeenUpdate } from './consolidate-after.ts';
import type { Drift } from './drift.ts';
import type { Candidate } from './inventory.ts';
import type { Hold, KeptCode } from './kept.ts';
import type { Policy } from './policy.ts';

export const CLAIM_CONDITIONS: readonly string[] = ['Consolidatable', 'Drifted', KEPT_CONDITION, HELD_CONDITION];

/** A sentence whose figures move with every pod is not worth a write each time. */
const REWORD_AFTER_MS = 2 * MINUTE_MS;

/** What the search found. A hold that will soon lift does not replace one of these, or every move would rewrite them all. */
export const VERDICTS: readonly (string | undefined)[] = [
  'PodsDoNotFit',
  'NothingCheaper',
  'SavingTooSmall',
  'TooManyEvictions',
  'WouldNotRepay',
  'Committed',
  'MinValues',
  'SpotToSpotOff',
  'TooFewSpotTypes',
  'NotWorthDisruption',
  'WouldStrandPods',
  'Floor',
  'OnDemandShare',
] satisfies KeptCode[];

/** What a claim should say and does not yet. */
export interface ClaimNote {
  readonly node: Candidate;
  readonly annotations?: Labels;
  /** All of `CLAIM_CONDITIONS` that it should have. */
  readonly conditions?: readonly ConditionChange[];
  /** Set when the code has changed. */
  readonly news?: Hold;
  readonly lastPodEventAt?: EpochMs;
}

export interface Findings {
  readonly hold: Hold;
  readonly drift?: Drift;
  readonly backoff?: Backoff;
  readonly expiry?: Labels;
  /** Set when the hold keeps it from going for this reason, and is more than a wait for its turn. */
  readonly heldFrom?: MoveReason;
}

/** Another try is no progress yet, so the time since which it has been held stands. */
function stillHeld({ claim }: Candidate, { code }: Hold): ConditionChange[] {
  const before = conditionOf(claim, HELD_CONDITION);
  return before && code === 'Moving' ? [before] : [];
}

export function claimNote(
  node: Candidate,
  { hold, drift, backoff, expiry, heldFrom }: Findings,
  now: EpochMs,
): ClaimNote | undefined {
  const seen = podsSeenUpdate(node, now);
  const annotations = (seen || backoff || expiry) && {
    ...expiry,
    ...(seen && PODS_SEEN.write(seen)),
    ...(backoff && BACKOFF.write(backoff)),
  };
  const quiet = consolidateAfterHold(node, now);
  const wanted: ConditionChange[] = [
    { type: 'Consolidatable', status: quiet ? 'False' : 'True', reason: quiet?.code ?? 'Consolidatable' },
    { type: KEPT_CONDITION, status: 'True', reason: hold.code, message: hold.reason },
    ...(heldFrom
      ? [{ type: HELD_CONDITION, status: 'True' as const, reason: heldFrom, message: hold.reason }]
      : stillHeld(node, hold)),
    // Never False: Karpenter, if it takes the cluster back, knows only True and absent.
    ...(drift ? [{ type: 'Drifted', status: 'True' as const, ...drift }] : []),
  ];
  const before = conditionOf(node.claim, KEPT_CONDITION);
  const stands = hold.passing && VERDICTS.includes(before?.reason);
  const reworded =
    !stands && before?.message !== hold.reason && Date.parse(before?.lastTransitionTime ?? '') + REWORD_AFTER_MS <= now;
  const changed = CLAIM_CONDITIONS.filter((type) => !(stands && type === KEPT_CONDITION)).some(
    (type) => conditionOf(node.claim, type)?.reason !== wanted.find((each) => each.type === type)?.reason,
  );
  const conditions = changed || reworded ? wanted : undefined;
  if (!annotations && !conditions) return undefined;
  const news = before?.reason === hold.code ? undefined : hold;
  return { node, annotations, conditions, news, lastPodEventAt: seen?.since };
}

export interface PoolNote {
  readonly pool: NodePool;
  readonly condition: ConditionChange;
  readonly problems: readonly Problem[];
}

export function poolNote({ pool, errors }: Policy, warnings: readonly Problem[]): PoolNote | undefined {
  const problems = [...errors, ...warnings];
  const condition = {
    type: POLICY_CONDITION,
    status: errors.length > 0 ? 'False' : 'True',
    reason: errors.length > 0 ? 'InvalidPolicy' : warnings.length > 0 ? 'ValidWithWarnings' : POLICY_CONDITION,
    message: problems.map(describeProblem).join(' ').slice(0, 4000),
    observedGeneration: pool.metadata.generation,
  } as const;
  const before = conditionOf(pool, POLICY_CONDITION);
  const same = before?.message === condition.message && before.observedGeneration === condition.observedGeneration;
  return same ? undefined : { pool, condition, problems };
}
