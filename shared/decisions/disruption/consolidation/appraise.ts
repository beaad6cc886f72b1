import { groupBy } from '../../../model/group-by.ts';
import { LABEL } from '../../../model/labels.ts';
import type { OfferFilter } from '../../../scheduling/problem/problem.ts';
import type { Launch, Schedule } from '../../../scheduling/schedule.ts';
import { disruptionCost } from '../disruption-cost.ts';
import { type Candidate, isCandidate, totalPrice } from '../fleet.ts';
import { type Hold, isHold, poolNamed } from '../kept.ts';
import { dollars, type Move, moveOf, percent } from '../move.ts';
import { pack, rehearse, type Slack, strandedHold } from '../rehome.ts';
import type { Slate } from '../slate.ts';
import { spreadDeadlock } from '../spread-deadlock.ts';
import { narrow, unmetMinValues } from './narrow.ts';

/** A consolidation that is worth making. */
export interface Bargain {
  readonly nodes: readonly Candidate[];
  readonly move: Move;
  /** Moves chosen earlier in the pass that `move` includes. */
  readonly absorbs: readonly Move[];
  readonly schedule: Schedule;
  /** Of `nodes` alone. */
  readonly savingPerHour: number;
  /** Dollars an hour for each pod evicted. */
  readonly merit: number;
  readonly slack?: Slack;
}

/** Under `Balanced`, the least share of the pool's price saved for each share of its pods disrupted. */
const BALANCE = 0.5;
/** With fewer types to choose from, a spot node is traded for one that is cheap because it is about to be reclaimed. */
const SPOT_TYPES = 15;

/** No saving is worth a move to a place whose machines fail. */
const isTrusted: OfferFilter = (_pool, _type, { failing }) => !failing;

export const isSpot = ({ labels }: Candidate): boolean => labels[LABEL.capacityType] === 'spot';

/** The best that can be done by removing these nodes together, or why nothing can. */
export function appraise(slate: Slate, nodes: readonly Candidate[], slack?: Slack): Bargain | Hold {
  const { planner, departureOf } = slate.floor();
  const departure = { ...departureOf(nodes, (pod) => slate.moveOf(pod)?.reason === 'Underutilized'), allow: isTrusted };
  const planned = pack(planner, { ...departure, avoid: slate.floor().unsettled() }, slack);
  if (isHold(planned)) return planned;
  const onPaper = shortfall(slate, nodes, planned.launch);
  if (onPaper) return onPaper;

  const schedule = rehearse(planner, departure, planned);
  if (isHold(schedule)) return schedule;
  if (schedule.boughtFor && shortfall(slate, nodes, schedule.launch)) return strandedHold(schedule.boughtFor);

  const deadlock = spreadDeadlock(slate, nodes, schedule);
  if (deadlock) return deadlock;

  const replacements = narrow(planner, schedule.launch, maxPriceOf(nodes));
  const hold =
    replacements.map((launch) => unmetMinValues(planner, launch)).find((each) => each) ??
    tooFewSpotTypes(nodes, replacements);
  if (hold) return hold;
  const savingPerHour = totalPrice(nodes) - totalPrice(replacements);
  const merit = savingPerHour / disruptionCost(nodes);
  // Pods that an earlier move was sending here would be evicted twice, unless that move waits for these replacements.
  const absorbs = replacements.length > 0 ? [...new Set(departure.pods.flatMap((pod) => slate.moveOf(pod) ?? []))] : [];
  return { nodes, move: joined(absorbs, nodes, replacements), absorbs, schedule, savingPerHour, merit, slack };
}

function joined(earlier: readonly Move[], nodes: readonly Candidate[], launches: readonly Launch[]): Move {
  const members = [...earlier.flatMap((move) => move.members.filter(isCandidate)), ...nodes];
  const replacements = [...earlier.flatMap((move) => move.replacements), ...launches];
  const move = moveOf('Underutilized', members, describe(members, replacements), replacements);
  return { ...move, maxPricePerHour: maxPriceOf(members) };
}

