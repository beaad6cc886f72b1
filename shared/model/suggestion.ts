import { distance } from 'fastest-levenshtein';

/** The known word that `typed` is most likely a slip for. */
export function nearest(typed: string, known: Iterable<string>): string | undefined {
  let best: string | undefined;
  let bestDistance = Math.min(4, Math.max(2, Math.ceil(typed.length / 4) + 1));
  for (const word of known) {
    const apart = word === typed ? bestDistance : distance(typed.normalize('NFKC').toLowerCase(), word.toLowerCase());
    if (apart < bestDistance) [best, bestDistance] = [word, apart];
  }
  return best;
}

/** A sentence to append, with its leading space, or nothing. */
export function didYouMean(typed: string, known: Iterable<string>): string {
  const word = nearest(typed, known);
  return word === undefined ? '' : ` Did you mean "${word}"?`;
}
