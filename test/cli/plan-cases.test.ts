import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { runJoiner } from './run-joiner.ts';

const pathOf = (name) => fileURLToPath(new URL(`cases/${name}.yaml`, import.meta.url));
const filesOf = (names) => names.flatMap((name) => ['-f', pathOf(name)]);
const run = (names, ...flags) =>
  runJoiner(['plan', ...filesOf(names), '--now', '2026-09-01T12:00:00Z', '-o', 'json', ...flags]);
const plan = async (...names) => (await run(names)).json();

describe('a plan that does no harm', () => {
  it.each([
    ['a pod that nothing would make again', 'bare-pod', 'NoController'],
    ['a pod that is not safe to evict', 'safe-to-evict-false', 'DoNotDisrupt'],
    ["a StatefulSet's pod that is restarting", 'restarting-statefulset-pod', 'NotEmpty'],
    ['a pod that nothing can be bought for, past its expiry', 'expired-node-with-device-claim', 'LastReadyPod'],
    ['a pod whose only other home has not settled', 'move-onto-unsettled-node', 'NothingCheaper'],
    ['pods whose spread would block the drain', 'spread-deadlocks-drain', 'SpreadBlocksDrain'],
  ])('keeps the node of %s', async (_, name, code) => {
    const { disrupt, kept } = await plan(name);

    expect(disrupt).toEqual([]);
    expect(kept.find(({ node }) => node === 'n1').code).toBe(code);
  });

  it.each(['job-budget-never-allows', 'percent-budget-never-allows'])(
    'buys nothing for pods that can never be evicted: %s',
    async (name) => expect((await plan(name)).launch).toEqual([]),
  );

  it('lets an unready pod go while its PDB has the healthy pods that it asks for', async () => {
    expect((await plan('unready-pod-holds-node')).disrupt).toMatchObject([{ nodes: ['n1'] }]);
  });

  it('launches from a pool with a budget for Unhealthy', async () => {
    expect((await plan('budget-reason-unhealthy')).launch).toMatchObject([{ pods: ['default/web-0'] }]);
  });
});

describe("a plan for other people's clusters", () => {
  it.each([
    [
      'pods keep their data on the second disk of Bottlerocket',
      'bottlerocket-root-volume',
      [{ pods: ['default/build-0'] }],
    ],
    ['a daemon tolerates by Gt', 'daemon-with-gt-toleration', [{ instanceType: 'm5.xlarge' }]],
    ['a static pod takes room', 'static-pod-overhead', [{ instanceType: 'm5.xlarge' }]],
    ['huge pages come out of memory', 'hugepages-overlay', [{ instanceType: 'm6i.2xlarge' }]],
    ['a fraction of a GPU shows as one', 'fractional-gpu', [{ instanceType: 'g6f.large' }]],
    ['a pod that is being shrunk holds its old size', 'pod-level-resize', [{ pods: ['default/api-0'] }]],
    ["a nominated pod's victim is slow to end", 'nominated-behind-slow-victim', [{ pods: ['default/urgent-0'] }]],
    ['a class binds at once', 'efs-immediate-class', [{ pods: ['default/web-0', 'default/web-1'] }]],
    ['a claim binds to a waiting volume', 'efs-static-volume', [{ pods: ['default/web-0', 'default/web-1'] }]],
    ['sixty pods share one claim', 'shared-claim-counted-per-pod', [{ pods: { length: 60 } }]],
    ['one zone has room for the volume', 'storage-capacity', [{ zone: 'us-east-1b' }]],
    ['a volume is in a fourth zone', 'volume-in-a-fourth-zone', [{ zone: 'us-east-1f' }]],
    ['the pool is in another region', 'pool-in-another-region', [{ zone: expect.stringMatching(/^eu-west-1[ab]$/) }]],
    ['user data ends in a separator', 'user-data-trailing-separator', [{ pods: ['default/web-0'] }]],
    ["a key is repeated beside another program's braces", 'duplicate-key-beside-braces', [{ pods: ['default/web-0'] }]],
  ])('buys the right node when %s', async (_, name, launch) => {
    const { unschedulable, launch: bought } = await plan(name);

    expect(unschedulable).toEqual([]);
    expect(bought).toMatchObject(launch);
  });

  it.each([
    ['argo-workflow', /Workflow.*not in this plan/],
    ['overlay-matches-nothing', /NodeOverlay.*selects no instance type/],
    ['overlays-conflict', /NodeOverlay.*both set the price of m5.large/],
    ['user-data-bootstrap-on-al2023', /spec.userData calls the EKS bootstrap script/],
    ['user-data-nodeconfig-on-al2', /spec.userData holds a NodeConfig/],
  ])('warns of %s', async (name, sentence) => {
    expect((await plan(name)).warnings).toEqual([expect.stringMatching(sentence)]);
  });

  it.each([
    ['keda-scaled-object', 20],
    ['spark-application', 51],
  ])('plans the pods of %s', async (name, pods) => {
    expect((await plan(name)).launch.flatMap((each) => each.pods)).toHaveLength(pods);
  });

  it('buys nothing for a pod whose ReadWriteOncePod claim is in use', async () => {
    expect(await plan('single-pod-claim-in-use')).toMatchObject({
      launch: [],
      unschedulable: [{ pod: 'default/db-1', code: 'VolumeNotReady' }],
    });
  });

  it('moves a pod with an ephemeral volume to another zone', async () => {
    expect((await plan('ephemeral-volume-pins-zone')).disrupt).toMatchObject([
      { nodes: ['n1'], replacements: [{ zone: 'us-east-1b' }] },
    ]);
  });

  it('meets a spread over instance types with a few cheap ones', async () => {
    const { launch, unschedulable, pricePerHour } = await plan('spread-over-instance-types');
    const counts = [...Map.groupBy(launch, (each) => each.instanceType).values()].map(
      (alike) => alike.flatMap((each) => each.pods).length,
    );

    expect(unschedulable).toEqual([]);
    expect(counts.sort()).toEqual([13, 13, 14]);
    expect(pricePerHour).toBeLessThan(1);
  });

  it('lets spot replace spot only with the 15 cheapest types', async () => {
    const { disrupt } = (await run(['spot-replacement-too-wide'])).json();

    expect(disrupt).toMatchObject([{ replacements: [{ alternatives: { length: 14 } }] }]);
  });

  it('plays a changed Deployment as its rollout', async () => {
    expect((await plan('what-if-larger-requests', 'what-if-larger-requests.change')).launch).toMatchObject([
      { instanceType: 'm5.xlarge' },
    ]);
  });

  it('gives each Windows pod an address of the first interface', async () => {
    const counts = (await plan('windows-address-limit')).launch.map(({ pods }) => pods.length);

    expect(counts).toHaveLength(4);
    expect(Math.max(...counts)).toBeLessThanOrEqual(9);
  });
});
