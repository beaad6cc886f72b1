import type { Schedule } from '../../scheduling/schedule.ts';
import { attemptsOf } from './backoff.ts';
import type { Candidate } from './fleet.ts';
import { type Hold, isHold, poolNamed } from './kept.ts';
import { moveOf } from './move.ts';
import { pack, rehearse } from './rehome.ts';
import { NOTHING_TO_PLACE, type Slate } from './slate.ts';

/** A node that has to go whatever its replacement costs. */
export interface Outdated {
  readonly node: Candidate;
  readonly reason: 'Drifted' | 'Expired';
  readonly message: string;
}

/** Those that have failed least go first, so that no node is starved by another's bad luck; then empty ones, then old. */
const inTurn = ({ node: a }: Outdated, { node: b }: Outdated): number =>
  attemptsOf(a) - attemptsOf(b) ||
  Math.sign(a.movable.length) - Math.sign(b.movable.length) ||
  a.node.createdAt - b.node.createdAt;

export function replaceOutdated(slate: Slate, outdated: readonly Outdated[]): void {
  for (const { node, reason, message } of outdated.toSorted(inTurn)) {
    const plan = slate.guards.objection(node, reason) ?? slate.clash([node], reason) ?? planFor(slate, node);
    const rest = !isHold(plan) && plan.launch.length > 0 && slate.resting(node.policy.name);
    const outcome = rest || plan;
    if (isHold(outcome)) slate.keep(node, { ...outcome, reason: `${message} ${outcome.reason}` });
    else slate.accept(moveOf(reason, [node], message, outcome.launch), outcome);
  }
}

function planFor({ floor, guards }: Slate, node: Candidate): Schedule | Hold {
  const { planner } = floor();
  if (node.policy.isStatic) {
    const { name } = node.policy;
    const launch = planner.emptyLaunch(name);
    const reason = `NodePool ${name} cannot launch a replacement: it is at its limits, or has nothing to launch.`;
    return launch
      ? { ...NOTHING_TO_PLACE, launch: [launch] }
      : { code: 'NoReplacement', reason, holder: poolNamed(name) };
  }
  const all = floor().departureOf([node]);
  if (all.pods.length === 0) return NOTHING_TO_PLACE;
  const whole = pack(planner, all);
  if (isHold(whole)) return whole;
  // A node bought now for a pod that stays until the drain's deadline would sit idle until then.
  const free = { ...all, pods: all.pods.filter((pod) => !guards.isStuck(node, pod)) };
  const planned = free.pods.length === all.pods.length ? whole : pack(planner, free);
  if (isHold(planned)) return planned;
  const rehearsed = rehearse(planner, free, planned);
  // The node must go, and provisioning will buy for any pod that is stranded.
  return isHold(rehearsed) ? planned : rehearsed;
}
