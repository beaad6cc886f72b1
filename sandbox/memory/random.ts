/** A seeded source of chance. The same seed gives the same numbers on every machine. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = seed >>> 0;
  }

  /** From 0 up to, but not including, 1. A Weyl sequence through an integer hash. */
  readonly next = (): number => {
    this.#state = (this.#state + 0x9e3779b9) >>> 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };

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
