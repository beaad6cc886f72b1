import { LABEL } from '../../../model/labels.ts';
import { memo } from '../../../model/memo.ts';
import { allMinBy, minBy } from '../../../model/ranking.ts';
import { dominantShare, fits, type Vector } from '../../snapshot/vector.ts';
import { SOLVER } from '../../tuning.ts';
import type { Demand } from '../demand.ts';
import { type NodeOption, rankOf } from '../node-options.ts';
import { hasRoomFor, type Placement } from '../placement.ts';
import type { PackingProblem } from '../problem.ts';
import { tightestBin } from './fill.ts';
import type { Detail } from './steps.ts';

/** How one plan chooses its nodes. */
export interface PackingStrategy {
  /** The options that it would rather use. A pod that fits none of them may use any. */
  prefers(option: NodeOption): boolean;
  /** Pods that could go to any zone are shared out between the zones in use. */
  readonly evensZones: boolean;
  /** By axis: nodes are chosen as if pods asked for this many times as much. */
  readonly padding: Vector;
  /** A sliver more room is worth its price only to pods of a few sizes, for which it may mean one more on each node. */
  readonly skipsNearTwins: boolean;
  readonly detail: Detail;
}

/** Options that are equally good for the pods of one node filter, in one domain of each key that they care about. */
export interface OptionGroup {
  /** Empty for pods that care about no key. */
  readonly domain: string;
  readonly rank: number;
  readonly options: readonly NodeOption[];
}

/** Pods of one demand that are meant for one option group. */
export interface Allocation {
  readonly demand: Demand;
  readonly optionGroup: OptionGroup;
  count: number;
}

/** One pod's turn. With no allocation, it is meant for room that is there already. */
export interface PlacingStep {
  readonly demand: Demand;
  readonly allocation?: Allocation;
}

interface DomainChoice {
  readonly optionGroup: OptionGroup;
  /** Stands for the option group when a rule is checked. */
  readonly sample: NodeOption;
  /** What the pod's share of a node costs at best. */
  readonly cost: number;
}

function shareCostOn({ room, cost }: NodeOption, requests: Vector): number {
  const share = dominantShare(requests, room);
  return share <= 1 ? cost * share : Infinity;
}

class OptionGroups {
  readonly #options: readonly NodeOption[];
  readonly #strategy: PackingStrategy;
  readonly #optionGroups = new Map<string, OptionGroup[][]>();
  readonly #choices = new Map<string, DomainChoice[]>();

  constructor(options: readonly NodeOption[], strategy: PackingStrategy) {
    this.#options = options;
    this.#strategy = strategy;
  }

  /** For each domain, the best option group that has room for the pod. */
  choicesFor(demand: Demand): DomainChoice[] {
    const { filter, ruleKeys, requests } = demand;
    return memo(this.#choices, `${filter.id} ${ruleKeys} ${requests}`, () =>
      this.#byDomain(demand).flatMap((optionGroups) => {
        const optionGroup = optionGroups.find(({ options }) => options.some(({ room }) => fits(requests, room)));
        const sample = optionGroup && minBy(optionGroup.options, (each) => shareCostOn(each, requests));
        return optionGroup && sample ? [{ optionGroup, sample, cost: shareCostOn(sample, requests) }] : [];
      }),
    );
  }

  #preferredOf(all: readonly NodeOption[]): NodeOption[] {
    const { prefers, skipsNearTwins } = this.#strategy;
    const kept: NodeOption[] = [];
    for (const each of all.filter(prefers)) {
      const least = each.room.map((amount) => amount * SOLVER.nearTwin.room);
      const isTwin = ({ cost, room }: NodeOption) => cost <= each.cost * SOLVER.nearTwin.cost && fits(least, room);
      if (!skipsNearTwins || !kept.some(isTwin)) kept.push(each);
    }
    return kept;
  }

  #byDomain({ filter, ruleKeys }: Demand): OptionGroup[][] {
    const keys = this.#strategy.evensZones ? [...new Set([...ruleKeys, LABEL.zone])] : ruleKeys;
    return memo(this.#optionGroups, `${filter.id} ${keys}`, () => {
      const usable = this.#options.filter((each) => rankOf(filter, each) < Infinity);
      const byDomain = Map.groupBy(usable, ({ offer }) => keys.map((key) => offer.label(key)).join());
      return [...byDomain].map(([domain, inDomain]) =>
        [...Map.groupBy(inDomain, (each) => rankOf(filter, each))]
          .sort(([a], [b]) => a - b)
          .flatMap(([rank, all]) => [this.#preferredOf(all), all].map((options) => ({ domain, rank, options }))),
      );
    });
  }
}

