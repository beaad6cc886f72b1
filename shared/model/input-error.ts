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
