import { minBy, sumBy } from '../../../model/ranking.ts';
import { PODS, type Vector } from '../../snapshot/vector.ts';
import { SOLVER } from '../../tuning.ts';
import type { NodeOption } from '../node-options.ts';
import type { Allocation } from './allocations.ts';

/** Allocations that are alike enough for the choice of nodes to treat their pods as one kind. */
export interface PodClass {
  readonly allocations: readonly Allocation[];
  readonly count: number;
  /** The mean. */
  readonly requests: Vector;
  /** The most that one node can take while leaving enough for the others. */
  readonly perNode: number;
  readonly options: readonly NodeOption[];
}

interface Point {
  readonly allocation: Allocation;
  /** In cores' worth: each resource, and then the nodes that the allocation has to be spread over. */
  readonly position: Vector;
}

interface Cell {
  readonly points: readonly Point[];
  /** The axis along which its pods differ most, their mean on it, and their summed squared distance from that. */
  readonly axis: number;
  readonly mean: number;
  readonly error: number;
}

const NO_ERROR = 1e-9;

const nodesNeededBy = ({ demand, count }: Allocation): number => count / demand.perNode;

function cellOf(points: readonly Point[]): Cell {
  const count = sumBy(points, ({ allocation }) => allocation.count);
  const cells = (points[0]?.position ?? []).map((_, axis) => {
    const mean = sumBy(points, ({ allocation, position }) => allocation.count * (position[axis] ?? 0)) / count;
    const error = sumBy(points, ({ allocation, position }) => allocation.count * ((position[axis] ?? 0) - mean) ** 2);
    return { points, axis, mean, error };
  });
  return minBy(cells, ({ error }) => -error) ?? { points, axis: 0, mean: 0, error: 0 };
}

function classOf(allocations: readonly Allocation[]): PodClass {
  const count = sumBy(allocations, (allocation) => allocation.count);
  const meanOf = (axis: number) =>
    sumBy(allocations, (allocation) => allocation.count * (allocation.demand.requests[axis] ?? 0)) / count;
  const nodes = allocations.reduce((most, allocation) => Math.max(most, nodesNeededBy(allocation)), 0);
  const requests = allocations[0]?.demand.requests.map((_, axis) => meanOf(axis)) ?? [];
  const perNode = Math.max(1, Math.floor(count / nodes + NO_ERROR));
  return { allocations, count, requests, perNode, options: allocations[0]?.optionGroup.options ?? [] };
}

/** Allocations that differ in these are never merged: which rarer resources they use, and whether they must keep apart. */
const natureOf = ({ demand }: Allocation): string =>
  `${Number.isFinite(demand.perNode)} ${demand.requests.slice(PODS + 1).map(Math.sign)}`;

/** Starts from as few classes as can be, and halves the most mixed one until there are `most`. */
export function classesOf(allocations: readonly Allocation[], weights: Vector, most: number): PodClass[] {
  const points = allocations.map((allocation) => ({
    allocation,
    position: [
      ...allocation.demand.requests.map((amount, axis) => amount * (weights[axis] ?? 0)),
      SOLVER.coresPerSpreadNode * nodesNeededBy(allocation),
    ],
  }));
  const cells = [...Map.groupBy(points, ({ allocation }) => allocation.optionGroup).values()]
    .flatMap((inGroup) => [...Map.groupBy(inGroup, ({ allocation }) => natureOf(allocation)).values()])
    .map(cellOf);
  while (cells.length < most) {
    const worst = minBy(cells, ({ error }) => -error);
    if (!worst || worst.error < NO_ERROR) break;
    const halves = Map.groupBy(worst.points, ({ position }) => (position[worst.axis] ?? 0) > worst.mean);
    if (halves.size < 2) break;
    cells.splice(cells.indexOf(worst), 1, ...[...halves.values()].map(cellOf));
  }
  return cells.map((cell) => classOf(cell.points.map(({ allocation }) => allocation)));
}
