import { existsSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { deployment, ec2NodeClass, nodePool } from '../builders/index.ts';
import { runJoiner } from './run-joiner.ts';

const RESERVED = 'examples/commitments/reserved-instances.json';
const TRACE = '../shared/data/traces/snowflake-hourly.csv.gz';
const shop = (replicas) => [
  ec2NodeClass(),
  nodePool('general', { capacityTypes: ['spot', 'on-demand'] }),
  deployment('web', { replicas, cpu: 1.5, onePer: 'kubernetes.io/hostname' }),
];

it('plans onto commitments as far as they go, and gives the list price, what is paid and what is unused', async () => {
  const plan = async (replicas, ...more) =>
    runJoiner(['plan', '-f', '-', '--commitments', RESERVED, ...more], { stdin: shop(replicas) });
  const { launch, commitments } = (await plan(6, '-o', 'json')).json();
  expect(launch.filter(({ capacityType }) => capacityType === 'on-demand')).toMatchObject(
    Array(4).fill({ instanceType: 'm6i.large', pricePerHour: 0.096 }),
  );
  expect(commitments.listPerHour - commitments.paidPerHour).toBeCloseTo(4 * 0.096 - 2 * 0.127, 6);
  expect((await plan(1, '-o', 'json')).json().commitments).toEqual({
    listPerHour: 0.096,
    paidPerHour: 0.254,
    unusedPerHour: 0.1905,
  });
  expect((await plan(1)).stdout).toMatch(/With these launches +\$0\.0960 +\$0\.2540 +\$0\.1905/);
  expect((await plan(1, '-o', 'html')).stdout).toContain('Committed but unused');
});

it.each([
  ['{"Reservations": []}', 1, /standard input: This is not what the AWS CLI prints/],
  [
    '{"savingsPlans": [{"savingsPlanId": "a", "savingsPlanType": "Compute", "state": "active", "commitment": "1"}]}',
    0,
    /Savings Plan a: No rates/,
  ],
])('says what is wrong with %s', async (stdin, code, message) => {
  const result = await runJoiner(['plan', '-f', 'examples/quickstart.yaml', '--commitments', '-'], { stdin });
  expect([result.code, result.stderr]).toEqual([code, expect.stringMatching(message)]);
});

it('never shows an overlay as money', async () => {
  const overlay = {
    apiVersion: 'karpenter.sh/v1alpha1',
    kind: 'NodeOverlay',
    metadata: { name: 'ours' },
    spec: {
      requirements: [
        { key: 'node.kubernetes.io/instance-type', operator: 'In', values: ['m6i.large'] },
        { key: 'karpenter.sh/capacity-type', operator: 'In', values: ['on-demand'] },
      ],
      priceAdjustment: '-95%',
    },
  };
  const { json } = await runJoiner(['plan', '-f', '-', '-o', 'json'], { stdin: [...shop(1), overlay] });
  expect(json()).toMatchObject({ launch: [{ instanceType: 'm6i.large' }], pricePerHour: 0.096 });
});

async function expectBruteForce(text: string) {
  const byHour = new Map();
  for (const row of text.trim().split('\n').slice(1)) {
    const cells = row.split(',');
    byHour.set(cells[0], (byHour.get(cells[0]) ?? 0) + Number(cells.at(-1)));
  }
  const advice = (await runJoiner(['advise', '-f', '-', '--discount', '28%', '-o', 'json'], { stdin: text })).json();
  const demand = [...byHour.values()];
  const savingOf = (cover) =>
    demand.reduce((sum, amount) => sum + Math.min(cover, amount), 0) - cover * 0.72 * advice.hours;
  const best = Math.max(...[...new Set(demand)].map(savingOf));
  expect([savingOf(advice.cover) / best, advice.saving / best]).toEqual([expect.closeTo(1, 9), expect.closeTo(1, 9)]);
}

it('advises what a brute-force search finds', () =>
  expectBruteForce(readFileSync('examples/commitments/demand.csv', 'utf8')));
it.runIf(existsSync(TRACE))('does so on three years of real demand', () =>
  expectBruteForce(gunzipSync(readFileSync(TRACE)).toString()),
);

it('names the row of a demand file that it cannot read', async () => {
  const { code, stderr } = await runJoiner(['advise', '-f', '-', '--discount', '0.3'], {
    stdin: 'hour,dollars\n2026-01-01T00:00:00Z,$5\n',
  });
  expect([code, stderr]).toEqual([1, expect.stringContaining('row 2, dollars: "$5" is not an amount')]);
});
