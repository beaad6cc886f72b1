import { type DisruptionMoment, decideDisruption } from '../../../functions/disrupt/decide/decide.ts';
import { namesOf } from '../../../functions/disrupt/decide/inventory.ts';
import { KEPT_CODES, poolNamed } from '../../../functions/disrupt/decide/kept.ts';
import { dollars } from '../../../functions/disrupt/decide/move.ts';
import { pauseHold } from '../../../functions/disrupt/decide/stand-down.ts';
import { capacityNotesOf } from '../../../shared/demand/capacity-notes.ts';
import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { conditionOf, REGISTRATION_CONDITION } from '../../../shared/model/conditions.ts';
import { classKey, type Market } from '../../../shared/model/market.ts';
import { fullPauseOn, pauseOn } from '../../../shared/model/pauses.ts';
import { type Pod, podKey } from '../../../shared/model/pod.ts';
import { ROLLOUT } from '../../../shared/model/records/rollouts.ts';
import { isServed } from '../../../shared/providers/registry.ts';
import type { UnplacedCode } from '../../../shared/scheduling/schedule.ts';
import { billOf, summed } from '../../../shared/status/bill.ts';
import { describeRollout, rolloutsIn } from '../../../shared/status/rollout-progress.ts';
import type { Answer } from './answer.ts';
import { launchesFor } from './pod.ts';

/** Refusals of a pod that the pool would otherwise take. */
const CANNOT_GROW: readonly UnplacedCode[] = [
  'LimitReached',
  'PriceCapReached',
  'CapacityUnavailable',
  'NoInstanceTypes',
  'MinValuesUnmet',
];

/** Why the pool launches nothing at all, if that is so. */
function outOfService(pool: NodePool, market: Market): Omit<Answer, 'holder'> | undefined {
  const ref = pool.spec.template.spec.nodeClassRef;
  if (!isServed(pool))
    return { code: 'Unmanaged', reason: `Its class is a ${ref.kind}.${ref.group}, which Joiner does not serve.` };
  const offer = market.get(classKey(ref));
  const failing = ['Ready', REGISTRATION_CONDITION]
    .map((type) => conditionOf(pool, type))
    .find((each) => each?.status === 'False');
  if (failing)
    return {
      code: failing.reason ?? 'NotReady',
      reason: `It has ${failing.type}=False. ${failing.message}`,
      change: `Run "joiner doctor", or "kubectl describe ${ref.kind.toLowerCase()} ${ref.name}".`,
    };
  if (offer && !offer.notReady) return undefined;
  const reason = `Its ${ref.kind}, ${ref.name}, ${offer ? `is not ready: ${offer.notReady}` : 'is missing or has not been resolved yet.'}`;
  return { code: 'NodeClassNotReady', reason, change: 'Apply the node class, or fix what its status conditions name.' };
}

/** What keeps a pool from growing or, if nothing does, from shrinking. `explain` answers for a pod that it turns away. */
export function whyPool(
  view: ClusterView,
  market: Market,
  at: DisruptionMoment,
  pool: NodePool,
  explain: (pod: Pod) => Answer,
): Answer {
  const { name } = pool.metadata;
  const { inventory, kept, moves } = decideDisruption(view, market, at);
  const own = new Set(namesOf(inventory.inPool(name)));
  const { nodes, pricePerHour } = summed(billOf(view, market).filter((node) => own.has(node.name)));
  const rollout = rolloutsIn(view.claims, at.now).find((each) => each.pool === name);
  const standing = [
    `It has ${nodes} node${nodes === 1 ? '' : 's'}, at ${dollars(pricePerHour)} an hour.`,
    ...(rollout ? [describeRollout(rollout)] : []),
    ...capacityNotesOf({ ...view, pools: [pool] }, market, at),
  ];
  const told = (answer: Answer): Answer => ({
    ...answer,
    holder: answer.holder ?? poolNamed(name),
    reason: [...standing, answer.reason].join(' ').trim(),
  });

  const paused = pauseHold(pauseOn(at.pauses ?? [], name));
  const pausedAnswer = paused && { ...paused, change: KEPT_CODES.Paused };
  const halted = outOfService(pool, market) ?? (fullPauseOn(at.pauses ?? [], name) && pausedAnswer);
  if (halted) return told(halted);

  const full = launchesFor(view, market, at).unschedulable.filter(
    ({ nodePool, code }) => nodePool === name && CANNOT_GROW.includes(code),
  );
  if (full[0]) {
    const answer = explain(full[0].pod);
    return told({
      ...answer,
      reason: `Pods that it turns away: ${full.length}. Pod ${podKey(full[0].pod)}: ${answer.reason}`,
    });
  }
  if (pausedAnswer) return told(pausedAnswer);
  const { stop } = ROLLOUT.read(pool) ?? {};
  if (stop)
    return told({
      code: 'RolloutStopped',
      reason: `It moves no more pods. ${stop.message}`,
      change: KEPT_CODES.RolloutStopped.replace('NAME', name),
    });

  const going = moves.flatMap((move) => move.nodes).filter((node) => own.has(node)).length;
  if (going > 0) standing.push(`Joiner would remove ${going} now.`);
  const byCode = [
    ...Map.groupBy(
      kept.filter(({ node }) => own.has(node)),
      ({ code }) => code,
    ),
  ].sort(([, a], [, b]) => b.length - a.length);
  const example = byCode[0]?.[1][0];
  if (!example)
    return told({
      code: going > 0 ? 'Moving' : 'NoNodes',
      reason: going > 0 ? '' : 'It launches one when a pod needs it.',
    });
  const counts = byCode.map(([code, alike]) => `${alike.length} ${code}`).join(', ');
  return told({
    code: example.code,
    holder: example.holder,
    reason: `Why they stay: ${counts}. Node ${example.node}: ${example.reason}`,
    change: KEPT_CODES[example.code],
  });
}
