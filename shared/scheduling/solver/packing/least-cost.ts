import { sumBy } from '../../../model/ranking.ts';
import type { Vector } from '../../snapshot/vector.ts';
import type { NodeOption } from '../node-options.ts';
import { type Column, Covering } from './simplex.ts';

/** What a load would cost if pods and nodes could be cut, and pods had no rules. No plan costs less. */
export function leastCostOf(load: Vector, options: readonly Pick<NodeOption, 'cost' | 'room'>[]): number {
  const rows = [...load.keys()];
  // As shares of the load, since bytes and pods are too far apart for the simplex method's tolerances.
  const columns = options.map(({ cost, room }) => ({
    cost,
    rows,
    counts: rows.map((axis) => (room[axis] ?? 0) / (load[axis] || 1)),
  }));
  const singles = rows.map((axis) => ({
    cost: columns.reduce((least, { cost, counts }) => Math.min(least, cost / (counts[axis] ?? 0)), Infinity),
    rows: [axis],
    counts: [1],
  }));
  const covering = new Covering<Column>(load.map(Math.sign), singles);
  covering.solve(columns, 1e-6);
  return sumBy(covering.solution, ({ column, amount }) => column.cost * amount);
}
