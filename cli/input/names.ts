import type { Problem } from '../../shared/model/input-error.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { describeObject, InvalidObject } from '../../shared/model/kubernetes/parse.ts';

const LABEL_NAME = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;

/** These names become label values, or parts of one. */
const LONGEST: Readonly<Record<string, number>> = { Namespace: 63, Job: 63, StatefulSet: 63, CronJob: 52 };
const LONGEST_NAME = 253;

function faultIn(name: string, kind: string): Omit<Problem, 'where'> | undefined {
  const longest = LONGEST[kind] ?? LONGEST_NAME;
  if (name.length > longest)
    return {
      problem: `It has ${name.length} characters, and an API server would refuse it.`,
      fix: `Use at most ${longest}.`,
    };
  const [parts, marks] = kind === 'Namespace' ? [[name], ' and "-"'] : [name.split('.'), ', "-" and "."'];
  // A CSI driver's name alone may hold capitals.
  if (parts.every((part) => LABEL_NAME.test(kind === 'CSIDriver' ? part.toLowerCase() : part))) return undefined;
  return {
    problem: 'An API server would refuse it.',
    fix: `Use lower-case letters, digits${marks}, with a letter or digit at each end.`,
  };
}

/** Throws for a name or a namespace that Kubernetes would refuse. One that is not text is left to the object's schema. */
export function checkNames(object: KubeObject): void {
  for (const [field, kind] of [
    ['name', object.kind ?? ''],
    ['namespace', 'Namespace'],
  ] as const) {
    const name = object.metadata[field];
    const fault = typeof name === 'string' ? faultIn(name, kind) : undefined;
    if (fault) throw new InvalidObject([{ where: `${describeObject(object)}: metadata.${field}`, ...fault }]);
  }
}
