import { describe, expect, it } from 'vitest';
import { listCut } from '../../shared/cluster/pages.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { reparse } from '../../shared/runtime/reparse.ts';

const identity = { apiVersion: 'karpenter.sh/v1', kind: 'NodeClaim' };
const claim = (name: string, annotations = {}) => ({ ...identity, metadata: { name, annotations }, spec: {} });
const reordered = (name: string) => ({ spec: {}, metadata: { name }, ...identity });

describe('a list that is cut between its objects', () => {
  it.each([
    ['none', [[]]],
    ['one', [[claim('a')]]],
    ['several pages', [['a', 'b', 'c', 'd'].map((name) => claim(name)), [claim('e'), claim('f')]]],
    [
      'an annotation that quotes a list',
      [[claim('a'), claim('b', { note: JSON.stringify([0, claim('x')]) }), claim('c')]],
    ],
    ['keys in another order', [[claim('a'), claim('b'), reordered('c'), claim('d'), reordered('e')]]],
  ])('gives every object, with %s', async (_, pages) => {
    async function exchange({ path }) {
      const index = Number(/continue=(\d+)/.exec(path)?.[1] ?? 0);
      const metadata = { resourceVersion: '1', continue: index + 1 < pages.length ? `${index + 1}` : '' };
      return { status: 200, body: JSON.stringify({ items: pages[index], metadata }) };
    }
    const { pieces, objectsIn } = await listCut(exchange, KIND.nodeClaim, {});
    expect(pieces.flatMap(objectsIn)).toEqual(pages.flat());
  });
});

it('parses only the texts that were not there last time', () => {
  const parsed = [];
  const parse = (text: string) => `${text}${parsed.push(text)}`;
  reparse('letters', ['a', 'b'], parse);
  expect(reparse('letters', ['c', 'b'], parse)).toEqual(['c3', 'b2']);
  expect(reparse('letters', ['a'], parse)).toEqual(['a4']);
});
