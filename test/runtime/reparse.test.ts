import { expect, it } from 'vitest';
import { reparse } from '../../shared/state/reparse.ts';

it('parses only the texts that were not there last time', () => {
  const parsed = [];
  const parse = (text: string) => `${text}${parsed.push(text)}`;
  reparse('letters', ['a', 'b'], parse);
  expect(reparse('letters', ['c', 'b'], parse)).toEqual(['c3', 'b2']);
  expect(reparse('letters', ['a'], parse)).toEqual(['a4']);
});