const maxPriceOf = (nodes: readonly Candidate[]): number =>
  nodes.reduce((sum, { pricePerHour = 0, policy }) => sum + pricePerHour * (1 - policy.minSaving), 0);

function typesOf(launches: readonly Launch[]): string {
  const named = groupBy(launches, (each) => `${each.capacityType} ${each.instanceType}`);
  return [...named].map(([name, { length }]) => `${length} ${name}`).join(' and ');
}

function describe(nodes: readonly Candidate[], launches: readonly Launch[]): string {
  const saving = `saving ${dollars(totalPrice(nodes) - totalPrice(launches))} an hour`;
  const pods = nodes.length === 1 ? 'Its pods' : `The pods of ${nodes.length} nodes`;
  return `${pods} fit on ${launches.length === 0 ? 'other nodes' : typesOf(launches)}, ${saving}.`;
}

/** Why trading the nodes for these launches is not worth it, or not allowed. */
function shortfall(slate: Slate, nodes: readonly Candidate[], launches: readonly Launch[]): Hold | undefined {
  const [before, after] = [totalPrice(nodes), totalPrice(launches)];
  if (launches.length === 0) return imbalance(slate, nodes, before);
  const offer = `${typesOf(launches)} at ${dollars(after)} an hour`;
  if (after > before - 1e-9) {
    return {
      code: 'NothingCheaper',
      reason: `It costs ${dollars(before)} an hour, and the best other home for its pods is ${offer}.`,
    };
  }
  if (after > maxPriceOf(nodes) + 1e-9) {
    const { name, minSaving } = nodes[0]?.policy ?? { name: '', minSaving: 0 };
    const saving = `${dollars(before - after)} an hour (${percent(1 - after / before)})`;
    const reason = `Moving to ${offer} would save ${saving}, and NodePool ${name} asks for ${percent(minSaving)}.`;
    return { code: 'SavingTooSmall', reason, holder: poolNamed(name) };
  }
  const spotToSpot = nodes.some(isSpot) && launches.some(({ capacityType }) => capacityType === 'spot');
  if (spotToSpot && !slate.settings.spotToSpotConsolidation) {
    return { code: 'SpotToSpotOff', reason: `Its pods would fit on ${offer}, but spot-to-spot consolidation is off.` };
  }
  const resting = launches.map(({ nodePool }) => slate.resting(nodePool, 'Underutilized')).find((hold) => hold);
  return resting ?? imbalance(slate, nodes, before - after);
}

function imbalance({ fleet }: Slate, nodes: readonly Candidate[], saving: number): Hold | undefined {
  for (const [{ name, consolidation }, inPool] of groupBy(nodes, ({ policy }) => policy)) {
    if (consolidation !== 'Balanced') continue;
    const all = fleet.inPool(name);
    const saved = (saving * totalPrice(inPool)) / totalPrice(nodes) / totalPrice(all);
    const disrupted = disruptionCost(inPool) / disruptionCost(all);
    if (saved >= BALANCE * disrupted) continue;
    const reason = `Moving its pods would save ${percent(saved)} of the price of NodePool ${name} and disrupt ${percent(disrupted)} of its pods, which Balanced does not allow.`;
    return { code: 'NotWorthDisruption', reason, holder: poolNamed(name) };
  }
  return undefined;
}

function tooFewSpotTypes(nodes: readonly Candidate[], launches: readonly Launch[]): Hold | undefined {
  if (!nodes.some(isSpot) || launches.length < nodes.length) return undefined;
  const scarce = launches.find((each) => each.capacityType === 'spot' && each.alternatives.length + 1 < SPOT_TYPES);
  if (!scarce) return undefined;
  const reason = `Only ${scarce.alternatives.length + 1} spot types would be cheap enough, and replacing a spot node takes ${SPOT_TYPES}.`;
  return { code: 'TooFewSpotTypes', reason, holder: poolNamed(scarce.nodePool) };
}
