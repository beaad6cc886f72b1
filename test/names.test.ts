import { globSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';

it('gives each exported type name one meaning', () => {
  const declared = globSync('{cli,events,functions,infra,shared}/**/*.ts').flatMap((path) =>
    Array.from(readFileSync(path, 'utf8').matchAll(/^export (?:interface|type|class) (\w+)/gm), ([, name]) => ({
      name,
      path,
    })),
  );
  expect(declared.length).toBeGreaterThan(100);
  expect([...Map.groupBy(declared, ({ name }) => name).values()].filter(({ length }) => length > 1)).toEqual([]);
});
