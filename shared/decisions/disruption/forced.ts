import { createdAtOf, hasMachine } from '../../model/claim-records.ts';
import { memo } from '../../model/memo.ts';
import type { NodeCondition } from '../../model/node.ts';
import { type EpochMs, formatDuration, MINUTE_MS, parseDurationMs, toTimestamp } from '../../model/time.ts';
import { replicasOf } from '../static-pools.ts';
import { disruptionCost } from './disruption-cost.ts';
import { type Fleet, isCandidate, type Member } from './fleet.ts';
import { lockedOut, nodeProtection } from './guards.ts';
import { type Hold, poolNamed } from './kept.ts';
import { type Move, moveOf } from './move.ts';
import type { Policy } from './policy.ts';
import type { MoveReason } from './records.ts';
import type { Slate } from './slate.ts';

/** How long a node may report each condition as False before it is replaced. */
const TOLERATED_MS: Readonly<Record<string, number>> = {
  Ready: 30 * MINUTE_MS,
  AcceleratedHardwareReady: 10 * MINUTE_MS,
  ContainerRuntimeReady: 30 * MINUTE_MS,
  KernelReady: 30 * MINUTE_MS,
  NetworkingReady: 30 * MINUTE_MS,
  StorageReady: 30 * MINUTE_MS,
};
const BRAKE_SHARE = 0.2;

/** When a node falls due for removal, and a sentence for then. */
export interface Due {
  readonly at: EpochMs;
  readonly message: string;
}

/** Removals that wait for no replacement and ask no budget: repair, expiry and a static pool's scale-in. */
export function removeForced(slate: Slate): void {
  const { fleet, now, settings } = slate;
  const force = (reason: MoveReason, member: Member, { message }: Due) =>
    slate.accept({ ...moveOf(reason, [member], message), forced: true });
  const brakes = new Map<Policy | undefined, Hold | undefined>();
  for (const member of fleet.members.filter(slate.isOpen)) {
    const repair = settings.nodeRepair ? repairOf(member) : undefined;
    const expiry = member.policy?.replacesBeforeExpiry ? undefined : expiryOf(member);
    const broken = repair && repair.at <= now;
    const brake = broken && memo(brakes, member.policy, () => repairBrake(fleet, member));
    const barred = lockedOut(fleet.view, member);
    if (barred) slate.keep(member, barred);
    else if (broken && !brake) force('Unhealthy', member, repair);
    else if (expiry && expiry.at <= now) force('Expired', member, expiry);
    else if (brake) slate.keep(member, brake);
  }
  for (const policy of fleet.policies.filter(({ isStatic }) => isStatic)) {
    for (const move of scaleIn(slate, policy)) slate.accept(move);
  }
}

export function expiryOf({ claim }: Member): Due | undefined {
  const lifeMs = parseDurationMs(claim.spec.expireAfter) ?? Number.POSITIVE_INFINITY;
  const createdAt = createdAtOf(claim);
  if (!Number.isFinite(lifeMs) || createdAt === 0) return undefined;
  const at = createdAt + lifeMs;
  return { at, message: `It expired at ${toTimestamp(at)}, ${formatDuration(lifeMs)} after it was created.` };
}

const isBad = ({ type, status }: NodeCondition): boolean =>
  Object.hasOwn(TOLERATED_MS, type) && (status === 'False' || (type === 'Ready' && status === 'Unknown'));

export function repairOf({ node }: Member): Due | undefined {
  const due = (node?.conditions ?? []).filter(isBad).map(({ type, status, since }) => ({
    at: since + (TOLERATED_MS[type] ?? 0),
    message: `Its ${type} condition has been ${status} since ${toTimestamp(since)}.`,
  }));
  return due.sort((a, b) => a.at - b.at)[0];
}

/** When much of a pool is unhealthy the cause is seldom the machines, and replacing them would only add to the harm. */
function repairBrake(fleet: Fleet, { policy }: Member): Hold | undefined {
  const peers = (policy ? fleet.inPool(policy.name) : fleet.members).filter(({ node }) => node);
  const unhealthy = peers.filter(({ node }) => node?.conditions.some(isBad)).length;
  if (unhealthy <= Math.ceil(peers.length * BRAKE_SHARE)) return undefined;
  const group = policy ? `NodePool ${policy.name}` : 'the cluster';
  return {
    code: 'RepairBraked',
    reason: `It is unhealthy, but so are more than ${BRAKE_SHARE * 100}% of the nodes in ${group}, so none is replaced.`,
    holder: policy && poolNamed(policy.name),
  };
}

/** A static pool's nodes beyond its replicas: those that would be missed least. */
function scaleIn({ fleet, guards, isOpen, moves }: Slate, { name, pool }: Policy): Move[] {
  const { replicas = Number.POSITIVE_INFINITY } = pool.spec;
  const counted = new Set(replicasOf(name, fleet.view));
  const choices = fleet.inPool(name).filter((member) => isOpen(member) && counted.has(member.claim));
  const going = moves.flatMap(({ members }) => members).filter(({ claim }) => counted.has(claim));
  const surplus = counted.size - going.length - replicas;
  const rank = (member: Member): number => {
    if (!isCandidate(member)) return hasMachine(member.claim) ? 1 : 0;
    return guards.objection(member, 'Underutilized') ? 3 : 2;
  };
  return choices
    .filter((member) => !isCandidate(member) || !nodeProtection(member))
    .sort((a, b) => rank(a) - rank(b) || disruptionCost([a]) - disruptionCost([b]))
    .slice(0, Math.max(0, surplus))
    .map((member) => {
      const reason = member.movable.length === 0 ? 'Empty' : 'Underutilized';
      return { ...moveOf(reason, [member], `NodePool ${name} was scaled to ${replicas}.`), forced: true };
    });
}
