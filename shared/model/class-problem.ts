import { InputError, type Problem } from './input-error.ts';

/** Why a node class cannot be used, with the reason that its `ValidationSucceeded` condition gives. */
export class ClassProblem extends InputError {
  readonly reason: string;

  constructor(reason: string, problem: Problem, options?: ErrorOptions) {
    super(problem, options);
    this.reason = reason;
  }
}
