import { LABEL } from '../../../model/labels.ts';
import { podKey } from '../../../model/pod.ts';
import { isBufferPod } from '../../buffers.ts';
import { evictionCost } from '../disruption-cost.ts';
import { type Candidate, podsOf } from '../fleet.ts';
import { type Hold, isHold, poolNamed } from '../kept.ts';
import { quietHold } from '../quiet.ts';
import type { Slate } from '../slate.ts';
import { appraise, type Bargain, isSpot } from './appraise.ts';
import { type Lot, shortlist } from './shortlist.ts';

const DEFAULT_MAX_STEPS = 60_000;
/** What one what-if costs beyond its pods, which grows with the nodes that it must look through. */
const stepsFor = (nodes: readonly Candidate[], clusterSize: number): number =>
  podsOf(nodes).length + 50 + clusterSize / 25;

const OUT_OF_STEPS: Hold = { code: 'SearchLimit', reason: 'This pass spent its search on nodes that promised more.' };

/** Finds moves that lower the bill, and makes those that save most for each pod evicted. */
export function consolidate(slate: Slate, nodes: readonly Candidate[], maxSteps = DEFAULT_MAX_STEPS): void {
  for (const node of nodes) {
    const hold =
      unripeHold(slate, node) ?? slate.guards.objection(node, 'Underutilized') ?? slate.clash([node], 'Underutilized');
    if (hold) slate.keep(node, hold);
  }
  const ripe = nodes.filter(slate.isOpen);
  if (ripe.length === 0) return;

  const verdicts = new Map<Candidate, Hold>();
  let steps = 0;
  function tryOut(group: readonly Candidate[]): Bargain | undefined {
    const clash = slate.clash(group, 'Underutilized');
    if (!clash) steps += stepsFor(group, slate.fleet.members.length);
    const outcome = clash ?? appraise(slate, group);
    if (!isHold(outcome)) return outcome;
    if (group.length === 1 && group[0]) verdicts.set(group[0], outcome);
    return undefined;
  }
  const search = (lots: readonly Lot[], share: number): Bargain[] =>
    lots.flatMap((lot) => (steps < maxSteps * share && tryOut(lot.nodes)) || []);

  const { singles, groups } = shortlist(slate.floor().planner, ripe);
  const canMerge = (node: Candidate): boolean => slate.settings.spotToSpotConsolidation || !isSpot(node);
  const bargains = [...search(inRotation(singles, slate.now), 0.45), ...search(groups(canMerge), 0.7)];

  // Each move takes room that the next was counting on, so every one after the first is worked out again.
  const chosenBefore = slate.moves.length;
  for (const bargain of bargains.sort((a, b) => b.merit - a.merit)) {
    if (steps >= maxSteps && slate.moves.length > chosenBefore) break;
    if (!bargain.nodes.every(slate.isOpen)) continue;
    const current = slate.moves.length === chosenBefore ? bargain : tryOut(bargain.nodes);
    if (current) slate.accept(current.move, current.schedule);
  }
  for (const node of ripe.filter(slate.isOpen)) {
    const buffered = node.movable.length === 0 ? bufferHold(slate, node) : undefined;
    slate.keep(node, buffered ?? verdicts.get(node) ?? slate.clash([node], 'Underutilized') ?? OUT_OF_STEPS);
  }
}

/** In a cluster too large for one pass, the most promising always get a look and the rest take turns. */
function inRotation(lots: readonly Lot[], now: number): Lot[] {
  const always = 50;
  const rest = lots.slice(always);
  const start = (Math.floor(now / 60_000) * always) % Math.max(1, rest.length);
  return [...lots.slice(0, always), ...rest.slice(start), ...rest.slice(0, start)];
}

function unripeHold(slate: Slate, node: Candidate): Hold | undefined {
  const { policy, movable, labels, claim } = node;
  const quiet = quietHold(node, slate.now);
  if (policy.consolidation === 'WhenEmpty' && (!quiet || quiet.code === 'ConsolidateAfter')) {
    const pod = movable.find((each) => evictionCost(each) > 0) ?? movable[0];
    if (!pod) return bufferHold(slate, node);
    const reason = `It runs pod ${podKey(pod)}, and NodePool ${policy.name} consolidates only empty nodes.`;
    return { code: 'NotEmpty', reason, holder: poolNamed(policy.name) };
  }
  if (quiet || node.pricePerHour !== undefined) return quiet;
  const { kind, name } = claim.spec.nodeClassRef;
  const type = `${labels[LABEL.capacityType] ?? 'on-demand'} ${labels[LABEL.instanceType] ?? 'node of unknown type'}`;
  return { code: 'Unpriced', reason: `${kind} ${name} gives no price for a ${type}.`, holder: { kind, name } };
}

/** For a node with no pods of its own that still could not be removed. */
function bufferHold({ floor }: Slate, node: Candidate): Hold | undefined {
  const { pods, crowded } = floor().departureOf([node]);
  const { namespace, owner } = pods.find(isBufferPod) ?? {};
  if (!owner) return crowded;
  const reason = `It holds spare room for CapacityBuffer ${namespace}/${owner.name}.`;
  return { code: 'CapacityBuffer', reason, holder: { ...owner, namespace } };
}
