/** The first item with the lowest score. An item that scores Infinity is never chosen. */
export function minBy<Item>(items: Iterable<Item>, scoreOf: (item: Item) => number): Item | undefined {
  let best: Item | undefined;
  let lowest = Infinity;
  for (const item of items) {
    const score = scoreOf(item);
    if (score < lowest) {
      best = item;
      lowest = score;
    }
  }
  return best;
}

/** Every item that has the lowest score. */
export function allMinBy<Item>(items: readonly Item[], scoreOf: (item: Item) => number): Item[] {
  const best = minBy(items, scoreOf);
  const lowest = best === undefined ? Number.NaN : scoreOf(best);
  return items.filter((item) => scoreOf(item) === lowest);
}

export function sumBy<Item>(items: Iterable<Item>, amountOf: (item: Item) => number): number {
  let total = 0;
  for (const item of items) total += amountOf(item);
  return total;
}

/** The lower of the middle two where there is an even number. */
export const median = (values: readonly number[]): number | undefined =>
  values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) / 2)];
