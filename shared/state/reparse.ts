import { LRUCache } from 'lru-cache';

/** In characters. It holds a cluster of 5,000 nodes, or some hundreds of small ones. */
const MAX_KEPT = 100e6;
/** Texts keep their order, so each is looked for just after the last that was found. Hashing them would take longer. */
const LOOK_AHEAD = 500;

interface Parsed<Value> {
  readonly texts: readonly string[];
  readonly values: readonly Value[];
}

/** A value is used again only for the very text that it was parsed from, so none can be stale. */
const kept = new LRUCache<string, Parsed<unknown>>({ maxSize: MAX_KEPT });

/**
 * Parses each text, but for those that the last call with this key had too. From one pass to the next nearly all of a
 * cluster is unchanged, and parsing it again would be most of a large pass. A key must always come with the same `parse`.
 */
export function reparse<Value>(
  key: string,
  texts: readonly string[],
  parse: (text: string) => Value,
): readonly Value[] {
  const before = (kept.get(key) ?? { texts: [], values: [] }) as Parsed<Value>;
  let next = 0;
  const values = texts.map((text) => {
    const end = Math.min(before.texts.length, next + LOOK_AHEAD);
    for (let at = next; at < end; at++) {
      if (before.texts[at] !== text) continue;
      next = at + 1;
      return before.values[at] as Value;
    }
    return parse(text);
  });
  kept.set(key, { texts, values }, { size: texts.reduce((size, { length }) => size + length, 1) });
  return values;
}
