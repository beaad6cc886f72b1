import { LABEL } from '../../../../shared/model/labels.ts';
import { sumBy } from '../../../../shared/model/ranking.ts';
import { disruptionCost } from '../../../../shared/scheduling/cost/eviction-cost.ts';
import { surchargeOf } from '../../../../shared/scheduling/cost/offering-cost.ts';
import type { Launch, Schedule } from '../../../../shared/scheduling/schedule.ts';
import type { OfferFilter } from '../../../../shared/scheduling/solver/problem.ts';
import { CONSOLIDATION } from '../../../../shared/scheduling/tuning.ts';
import type { DisruptionPlan } from '../disruption-plan.ts';
import { type Candidate, isCandidate, totalPrice } from '../inventory.ts';
import { type Hold, isHold, poolNamed } from '../kept.ts';
import { keepingTerms } from '../kept-terms.ts';
import { dollars, listSaving, type Move, moveOf, percent } from '../move.ts';
import { pack, rehearse, type Slack, strandedHold } from '../rehome.ts';
import { spreadDeadlock } from '../spread-deadlock.ts';
import { narrow, unmetMinValues } from './narrow.ts';
import { commitmentHold, paidSaving } from './paid-saving.ts';
import { paybackHold } from './payback.ts';

/** A consolidation that is worth making. */
export interface ConsolidationOption {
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

/** No saving is worth a move to a place whose machines fail. */
const isTrusted: OfferFilter = (_pool, _type, { failing }) => !failing;

export const isSpot = ({ labels }: Candidate): boolean => labels[LABEL.capacityType] === 'spot';

/** The best that can be done by removing these nodes together, or why nothing can. */
export function evaluate(plan: DisruptionPlan, nodes: readonly Candidate[], slack?: Slack): ConsolidationOption | Hold {
  const { planner, departureOf } = plan.freeRoom();
  const departure = { ...departureOf(nodes, (pod) => plan.moveOf(pod)?.reason === 'Underutilized'), allow: isTrusted };
  const planned = pack(planner, { ...departure, avoid: plan.freeRoom().unsettled() }, slack);
  if (isHold(planned)) return planned;
  const onPaper = shortfall(plan, nodes, planned.launch);
  if (onPaper) return onPaper;

  const rehearsed = rehearse(planner, departure, planned);
  if (isHold(rehearsed)) return rehearsed;
  if (rehearsed.boughtFor && shortfall(plan, nodes, rehearsed.launch)) return strandedHold(rehearsed.boughtFor);
  const { launch, changedFor, broken } = keepingTerms(plan, nodes, rehearsed.launch);
  const tooDear = launch === rehearsed.launch ? undefined : shortfall(plan, nodes, launch);
  const term = broken ?? (tooDear && (changedFor ?? tooDear));
  if (term) return term;
  const schedule = { ...rehearsed, launch };

  const deadlock = spreadDeadlock(plan, nodes, schedule);
  if (deadlock) return deadlock;

  // From a wider list, spot could pick a node that is at once replaced again.
  const replacements = narrow(
    planner,
    schedule.launch,
    maxPriceOf(nodes),
    nodes.some(isSpot) ? CONSOLIDATION.spotTypes : undefined,
  );
  const hold =
    replacements.map((launch) => unmetMinValues(planner, launch)).find((each) => each) ??
    tooFewSpotTypes(nodes, replacements);
  if (hold) return hold;
  const paid = paidSaving(plan, nodes, replacements);
  const savingPerHour = paid ?? totalPrice(nodes) - totalPrice(replacements);
  const merit = savingPerHour / disruptionCost(nodes);
  // Pods that an earlier move was sending here would be evicted twice, unless that move waits for these replacements.
  const absorbs = replacements.length > 0 ? [...new Set(departure.pods.flatMap((pod) => plan.moveOf(pod) ?? []))] : [];
  return { nodes, move: joined(absorbs, nodes, replacements, paid), absorbs, schedule, savingPerHour, merit, slack };
}

function joined(
  earlier: readonly Move[],
  nodes: readonly Candidate[],
  launches: readonly Launch[],
  paid?: number,
): Move {
  const members = [...earlier.flatMap((move) => move.members.filter(isCandidate)), ...nodes];
  const replacements = [...earlier.flatMap((move) => move.replacements), ...launches];
  const savingPerHour =
    paid === undefined ? listSaving(members, replacements) : paid + sumBy(earlier, (move) => move.savingPerHour);
  const move = moveOf('Underutilized', members, describe(members, replacements, savingPerHour), replacements);
  // A replacement that has launched is priced without commitments.
  const committed = sumBy(
    replacements,
    ({ pricePerHour, uncommittedPrice = pricePerHour }) => uncommittedPrice - pricePerHour,
  );
  return { ...move, savingPerHour, maxPricePerHour: maxPriceOf(members) + committed };
}

const maxPriceOf = (nodes: readonly Candidate[]): number =>
  nodes.reduce((sum, { pricePerHour = 0, policy }) => sum + pricePerHour * (1 - policy.minSaving), 0);

function typesOf(launches: readonly Launch[]): string {
  const named = Map.groupBy(launches, (each) => `${each.capacityType} ${each.instanceType}`);
  return [...named].map(([name, { length }]) => `${length} ${name}`).join(' and ');
}

function describe(nodes: readonly Candidate[], launches: readonly Launch[], savingPerHour: number): string {
  const saving = savingPerHour > 0 ? `saving ${dollars(savingPerHour)} an hour` : 'which a NodeOverlay prefers';
  const pods = nodes.length === 1 ? 'Its pods' : `The pods of ${nodes.length} nodes`;
  return `${pods} fit on ${launches.length === 0 ? 'other nodes' : typesOf(launches)}, ${saving}.`;
}

const surchargeOn = ({ type, pods }: Candidate): number =>
  type?.burst
    ? surchargeOf(
        type,
        sumBy(pods, ({ shape }) => shape.requests.cpu ?? 0),
      )
    : 0;

/** Why trading the nodes for these launches is not worth it, or not allowed. */
function shortfall(plan: DisruptionPlan, nodes: readonly Candidate[], launches: readonly Launch[]): Hold | undefined {
  const before = totalPrice(nodes);
  // A burstable type costs more than its price once its pods pass its baseline.
  const surcharge = sumBy(launches, (launch) => launch.surcharge ?? 0) - sumBy(nodes, surchargeOn);
  const after = totalPrice(launches) + Math.max(0, surcharge);
  const paid = after < before ? paidSaving(plan, nodes, launches) : undefined;
  const buys = launches.length > 0;
  const unpaid =
    after < before && (commitmentHold(nodes, paid, buys) ?? paybackHold(plan, nodes, paid ?? before - after, buys));
  if (unpaid) return unpaid;
  if (launches.length === 0) return imbalance(plan, nodes, before);
  const offer = `${typesOf(launches)} at ${dollars(after)} an hour`;
  if (after > before - 1e-9) {
    const reason = `It costs ${dollars(before)} an hour, and the best other home for its pods is ${offer}.`;
    return {
      code: 'NothingCheaper',
      reason,
    };
  }
  if (after > maxPriceOf(nodes) + 1e-9) {
    const { name, minSaving } = nodes[0]?.policy ?? { name: '', minSaving: 0 };
    const saving = `${dollars(before - after)} an hour (${percent(1 - after / before)})`;
    const reason = `Moving to ${offer} would save ${saving}, and NodePool ${name} asks for ${percent(minSaving)}.`;
    return { code: 'SavingTooSmall', reason, holder: poolNamed(name) };
  }
  const spotToSpot = nodes.some(isSpot) && launches.some(({ capacityType }) => capacityType === 'spot');
  if (spotToSpot && !plan.settings.spotToSpotConsolidation) {
    return { code: 'SpotToSpotOff', reason: `Its pods would fit on ${offer}, but spot-to-spot consolidation is off.` };
  }
  const poolBackoff = launches.map(({ nodePool }) => plan.poolBackoff(nodePool, 'Underutilized')).find((hold) => hold);
  return poolBackoff ?? imbalance(plan, nodes, before - after);
}

function imbalance({ inventory }: DisruptionPlan, nodes: readonly Candidate[], saving: number): Hold | undefined {
  for (const [{ name, consolidation }, inPool] of Map.groupBy(nodes, ({ policy }) => policy)) {
    if (consolidation !== 'Balanced') continue;
    const all = inventory.inPool(name);
    const saved = (saving * totalPrice(inPool)) / totalPrice(nodes) / totalPrice(all);
    const disrupted = disruptionCost(inPool) / disruptionCost(all);
    if (saved >= CONSOLIDATION.balance * disrupted) continue;
    const reason = `Moving its pods would save ${percent(saved)} of the price of NodePool ${name} and disrupt ${percent(disrupted)} of its pods, which Balanced does not allow.`;
    return { code: 'NotWorthDisruption', reason, holder: poolNamed(name) };
  }
  return undefined;
}

function tooFewSpotTypes(nodes: readonly Candidate[], launches: readonly Launch[]): Hold | undefined {
  if (!nodes.some(isSpot) || launches.length < nodes.length) return undefined;
  const scarce = launches.find(
    (each) => each.capacityType === 'spot' && each.alternatives.length + 1 < CONSOLIDATION.spotTypes,
  );
  if (!scarce) return undefined;
  const reason = `Only ${scarce.alternatives.length + 1} spot types would be cheap enough, and replacing a spot node takes ${CONSOLIDATION.spotTypes}.`;
  return { code: 'TooFewSpotTypes', reason, holder: poolNamed(scarce.nodePool) };
}
