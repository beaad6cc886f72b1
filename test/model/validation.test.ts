import { expect, it } from 'vitest';
import { CUSTOM_KINDS } from '../../shared/config/manifests/crds.ts';
import { InvalidObject, parseObject } from '../../shared/model/kubernetes/parse.ts';
import { CASES } from './validation-cases.ts';

function problemsOf(object) {
  try {
    parseObject(CUSTOM_KINDS.find(({ kind }) => kind.kind === object.kind).schema, object);
    return [];
  } catch (error) {
    if (error instanceof InvalidObject) return error.problems;
    throw error;
  }
}

it('reads from a file just what the API server would accept', () => {
  const differing = CASES.filter(
    ({ object, accepted, serverOnly }) => (problemsOf(object).length === 0) !== (accepted || !!serverOnly),
  );

  expect(differing.map(({ name }) => name)).toEqual([]);
});

it('names the object, the field and the fix in every refusal', () => {
  const problems = CASES.flatMap(({ object }) => problemsOf(object));

  expect(problems.length).toBeGreaterThan(150);
  for (const { where, problem, fix } of problems) {
    expect(where).toMatch(/^\w+\/(default\/)?case: spec/);
    expect(`${problem} ${fix}`).toMatch(/^\S.*\. [A-Z].*\.$/);
  }
});
