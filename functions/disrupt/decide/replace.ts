import { once } from '../../../shared/model/memo.ts';
import { isReady } from '../../../shared/model/node.ts';
import { isServing, type Pod } from '../../../shared/model/pod.ts';
import type { MoveReason } from '../../../shared/model/records/moves.ts';
import type { Schedule } from '../../../shared/scheduling/schedule.ts';
import { backoffHold, backoffOf } from './backoff.ts';
import { type DisruptionPlan, NOTHING_TO_PLACE } from './disruption-plan.ts';
import { abandonedPods } from './forced.ts';
import { type Candidate, serves } from './inventory.ts';
import { type Hold, isHold, poolNamed } from './kept.ts';
import { keepingTerms } from './kept-terms.ts';
import { moveOf } from './move.ts';
import { pack, rehearse } from './rehome.ts';
import { spreadDeadlock } from './spread-deadlock.ts';

/** A node that has to go whatever its replacement costs. */
export interface Outdated {
  readonly node: Candidate;
  readonly reason: Exclude<MoveReason, 'Empty' | 'Underutilized'>;
  readonly message: string;
  /** Keeps it for now, whatever else would allow. */
  readonly hold?: Hold;
  /** To keep it would help no pod, so it goes even if it cannot be replaced. */
  readonly servesNothing?: boolean;
}

const unready = ({ movable }: Candidate): number => Number(!movable.every(isServing));

/** Those that have failed least go first, so that none is starved by another's bad luck; then those that serve least. */
const inTurn = ({ node: a, reason: whyA }: Outdated, { node: b, reason: whyB }: Outdated): number =>
  (backoffOf(a, whyA)?.attempts ?? 0) - (backoffOf(b, whyB)?.attempts ?? 0) ||
  Number(serves(a)) - Number(serves(b)) ||
  unready(b) - unready(a) ||
  a.node.createdAt - b.node.createdAt;

export function replaceOutdated(plan: DisruptionPlan, outdated: readonly Outdated[]): void {
  for (const each of outdated.toSorted(inTurn)) {
    const hold = tryReplacing(plan, each);
    if (hold) plan.keep(each.node, { ...hold, reason: `${each.message} ${hold.reason}` });
  }
}

/** Adds the move to the plan, or says what stands in its way. */
export function tryReplacing(plan: DisruptionPlan, outdated: Outdated): Hold | undefined {
  const { node, reason, message } = outdated;
  const abandoned = once(() => [...new Set(abandonedPods(plan, node).map(({ shape }) => shape.id))]);
  const blocker = plan.blockers.blockerOf(node, reason) && plan.blockers.blockerOf(node, reason, abandoned());
  const outcome =
    outdated.hold ?? blocker ?? plan.conflict([node], reason) ?? replacementFor(plan, outdated, abandoned());
  if (isHold(outcome)) return outcome;
  const move = moveOf(reason, [node], message, outcome.launch);
  plan.accept({ ...move, ...(abandoned().length > 0 && { abandoned: abandoned() }) }, outcome);
  return undefined;
}

/** The node must go even if a term cannot be kept, unless it goes for that very term. */
function withTerms(
  plan: DisruptionPlan,
  node: Candidate,
  reason: MoveReason,
  placed: Schedule | Hold,
): Schedule | Hold {
  if (isHold(placed)) return placed;
  const { launch, broken, shareGained } = keepingTerms(plan, [node], placed.launch);
  if (reason !== 'OnDemandShare' || (shareGained > 0 && !broken)) return { ...placed, launch };
  return broken ?? { code: 'OnDemandShare', reason: 'No on-demand node can take its pods.' };
}

function replacementFor(
  plan: DisruptionPlan,
  { node, reason, servesNothing }: Outdated,
  abandoned: readonly string[],
): Schedule | Hold {
  // A dead node never confirms that a pod has ended, so a pod that is terminating there can only follow its removal.
  const canMove = ({ shape, deletedAt }: Pod) =>
    !abandoned.includes(shape.id) && (deletedAt === undefined || isReady(node.node));
  const backoff = backoffOf(node, reason);
  const placed =
    backoffHold({ ...node, movable: node.movable.filter(canMove) }, plan.now, backoff) ??
    withTerms(plan, node, reason, planFor(plan, node, canMove));
  const outcome = (!isHold(placed) && placed.launch.length > 0 && plan.poolBackoff(node.policy.name, reason)) || placed;
  const isStaticAndDown = node.policy.isStatic && reason === 'Unhealthy' && !isReady(node.node);
  return isHold(outcome) && (servesNothing || (isStaticAndDown && !node.movable.some(canMove)))
    ? NOTHING_TO_PLACE
    : outcome;
}

function planFor(plan: DisruptionPlan, node: Candidate, canMove: (pod: Pod) => boolean): Schedule | Hold {
  const { planner, departureOf, doomed } = plan.freeRoom();
  if (node.policy.isStatic && !plan.asleep.has(node.policy.name)) {
    const { name } = node.policy;
    const launch = planner.emptyLaunch(name);
    const reason = `NodePool ${name} cannot launch a replacement: it is at its limits, or has nothing to launch.`;
    return launch
      ? { ...NOTHING_TO_PLACE, launch: [launch] }
      : { code: 'NoReplacement', reason, holder: poolNamed(name) };
  }
  const departure = departureOf([node]);
  const all = { ...departure, pods: departure.pods.filter(canMove), avoid: doomed };
  if (all.pods.length === 0) return NOTHING_TO_PLACE;
  const whole = pack(planner, all);
  if (isHold(whole)) return whole;
  // A node bought now for a pod that stays until the drain's deadline would sit idle until then.
  const free = { ...all, pods: all.pods.filter((pod) => !isReady(node.node) || !plan.blockers.isStuck(node, pod)) };
  const planned = free.pods.length === all.pods.length ? whole : pack(planner, free);
  if (isHold(planned)) return planned;
  const rehearsed = rehearse(planner, free, planned);
  // The node must go, and provisioning will buy for any pod that is stranded.
  const schedule = isHold(rehearsed) ? planned : rehearsed;
  const hasDeadline = node.claim.spec.terminationGracePeriod !== undefined;
  return (!hasDeadline && spreadDeadlock(plan, [node], schedule)) || schedule;
}
