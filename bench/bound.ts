import { LABEL } from '../shared/model/labels.ts';
import { isDaemon, type Pod } from '../shared/model/pod.ts';
import { sumBy } from '../shared/model/ranking.ts';
import { type Resources, subtractResources } from '../shared/model/resources.ts';
import { Axes, dominantShare, fits, type Vector } from '../shared/scheduling/snapshot/vector.ts';
import { leastCostOf } from '../shared/scheduling/solver/packing/least-cost.ts';
import { type Column, Covering } from '../shared/scheduling/solver/packing/simplex.ts';

export interface Size {
  readonly pricePerHour: number;
  readonly allocatable: Resources;
}

interface Row {
  readonly requests: Vector;
  readonly count: number;
  readonly perNode: number;
}

const CLOSE_ENOUGH = 1e-4;
const MOST_ROUNDS = 400;
/** With more kinds of pod it would take hours, so only resources are kept. That bound is lower, and so stricter. */
const MOST_ROWS = 100;

const keepsApart = ({ shape }: Pod): boolean =>
  shape.antiAffinity.some(({ topologyKey, weight }) => topologyKey === LABEL.hostname && weight === undefined);

const mostOn = (room: Vector, { requests, perNode }: Row): number =>
  Math.min(perNode, Math.floor(1 / dominantShare(requests, room) + 1e-9));

/** The fractions of pods that are worth most on one node, and a figure that their worth cannot pass. By way of the dual. */
function bestLoad(room: Vector, rows: readonly Row[], prices: Float64Array): { counts: number[]; worth: number } {
  const all = rows.map((_, index) => index);
  const caps = rows.map((row, index) => ({ cost: mostOn(room, row), rows: [index], counts: [1] }));
  const resources = room.flatMap((amount, axis) =>
    amount > 0 ? { cost: 1, rows: all, counts: rows.map(({ requests }) => (requests[axis] ?? 0) / amount) } : [],
  );
  const dual = new Covering<Column>(
    [...prices].map((price) => Math.max(0, price)),
    caps,
  );
  dual.solve([...resources, ...caps], 1e-7);
  return { counts: [...dual.prices], worth: sumBy(dual.solution, ({ column, amount }) => column.cost * amount) };
}

/**
 * A price that no plan can beat: fractions of pods on fractions of nodes. It keeps resources, daemons, whole pods per
 * node and a workload's anti-affinity to itself, and drops every other rule.
 */
export function lowerBound(pods: readonly Pod[], sizes: readonly Size[], daemons: Resources): number {
  const axes = new Axes(Axes.namesIn(pods.map(({ shape }) => shape.requests)));
  const kindOf = (pod: Pod) => (keepsApart(pod) ? pod.shape.id : axes.ofRequests(pod.shape.requests).join());
  const rows = [
    ...Map.groupBy(
      pods.filter((pod) => !isDaemon(pod)),
      kindOf,
    ).values(),
  ].flatMap(([pod, ...others]) =>
    pod
      ? {
          requests: axes.ofRequests(pod.shape.requests),
          count: others.length + 1,
          perNode: keepsApart(pod) ? 1 : Infinity,
        }
      : [],
  );
  const nodes: { cost: number; room: Vector }[] = [];
  for (const { pricePerHour, allocatable } of sizes.toSorted((a, b) => a.pricePerHour - b.pricePerHour)) {
    const room = axes.ofRoom(subtractResources(allocatable, daemons));
    if (!nodes.some((cheaper) => fits(room, cheaper.room))) nodes.push({ cost: pricePerHour, room });
  }

  if (rows.length > MOST_ROWS) {
    const load = axes.names.map((_, axis) => sumBy(rows, ({ requests, count }) => count * (requests[axis] ?? 0)));
    return leastCostOf(load, nodes);
  }

  const singles = rows.map((row, index) => {
    const node = nodes.find(({ room }) => fits(row.requests, room));
    return node && { cost: node.cost, rows: [index], counts: [1] };
  });
  const covering = new Covering<Column>(
    rows.map(({ count }) => count),
    singles,
  );
  const columns: Column[] = [];
  let bound = 0;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    covering.solve(columns, CLOSE_ENOUGH / 2);
    const { prices } = covering;
    const loads = nodes.map(({ cost, room }) => ({ cost, ...bestLoad(room, rows, prices) }));
    // Scaled down until no node is worth more than it costs, any prices give a true bound.
    const excess = Math.max(...loads.map(({ worth, cost }) => worth / cost));
    bound = Math.max(bound, sumBy(rows.entries(), ([index, { count }]) => count * (prices[index] ?? 0)) / excess);
    if (excess < 1 + CLOSE_ENOUGH) break;
    for (const { cost, counts, worth } of loads) {
      const used = [...counts.keys()].filter((index) => (counts[index] ?? 0) > 1e-9);
      if (worth > cost) columns.push({ cost, rows: used, counts: used.map((index) => counts[index] ?? 0) });
    }
  }
  return bound;
}
