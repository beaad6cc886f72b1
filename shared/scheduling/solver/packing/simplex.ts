/** Something that can be bought in any amount, and that covers some of each row. */
export interface Column {
  readonly cost: number;
  /** The rows that it covers, and by how much. */
  readonly rows: readonly number[];
  readonly counts: readonly number[];
}

const TOLERANCE = 1e-9;

export function worthOf({ rows, counts }: Column, prices: ArrayLike<number>): number {
  let worth = 0;
  for (let at = 0; at < rows.length; at++) worth += (counts[at] ?? 0) * (prices[rows[at] ?? 0] ?? 0);
  return worth;
}

/**
 * The cheapest fractional way to cover a demand, by the revised simplex method.
 * Columns can be offered between solves, which is all that column generation needs, and the rows are few.
 */
export class Covering<Each extends Column> {
  /** What one more unit of each row would add to the cost. */
  readonly prices: Float64Array;
  readonly #size: number;
  /** Undefined stands for a row's surplus. */
  readonly #basis: (Each | undefined)[];
  readonly #amounts: Float64Array;
  /** The inverse of the basis, row by row. */
  readonly #inverse: Float64Array;
  readonly #direction: Float64Array;

  /** `singles[row]` covers that row and no other. */
  constructor(demand: readonly number[], singles: readonly (Each | undefined)[]) {
    const size = demand.length;
    this.#size = size;
    this.#basis = [...singles];
    this.#amounts = new Float64Array(size);
    this.#inverse = new Float64Array(size * size);
    this.#direction = new Float64Array(size);
    this.prices = new Float64Array(size);
    singles.forEach((single, row) => {
      const count = single?.counts[0] ?? -1;
      this.#inverse[row * size + row] = 1 / count;
      this.#amounts[row] = single ? (demand[row] ?? 0) / count : 0;
      this.prices[row] = single ? single.cost / count : 0;
    });
  }

  get solution(): { column: Each; amount: number }[] {
    return this.#basis.flatMap((column, at) => {
      const amount = this.#amounts[at] ?? 0;
      return column && amount > TOLERANCE ? [{ column, amount }] : [];
    });
  }

  /** Pivots until no column is worth `margin` more than it costs. Gives the number of pivots. */
  solve(columns: readonly Each[], margin: number): number {
    // Degenerate pivots could cycle for ever, and any basis is a valid answer.
    const most = 10 * this.#size;
    for (let pivots = 0; pivots < most; pivots++) {
      const overcovered = this.prices.findIndex((price) => price < -TOLERANCE);
      const entering = overcovered < 0 ? this.#bestOf(columns, margin) : undefined;
      if (overcovered < 0 && !entering) return pivots;
      if (!this.#pivot(entering ?? { cost: 0, rows: [overcovered], counts: [-1] }, entering)) return pivots;
    }
    return most;
  }

  #bestOf(columns: readonly Each[], margin: number): Each | undefined {
    let best: Each | undefined;
    let highest = 1 + margin;
    for (const column of columns) {
      const ratio = worthOf(column, this.prices) / (column.cost + TOLERANCE);
      if (ratio > highest) {
        best = column;
        highest = ratio;
      }
    }
    return best;
  }

  /** Fills in the direction, and gives the place in the basis that runs out first along it. */
  #leavingFor({ rows, counts }: Column): number {
    let leaving = -1;
    let shortest = Infinity;
    for (let at = 0; at < this.#size; at++) {
      let rate = 0;
      for (let entry = 0; entry < rows.length; entry++) {
        rate += (this.#inverse[at * this.#size + (rows[entry] ?? 0)] ?? 0) * (counts[entry] ?? 0);
      }
      this.#direction[at] = rate;
      if (rate > 1e-7 && (this.#amounts[at] ?? 0) / rate < shortest) {
        leaving = at;
        shortest = (this.#amounts[at] ?? 0) / rate;
      }
    }
    return leaving;
  }

  #pivot(column: Column, entering: Each | undefined): boolean {
    const leaving = this.#leavingFor(column);
    if (leaving < 0) return false;
    const size = this.#size;
    const inverse = this.#inverse;
    const rate = this.#direction[leaving] ?? 1;
    const amount = (this.#amounts[leaving] ?? 0) / rate;
    const gain = column.cost - worthOf(column, this.prices);
    const pivotRow = leaving * size;
    for (let row = 0; row < size; row++) {
      const entry = (inverse[pivotRow + row] ?? 0) / rate;
      inverse[pivotRow + row] = entry;
      this.prices[row] = (this.prices[row] ?? 0) + gain * entry;
    }
    for (let at = 0; at < size; at++) {
      const factor = this.#direction[at] ?? 0;
      if (at === leaving || factor === 0) continue;
      this.#amounts[at] = Math.max(0, (this.#amounts[at] ?? 0) - factor * amount);
      for (let row = 0; row < size; row++) {
        inverse[at * size + row] = (inverse[at * size + row] ?? 0) - factor * (inverse[pivotRow + row] ?? 0);
      }
    }
    this.#amounts[leaving] = amount;
    this.#basis[leaving] = entering;
    return true;
  }
}
