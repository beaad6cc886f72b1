import { expect, it } from 'vitest';
import { deployment, ec2NodeClass, node, nodePool, pdb } from '../builders/index.ts';
import { runJoiner } from './run-joiner.ts';

/** Of an on-demand m6i.large, and of a GiB of gp3. */
const [HOURLY, GIB_A_MONTH] = [0.096, 0.08];
const NIGHTS = { 'joiner.sh/sleep': '{ schedule: "0 19 * * *", until: "0 7 * * *" }' };

const pool = (annotations = {}, name = 'general', options = {}) =>
  nodePool(name, { instanceTypes: ['m6i.large'], annotations, ...options });
const web = deployment('web', { replicas: 3, cpu: 1.5 });

async function plan(objects, ...flags) {
  const classes = objects.some(({ kind }) => kind === 'EC2NodeClass') ? [] : [ec2NodeClass()];
  const args = ['plan', '-f', '-', '-o', 'json', '--now', '2026-07-20T12:00:00Z', ...flags];
  return (await runJoiner(args, { stdin: [...classes, ...objects] })).json();
}

it('gives the monthly saving of a sleep, less the ten minutes in which it wakes', async () => {
  const hours = (730 * (12 - 1 / 6)) / 24;
  const expected = {
    nodePools: ['general'],
    hoursAMonth: 360,
    savingPerMonth: expect.closeTo(3 * HOURLY * hours, 1),
    awake: [],
  };
  expect((await plan([pool(NIGHTS), web])).capacity.sleep).toEqual([expected]);
  const setting = `sleep=[${NIGHTS['joiner.sh/sleep']}]`;
  expect((await plan([pool(), web], '--set', setting, '--now', '2026-07-20T23:00:00Z')).capacity.sleep).toEqual([
    expected,
  ]);
});

it('counts no saving for pods that move to another pool, or that a PDB keeps', async () => {
  const [moved] = (await plan([pool(NIGHTS, 'general', { weight: 1 }), pool({}, 'other'), web])).capacity.sleep;
  const [kept] = (await plan([pool(NIGHTS), web, pdb('web')])).capacity.sleep;
  expect([moved.savingPerMonth, kept.savingPerMonth]).toEqual([0, 0]);
  expect(kept.awake.map(({ code }) => code)).toEqual(Array(3).fill('BudgetKeepsAwake'));
});

it('gives the monthly cost of standby, or why there can be none', async () => {
  const standby = { 'joiner.sh/standby': '3' };
  expect((await plan([pool(standby)])).capacity.standby).toEqual([
    { nodePool: 'general', nodes: 3, instanceType: 'm6i.large', costPerMonth: expect.closeTo(3 * 20 * GIB_A_MONTH) },
  ]);
  expect((await plan([pool(standby, 'general', { capacityTypes: ['spot'] })])).warnings).toEqual([
    expect.stringMatching(/no on-demand/),
  ]);
});

it("counts a sized disk's price", async () => {
  const sized = ec2NodeClass('default', {
    annotations: { 'joiner.sh/disk': '{ perCpu: 25Gi, fitPods: true, max: 1Ti }' },
  });
  const scratch = deployment('scratch', { requests: { 'ephemeral-storage': '85Gi' } });
  expect((await plan([sized, pool(), scratch])).pricePerHour).toBeCloseTo(HOURLY + ((50 + 100) * GIB_A_MONTH) / 730, 5);
});

it.each([
  ['maxNodes=3', 2],
  ['maxMemory=22Gi', 2],
  ['maxPricePerHour=0.2', 1],
])('counts a node that something else runs against %s', async (ceiling, launches) => {
  const other = node('other', { instanceType: 'm6i.large', cordoned: true });
  const { launch, unschedulable } = await plan([pool(), web, other], '--set', ceiling);
  expect([launch.length, unschedulable[0].code]).toEqual([launches, 'CeilingReached']);
});

it('stops at a ceiling on GPUs, and still buys for other pods', async () => {
  const train = deployment('train', { replicas: 3, requests: { 'nvidia.com/gpu': 1 } });
  const { launch, unschedulable } = await plan(
    [pool(), pool({}, 'gpu', { instanceTypes: ['g5.xlarge'] }), train, deployment('web', { replicas: 9, cpu: 1.5 })],
    '--set',
    'maxGpus=2',
  );
  expect(launch.filter(({ nodePool }) => nodePool === 'gpu')).toHaveLength(2);
  expect(unschedulable.map(({ reason }) => reason)).toEqual([
    'The cluster has used or planned 2 of its maxGpus of 2, and this needs 1 more.',
  ]);
});
