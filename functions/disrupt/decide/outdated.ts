import { conditionOf } from '../../../shared/model/conditions.ts';
import { awaitsMove } from '../../../shared/model/records/claims.ts';
import type { MoveReason } from '../../../shared/model/records/moves.ts';
import { type EpochMs, earliest } from '../../../shared/model/time.ts';
import type { DisruptionPlan } from './disruption-plan.ts';
import type { Drift } from './drift.ts';
import { expiryOf, expiryStarts } from './expiry.ts';
import { repairOf } from './health.ts';
import { type Candidate, type Member, neverInitialized } from './inventory.ts';
import type { Hold, KeptCode } from './kept.ts';
import { earlyRepairAt, findRepairs } from './repair.ts';
import type { Outdated } from './replace.ts';

export interface Dues {
  readonly outdated: ReadonlyMap<Member, Outdated>;
  /** When the next node may join them. */
  readonly nextDueAt?: EpochMs;
}

/** Which of these nodes must go, each for its most urgent reason. */
export function findOutdated(
  plan: DisruptionPlan,
  nodes: readonly Candidate[],
  driftOf: (node: Candidate) => Drift | undefined,
): Dues {
  const { inventory, rollouts, settings, now } = plan;
  const repairs = new Map((settings.nodeRepair ? findRepairs(plan, nodes) : []).map((each) => [each.node, each]));
  const policies = new Set(
    nodes.map(({ policy }) => policy).filter(({ replacesBeforeExpiry }) => replacesBeforeExpiry),
  );
  const expiries = new Map(
    [...policies].flatMap((policy) => [...expiryStarts(policy, inventory.inPool(policy.name), now)]),
  );

  function otherwise(node: Candidate): Outdated | undefined {
    if (awaitsMove(node.claim)) return { node, reason: 'PoolDeleted', message: 'Its NodePool was deleted.' };
    const expiry = expiries.get(node);
    const drift = driftOf(node);
    const expired = expiry && ({ node, reason: 'Expired', message: expiry.message } as const);
    if (now >= (expiryOf(node)?.at ?? Infinity)) return expired;
    if (drift) return { node, reason: 'Drifted', message: drift.message };
    if (expiry && expiry.at <= now) return expired;
    const message = conditionOf(node.claim, 'Initialized')?.message ?? '';
    return neverInitialized(node) ? { node, reason: 'Uninitialized', message } : undefined;
  }

  const outdated = nodes.flatMap((node) => repairs.get(node) ?? rollouts.rollbackOf(node) ?? otherwise(node) ?? []);
  const times = nodes.flatMap((node) => [expiries.get(node)?.at, repairOf(node)?.at, earlyRepairAt(node)]);
  const nextDueAt = earliest(times.filter((at) => at !== undefined && at > now));
  return { outdated: new Map(outdated.map((each) => [each.node, each])), nextDueAt };
}

const WAITS_FOR_TURN: readonly KeptCode[] = ['AwaitingRecovery', 'AwaitingPods', 'Settling'];
/** The owner's own word on when nodes may go. */
const AS_ASKED: readonly KeptCode[] = ['Budget', 'OutsideWindow', 'HourlyCap', 'NodeDoNotDisrupt'];

/** Why the node must go, if what keeps it is something that a person should hear of. */
export function heldFromOf(
  outdated: Outdated | undefined,
  { code, passing }: Hold,
  now: EpochMs,
): MoveReason | undefined {
  if (!outdated || WAITS_FOR_TURN.includes(code) || (code === 'Budget' && passing) || code === 'DoNotRepair')
    return undefined;
  const { node, reason } = outdated;
  const canWait = reason === 'Drifted' || (reason === 'Expired' && now < (expiryOf(node)?.at ?? 0));
  return canWait && AS_ASKED.includes(code) ? undefined : reason;
}
