import { groupBy } from '../../model/group-by.ts';
import { minBy, sumBy } from '../../model/ranking.ts';
import type { Blueprint } from '../problem/blueprints.ts';
import { PODS, type Vector } from '../problem/vector.ts';
import type { Lot } from './lots.ts';

/** Lots that are alike enough for the choice of nodes to treat their pods as one kind. */
export interface PodClass {
  readonly lots: readonly Lot[];
  readonly count: number;
  /** The mean. */
  readonly requests: Vector;
  /** The most that one node can take while leaving enough for the others. */
  readonly perNode: number;
  readonly blueprints: readonly Blueprint[];
}

interface Point {
  readonly lot: Lot;
  /** In cores' worth: each resource, and then the nodes that the lot has to be spread over. */
  readonly position: Vector;
}

interface Cell {
  readonly points: readonly Point[];
  /** The axis along which its pods differ most, their mean on it, and their summed squared distance from that. */
  readonly axis: number;
  readonly mean: number;
  readonly error: number;
}

/** What one more node for a lot to spread over is worth, in cores. */
const NODE_WEIGHT = 0.1;
const NO_ERROR = 1e-9;

const nodesNeededBy = ({ need, count }: Lot): number => count / need.perNode;

function cellOf(points: readonly Point[]): Cell {
  const count = sumBy(points, ({ lot }) => lot.count);
  const cells = (points[0]?.position ?? []).map((_, axis) => {
    const mean = sumBy(points, ({ lot, position }) => lot.count * (position[axis] ?? 0)) / count;
    const error = sumBy(points, ({ lot, position }) => lot.count * ((position[axis] ?? 0) - mean) ** 2);
    return { points, axis, mean, error };
  });
  return minBy(cells, ({ error }) => -error) ?? { points, axis: 0, mean: 0, error: 0 };
}

function classOf(lots: readonly Lot[]): PodClass {
  const count = sumBy(lots, (lot) => lot.count);
  const meanOf = (axis: number) => sumBy(lots, (lot) => lot.count * (lot.need.requests[axis] ?? 0)) / count;
  const nodes = lots.reduce((most, lot) => Math.max(most, nodesNeededBy(lot)), 0);
  return {
    lots,
    count,
    requests: lots[0]?.need.requests.map((_, axis) => meanOf(axis)) ?? [],
    perNode: Math.max(1, Math.floor(count / nodes + NO_ERROR)),
    blueprints: lots[0]?.shelf.blueprints ?? [],
  };
}

/** Lots that differ in these are never merged: which rarer resources they use, and whether they must keep apart. */
const natureOf = ({ need }: Lot): string =>
  `${Number.isFinite(need.perNode)} ${need.requests.slice(PODS + 1).map(Math.sign)}`;

/** Starts from as few classes as can be, and halves the most mixed one until there are `most`. */
export function classesOf(lots: readonly Lot[], weights: Vector, most: number): PodClass[] {
  const points = lots.map((lot) => ({
    lot,
    position: [
      ...lot.need.requests.map((amount, axis) => amount * (weights[axis] ?? 0)),
      NODE_WEIGHT * nodesNeededBy(lot),
    ],
  }));
  const cells = [...groupBy(points, ({ lot }) => lot.shelf).values()]
    .flatMap((onShelf) => [...groupBy(onShelf, ({ lot }) => natureOf(lot)).values()])
    .map(cellOf);
  while (cells.length < most) {
    const worst = minBy(cells, ({ error }) => -error);
    if (!worst || worst.error < NO_ERROR) break;
    const halves = groupBy(worst.points, ({ position }) => (position[worst.axis] ?? 0) > worst.mean);
    if (halves.size < 2) break;
    cells.splice(cells.indexOf(worst), 1, ...[...halves.values()].map(cellOf));
  }
  return cells.map((cell) => classOf(cell.points.map(({ lot }) => lot)));
}
