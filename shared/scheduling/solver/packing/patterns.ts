import { memo } from '../../../model/memo.ts';
import { fits, type Vector } from '../../snapshot/vector.ts';
import type { NodeOption } from '../node-options.ts';
import type { PodClass } from './classes.ts';
import type { Column } from './simplex.ts';
import type { Steps } from './steps.ts';

/** One way to fill one option. Its rows are indexes of classes. */
export interface Pattern extends Column {
  readonly option: NodeOption;
}

function timesItFits(requests: Vector, room: ArrayLike<number>): number {
  let times = Infinity;
  for (let axis = 0; axis < requests.length; axis++) {
    const amount = requests[axis] ?? 0;
    if (amount > 0) times = Math.min(times, (room[axis] ?? 0) / amount);
  }
  return Math.floor(times);
}

/** Fills options with the pods that are left. */
export class PatternFiller {
  /** By row. */
  readonly left: number[];
  readonly options: readonly NodeOption[];
  readonly #classes: readonly PodClass[];
  readonly #rowsOf = new Map<NodeOption, number[]>();
  readonly #steps: Steps;
  readonly #axes: number;
  /** Each class's requests, one after another. */
  readonly #requests: Float64Array;
  readonly #free: Float64Array;
  readonly #taken: Int32Array;
  readonly #open: Int32Array;

  constructor(classes: readonly PodClass[], steps: Steps) {
    classes.forEach(({ options, requests }, row) => {
      for (const option of options) if (fits(requests, option.room)) memo(this.#rowsOf, option, () => []).push(row);
    });
    this.left = classes.map(({ count }) => count);
    this.options = [...this.#rowsOf.keys()];
    this.#classes = classes;
    this.#steps = steps;
    this.#axes = classes[0]?.requests.length ?? 0;
    this.#requests = Float64Array.from(classes.flatMap(({ requests }) => requests));
    this.#free = new Float64Array(this.#axes);
    this.#taken = new Int32Array(classes.length);
    this.#open = new Int32Array(classes.length);
  }

  #mostOf(row: number): number {
    return Math.min(this.left[row] ?? 0, this.#classes[row]?.perNode ?? 0);
  }

  /** For each row, the cheapest way to host its pods by themselves. */
  singles(options: readonly NodeOption[]): (Pattern | undefined)[] {
    const best: (Pattern | undefined)[] = this.left.map(() => undefined);
    for (const option of options) {
      for (const row of this.#rowsOf.get(option) ?? []) {
        const count = Math.min(this.#mostOf(row), timesItFits(this.#classes[row]?.requests ?? [], option.room));
        const rival = best[row];
        if (count > 0 && (!rival || option.cost / count < rival.cost / (rival.counts[0] ?? 1))) {
          best[row] = { option, cost: option.cost, rows: [row], counts: [count] };
        }
      }
    }
    return best;
  }

  /** No pattern of the option is worth more than all the pods that it could take. */
  mostWorthOf(option: NodeOption, prices: ArrayLike<number>): number {
    let worth = 0;
    for (const row of this.#rowsOf.get(option) ?? []) worth += Math.max(0, prices[row] ?? 0) * this.#mostOf(row);
    return worth;
  }

  /** The pattern with no more of any class than is left. */
  clipped(pattern: Pattern): Pattern {
    const { option, cost, rows, counts } = pattern;
    if (rows.every((row, at) => (counts[at] ?? 0) <= (this.left[row] ?? 0))) return pattern;
    return { option, cost, rows, counts: rows.map((row, at) => Math.min(counts[at] ?? 0, this.left[row] ?? 0)) };
  }

  /**
   * A knapsack, solved greedily: keep adding whatever is worth most for the share of the remaining room that it takes.
   * As one resource runs short, pods that need little of it come to the front, so the node fills evenly.
   */
  fill(option: NodeOption, prices: ArrayLike<number>, start?: Pattern): Pattern {
    const usable = this.#rowsOf.get(option) ?? [];
    this.#free.set(option.room);
    this.#taken.fill(0);
    start?.rows.forEach((row, at) => void this.#take(row, start.counts[at] ?? 0));
    let open = 0;
    for (const row of usable) if ((prices[row] ?? 0) > 0 && this.#spare(row) > 0) this.#open[open++] = row;
    while (open > 0) {
      this.#steps.left -= open;
      let best = -1;
      let highest = 0;
      let kept = 0;
      for (let at = 0; at < open; at++) {
        const row = this.#open[at] ?? 0;
        const bulk = this.#bulkOf(row);
        if (bulk === Infinity || this.#spare(row) === 0) continue;
        this.#open[kept++] = row;
        const worth = (prices[row] ?? 0) / bulk;
        if (worth > highest) {
          best = row;
          highest = worth;
        }
      }
      open = kept;
      if (best < 0) break;
      const third = Math.ceil(timesItFits(this.#classes[best]?.requests ?? [], this.#free) / 3);
      this.#take(best, Math.max(1, Math.min(third, this.#spare(best))));
    }
    const rows = usable.filter((row) => (this.#taken[row] ?? 0) > 0);
    return { option, cost: option.cost, rows, counts: rows.map((row) => this.#taken[row] ?? 0) };
  }

  #spare(row: number): number {
    return this.#mostOf(row) - (this.#taken[row] ?? 0);
  }

  #bulkOf(row: number): number {
    let bulk = 0;
    for (let axis = 0; axis < this.#axes; axis++) {
      const amount = this.#requests[row * this.#axes + axis] ?? 0;
      const free = this.#free[axis] ?? 0;
      if (amount > free) return Infinity;
      if (amount > 0) bulk += (amount / free) ** 2;
    }
    return Math.sqrt(bulk);
  }

  #take(row: number, count: number): void {
    this.#taken[row] = (this.#taken[row] ?? 0) + count;
    for (let axis = 0; axis < this.#axes; axis++) {
      this.#free[axis] = Math.max(0, (this.#free[axis] ?? 0) - count * (this.#requests[row * this.#axes + axis] ?? 0));
    }
  }
}
