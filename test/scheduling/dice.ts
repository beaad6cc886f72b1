import { seededRandom, shuffled } from '../../shared/model/random.ts';

export function diceOf(seed: number) {
  const random = seededRandom(seed);
  const between = (least: number, most: number) => least + Math.floor(random() * (most - least + 1));
  const chance = (odds: number) => random() < odds;
  return {
    between,
    chance,
    one: <Item>(items: readonly Item[]): Item => items[between(0, items.length - 1)],
    some: <Item>(items: readonly Item[], least = 1, most = items.length - 1) =>
      shuffled(items, random).slice(0, between(least, most)),
    times: <Item>(least: number, most: number, make: (index: number) => Item) =>
      Array.from({ length: between(least, most) }, (_, index) => make(index)),
    maybe: <Item>(odds: number, make: () => Item) => (chance(odds) ? make() : undefined),
  };
}

export type Dice = ReturnType<typeof diceOf>;

/** `JOINER_SEEDS=1-1000` or `JOINER_SEEDS=17` stands in for a test's own range. */
export function seedsOr(range: string): number[] {
  const text = process.env.JOINER_SEEDS || range;
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(text) ?? [];
  const length = Number(last) - Number(first) + 1;
  if (!(length > 0)) throw new Error(`JOINER_SEEDS is "${text}". Give one seed, or a range such as 1-1000.`);
  return Array.from({ length }, (_, index) => Number(first) + index);
}
