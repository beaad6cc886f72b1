// @module-tag slow
import { afterAll, describe, expect, it } from 'vitest';
import { commandsFor } from '../docs/commands.ts';
import { openShell } from '../docs/shell.ts';

/** By suite: the flags that pick its smallest case, and a row that it then prints. */
const SMALLEST = {
  plan: ["--only '^uniform-500$'", /^uniform-500 +\d+ +0 +19\.\d+/m],
  consolidation: ["--only '^uniform-500$' --no-halving", /^uniform-500 +19\.\d+ +19\.\d+/m],
  day: ['--only defaults --hours 1', /^defaults +\d/m],
  busy: ['', /^standard +\d/m],
  week: ['--only snowflake --hours 1', /^snowflake-hourly +\d|week is left out/m],
  commitments: ['--only instances --hours 2', /^instances +\d|commitments is left out/m],
  markets: ['--only services-300,', /us-west-1 +\d|markets is left out/m],
  latency: ['--only replicas', /^1,000 replicas to their last launch +\d/m],
  'cold-start': ['--only relay', /^relay +\d/m],
  scale: ['--only tenth', /^provision pass +1769 +\d/m],
  relay: ['', /^hand-over +\d/m],
  clusters: ['--only few', /^flooded +\d/m],
  cost: ['--only idle --hours 1', /^TOTAL +\d/m],
};

const shell = openShell();
afterAll(shell.close);

// Whether a figure is within its limit is the benchmark's own business, so the exit code is not looked at.
describe("the manual's benchmarks run to their end", () => {
  it.for(commandsFor('benchmarks'))('$command', async ({ command }) => {
    const [flags, row] = SMALLEST[command.split(' ')[4]];

    const { stdout, stderr } = await shell.start(`${command} ${flags}`, '.').ended;

    expect(stdout, stderr).toMatch(row);
    expect(stdout).toMatch(/\d+ of \d+ figures are within their limits/);
  });
});