/** By rank, then price. Then a domain that is in use, since a small plan is cheaper on fewer nodes, and then the emptiest. */
function chooseDomain(open: readonly DomainChoice[], load: ReadonlyMap<string, number>): DomainChoice | undefined {
  if (open.length < 2) return open[0];
  const ranked = allMinBy(open, ({ optionGroup }) => optionGroup.rank);
  const cheapest = Math.min(...ranked.map(({ cost }) => cost));
  const cheap = ranked.filter(({ cost }) => cost <= cheapest * SOLVER.samePriceRatio);
  return minBy(cheap, ({ optionGroup }) => load.get(optionGroup.domain) ?? Number.MAX_VALUE);
}

/**
 * Works out in which zone, or other domain, each waiting pod will need room, by placing them on a copy of the placement
 * that has endless nodes. The turns come in an order that the pods' rules allow.
 */
export function forecast(
  problem: PackingProblem,
  plan: Placement,
  demands: readonly Demand[],
  strategy: PackingStrategy,
): PlacingStep[] {
  const affordable = problem.options().filter((each) => plan.affords(each));
  const optionGroups = new OptionGroups(affordable, strategy);
  const scratch = plan.fork();
  const bins = [...scratch.standing, ...scratch.bought];
  const allocations = new Map<Demand, Map<OptionGroup, PlacingStep & { allocation: Allocation }>>();
  const load = new Map<string, number>();
  const turns: PlacingStep[] = [];

  function takeTurns(demand: Demand): void {
    const choices = optionGroups.choicesFor(demand);
    const size = problem.sizeOf(demand.requests);
    const own = memo(allocations, demand, () => new Map<OptionGroup, PlacingStep & { allocation: Allocation }>());
    const refused = problem.refusals.get(demand.group);
    const roomy =
      demand.ruleKeys.length > 0 ? bins.filter((bin) => hasRoomFor(bin, demand) && !refused?.has(bin.name)) : [];
    while (scratch.waiting.has(demand)) {
      const bin = roomy.length > 0 && tightestBin(scratch, demand, roomy);
      if (bin) {
        scratch.put(demand, bin);
        turns.push({ demand });
        continue;
      }
      const topologyCheck = scratch.topologyCheck(demand);
      const name = `(turn ${turns.length})`;
      const open = choices.filter(({ sample }) => topologyCheck(sample.offer, name));
      const choice = chooseDomain(open, load);
      if (!choice) return;
      const { optionGroup, sample } = choice;
      const turn = memo(own, optionGroup, () => ({ demand, allocation: { demand, optionGroup, count: 0 } }));
      turn.allocation.count++;
      turns.push(turn);
      scratch.wait(demand, -1);
      if (demand.pinnedKeys.length > 0) scratch.count(demand, sample.offer, name, 1);
      load.set(optionGroup.domain, (load.get(optionGroup.domain) ?? 0) + size);
    }
  }

  for (let before = -1; turns.length > before; ) {
    before = turns.length;
    for (const demand of demands) if (scratch.waiting.has(demand)) takeTurns(demand);
  }
  return turns;
}
