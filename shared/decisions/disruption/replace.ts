import { once } from '../../model/memo.ts';
import { isReady } from '../../model/node.ts';
import { isServing, type Pod } from '../../model/pod.ts';
import type { Schedule } from '../../scheduling/schedule.ts';
import { backoffHold, backoffOf } from './backoff.ts';
import { type Candidate, serves } from './fleet.ts';
import { abandonedPods } from './forced.ts';
import { type Hold, isHold, poolNamed } from './kept.ts';
import { moveOf } from './move.ts';
import type { MoveReason } from './records.ts';
import { pack, rehearse } from './rehome.ts';
import { NOTHING_TO_PLACE, type Slate } from './slate.ts';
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

export function replaceOutdated(slate: Slate, outdated: readonly Outdated[]): void {
  for (const each of outdated.toSorted(inTurn)) {
    const { node, reason, message } = each;
    const abandoned = once(() => [...new Set(abandonedPods(slate, node).map(({ shape }) => shape.id))]);
    const objection = slate.guards.objection(node, reason) && slate.guards.objection(node, reason, abandoned());
    const outcome = each.hold ?? objection ?? slate.clash([node], reason) ?? replacementFor(slate, each, abandoned());
    if (isHold(outcome)) slate.keep(node, { ...outcome, reason: `${message} ${outcome.reason}` });
    else
      slate.accept(
        {
          ...moveOf(reason, [node], message, outcome.launch),
          ...(abandoned().length > 0 && { abandoned: abandoned() }),
        },
        outcome,
      );
  }
}

function replacementFor(
  slate: Slate,
  { node, reason, servesNothing }: Outdated,
  abandoned: readonly string[],
): Schedule | Hold {
  // A dead node never confirms that a pod has ended, so a pod that is terminating there can only follow its removal.
  const canMove = ({ shape, deletedAt }: Pod) =>
    !abandoned.includes(shape.id) && (deletedAt === undefined || isReady(node.node));
  const backoff = backoffOf(node, reason);
  const plan =
    backoffHold({ ...node, movable: node.movable.filter(canMove) }, slate.now, backoff) ??
    planFor(slate, node, canMove);
  const outcome = (!isHold(plan) && plan.launch.length > 0 && slate.resting(node.policy.name, reason)) || plan;
  const isStaticAndDown = node.policy.isStatic && reason === 'Unhealthy' && !isReady(node.node);
  return isHold(outcome) && (servesNothing || (isStaticAndDown && !node.movable.some(canMove)))
    ? NOTHING_TO_PLACE
    : outcome;
}

function planFor(slate: Slate, node: Candidate, canMove: (pod: Pod) => boolean): Schedule | Hold {
  const { planner, departureOf, poolless } = slate.floor();
  if (node.policy.isStatic) {
    const { name } = node.policy;
    const launch = planner.emptyLaunch(name);
    const reason = `NodePool ${name} cannot launch a replacement: it is at its limits, or has nothing to launch.`;
    return launch
      ? { ...NOTHING_TO_PLACE, launch: [launch] }
      : { code: 'NoReplacement', reason, holder: poolNamed(name) };
  }
  const departure = departureOf([node]);
  const all = { ...departure, pods: departure.pods.filter(canMove), avoid: poolless };
  if (all.pods.length === 0) return NOTHING_TO_PLACE;
  const whole = pack(planner, all);
  if (isHold(whole)) return whole;
  // A node bought now for a pod that stays until the drain's deadline would sit idle until then.
  const free = { ...all, pods: all.pods.filter((pod) => !isReady(node.node) || !slate.guards.isStuck(node, pod)) };
  const planned = free.pods.length === all.pods.length ? whole : pack(planner, free);
  if (isHold(planned)) return planned;
  const rehearsed = rehearse(planner, free, planned);
  // The node must go, and provisioning will buy for any pod that is stranded.
  const schedule = isHold(rehearsed) ? planned : rehearsed;
  const hasDeadline = node.claim.spec.terminationGracePeriod !== undefined;
  return (!hasDeadline && spreadDeadlock(slate, [node], schedule)) || schedule;
}
