import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { synthesizeAll } from './synth.ts';

// The first release's stacks: each resource's logical id, and the properties whose change would replace it. Policies,
// alarms and the dashboard, which hold nothing, are left out. Never edit it to make a test pass.
const released = JSON.parse(readFileSync('test/infra/data/first-release.json', 'utf8'));

describe('an upgrade from the first release', () => {
  it.for(['one', 'fleet'])('moves and replaces no resource of the config "%s"', async (name) => {
    const { config, stacks } = released[name];
    const now = await synthesizeAll(config);
    const listed = now.flatMap(({ list }) => list.map(({ name }) => `/joiner/clusters/${name}`));

    expect(now.map(({ name }) => name).sort()).toEqual(Object.keys(stacks).sort());
    for (const { name, template } of now) {
      // A spoke's cluster gives up its parameter for an entry in the list.
      const kept = Object.entries(stacks[name]).filter(([, { Properties }]) => !listed.includes(Properties.Name));
      expect(template.Resources).toMatchObject(Object.fromEntries(kept));
    }
  });

  it('keeps the most clusters that its hub could hold in that one stack', async () => {
    const clusters = Array.from({ length: 34 }, (_, index) => ({ name: `c${index}` }));

    expect((await synthesizeAll({ clusters })).map(({ name }) => name)).toEqual(['joiner']);
  });
});
