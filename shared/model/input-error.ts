import { distance } from 'fastest-levenshtein';
/** Something a user wrote that Joiner cannot act on. Each part but `where` is a sentence. */
export interface Problem {
  /** The file, if any, then the object and the field: `pools.yaml: NodePool/general: spec.weight`. */
  readonly where: string;
  readonly problem: string;
  /** What Joiner does meanwhile. */
  readonly effect?: string;
  readonly fix: string;
}

export const describeProblem = ({ where, problem, effect, fix }: Problem): string =>
  `${where}: ${[problem, effect, fix].filter(Boolean).join(' ')}`;

/** Shown to the user as it stands, with no stack trace. */
export class InputError extends Error {
  override readonly name = 'InputError';
  readonly problem: Problem;

  constructor(problem: Problem, options?: ErrorOptions) {
    super(describeProblem(problem), options);
    this.problem = problem;
  }
}

/** Why a node class cannot be used, with the reason that its `ValidationSucceeded` condition gives. */
export class ClassProblem extends InputError {
  readonly reason: string;

  constructor(reason: string, problem: Problem, options?: ErrorOptions) {
    super(problem, options);
    this.reason = reason;
  }
}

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
