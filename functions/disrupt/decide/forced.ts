import { replicasOf } from '../../../shared/demand/static-pools.ts';
import type { Pod } from '../../../shared/model/pod.ts';
import { awaitsMove, deletedAtOf, hasMachine } from '../../../shared/model/records/claims.ts';
import { type EpochMs, MINUTE_MS } from '../../../shared/model/time.ts';
import { disruptionCost } from '../../../shared/scheduling/cost/eviction-cost.ts';
import type { PlaceRequest } from '../../../shared/scheduling/planner.ts';
import { isPermanent } from '../../../shared/scheduling/schedule.ts';
import { accessDeniedHold, nodeProtection } from './blockers.ts';
import type { DisruptionPlan } from './disruption-plan.ts';
import { type Due, expiryOf, lastChanceOf } from './expiry.ts';
import { isCandidate, type Member } from './inventory.ts';
import { type Move, moveOf } from './move.ts';
import type { Policy } from './policy.ts';

/** A pool that is renamed in Git may go a little before the new one comes. */
const NEW_POOL_WITHIN_MS = MINUTE_MS;

/** When the pods of a deleted pool's node are taken to have no other pool to wait for. */
export const abandonsAt = ({ claim }: Member): EpochMs | undefined =>
  awaitsMove(claim) ? (deletedAtOf(claim) ?? 0) + NEW_POOL_WITHIN_MS : undefined;

/** Of a node whose pool was deleted or is asleep, the pods that no other pool could take. */
export function abandonedPods({ inventory, asleep, freeRoom, now }: DisruptionPlan, node: Member): Pod[] {
  const isAsleep = asleep.has(node.policy?.name ?? '');
  if (isAsleep && asleep.size === inventory.view.pools.length) return [...node.movable];
  if (node.movable.length === 0 || (!isAsleep && now < (abandonsAt(node) ?? Infinity))) return [];
  const refused = (where: Pick<PlaceRequest, 'avoid' | 'existing'>) =>
    freeRoom()
      .planner.place({ pods: node.movable, leaving: [node.name], maxSteps: 0, ...where })
      .unschedulable.filter(isPermanent)
      .map(({ pod }) => pod);
  // Spare room is soon taken by the pods of other sleeping nodes, so only an awake pool can promise a place.
  if (isAsleep) return refused({ existing: false });
  // The pool's other nodes are going too, so their room does not count.
  const unplaced = refused({ avoid: freeRoom().doomed });
  // Pods that must be together can be split by a gap that holds only one, and still fit on a new node.
  const onNewNodes = new Set(unplaced.length > 0 ? refused({ existing: false }).map(({ shape }) => shape.id) : []);
  return unplaced.filter(({ shape }) => onNewNodes.has(shape.id));
}

function forcedMove(plan: DisruptionPlan, member: Member): Move | undefined {
  const isDue = (due: Due | undefined): due is Due => due !== undefined && due.at <= plan.now;
  const lostPool = awaitsMove(member.claim);
  const immediate = member.policy?.replacesBeforeExpiry === false ? expiryOf(member) : undefined;
  const due = [immediate, lastChanceOf(member, plan.now)].find(isDue);
  if (due) return moveOf(lostPool ? 'PoolDeleted' : 'Expired', [member], due.message);
  if (!lostPool || abandonedPods(plan, member).length < member.movable.length) return undefined;
  const pods = member.movable.length > 0 ? ' No other pool could take its pods.' : '';
  return moveOf('PoolDeleted', [member], `Its NodePool was deleted.${pods}`);
}

/** Removals that a pool's owner asked for, and that so wait for no replacement and ask no budget. */
export function removeForced(plan: DisruptionPlan): void {
  const { inventory } = plan;
  for (const member of inventory.members.filter(plan.isOpen)) {
    const barred = accessDeniedHold(inventory.view, member);
    const move = barred ? undefined : forcedMove(plan, member);
    if (barred) plan.keep(member, barred);
    else if (move) plan.accept({ ...move, forced: true });
  }
  for (const policy of inventory.policies.filter(({ isStatic }) => isStatic)) {
    for (const move of scaleIn(plan, policy)) plan.accept(move);
  }
}

/** A static pool's nodes beyond its replicas: those that would be missed least. */
function scaleIn({ inventory, blockers, isOpen, moves }: DisruptionPlan, { name, pool }: Policy): Move[] {
  const { replicas = Infinity } = pool.spec;
  const counted = new Set(replicasOf(name, inventory.view));
  const choices = inventory.inPool(name).filter((member) => isOpen(member) && counted.has(member.claim));
  const going = moves.flatMap(({ members }) => members).filter(({ claim }) => counted.has(claim));
  const surplus = counted.size - going.length - replicas;
  const rank = (member: Member): number => {
    if (!isCandidate(member)) return hasMachine(member.claim) ? 1 : 0;
    return blockers.blockerOf(member, 'Underutilized') ? 3 : 2;
  };
  return choices
    .filter((member) => !isCandidate(member) || !nodeProtection(member, 'Drifted'))
    .filter(({ movable }) => !movable.some((pod) => blockers.rules.riskOf(pod)))
    .sort((a, b) => rank(a) - rank(b) || disruptionCost([a]) - disruptionCost([b]))
    .slice(0, Math.max(0, surplus))
    .map((member) => {
      const reason = member.movable.length === 0 ? 'Empty' : 'Underutilized';
      return { ...moveOf(reason, [member], `NodePool ${name} was scaled to ${replicas}.`), forced: true };
    });
}
