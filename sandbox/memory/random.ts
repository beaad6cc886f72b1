import { seededRandom } from '../../shared/model/random.ts';

/** Draws from a seeded source. The same seed gives the same draws on every machine. */
export class Random {
  /** From 0 up to, but not including, 1. */
  readonly next: () => number;

  constructor(seed: number) {
    this.next = seededRandom(seed);
  }

  /** Both ends are included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  chance(probability: number): boolean {
    return probability > 0 && this.next() < probability;
  }

  pick<Item>(items: readonly Item[]): Item {
    const item = items[this.between(0, items.length - 1)];
    if (item === undefined) throw new Error('There is nothing to pick from.');
    return item;
  }

  id(length: number, alphabet = 'bcdfghjklmnpqrstvwxz2456789'): string {
    let id = '';
    while (id.length < length) id += alphabet[Math.floor(this.next() * alphabet.length)];
    return id;
  }

  uuid(): string {
    return [8, 4, 4, 4, 12].map((length) => this.id(length, '0123456789abcdef')).join('-');
  }

  /** A separate stream, so that one part of the world drawing more often does not change another's luck. */
  fork(): Random {
    return new Random(this.next() * 2 ** 32);
  }
}
