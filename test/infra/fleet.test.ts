import { App } from 'aws-cdk-lib';
import { describe, expect, it } from 'vitest';
import { addJoinerStacks } from '../../infra/stacks.ts';
import { clusterConfig } from '../../shared/deployment/cluster-config.ts';
import { overQuota } from './quotas.ts';
import { flatten, synthesize, synthesizeAll } from './synth.ts';

const hub = { account: '111111111000', region: 'us-east-1' };
const accountOf = (index: number) => String(Number(hub.account) + index);
const many = (count: number, cluster: (index: number) => object) =>
  Array.from({ length: count }, (_, index) => ({ name: `cluster-${index}-`.padEnd(40, 'x'), ...cluster(index) }));

const named = (stacks, name: string) => stacks.find((each) => each.name === name);
const ofType = ({ template }, type: string) =>
  Object.values(flatten(template.Resources)).flatMap(({ Type, Properties }) => (Type === type ? Properties : []));
/** The list is named by its content. */
const withoutDigests = ({ template }) => JSON.stringify(template).replaceAll(/[0-9a-f]{64}/g, '');

describe('a large fleet', () => {
  it('of 1,000 clusters, 100 to an account and region, is within every quota', { tags: 'slow' }, async () => {
    const clusters = many(1000, (index) => ({ account: accountOf(Math.floor(index / 100)) }));
    const stacks = await synthesizeAll({ ...hub, clusters });

    expect(overQuota(stacks)).toEqual([]);
    expect(stacks).toHaveLength(1010);
    expect(named(stacks, 'joiner').list.map((each) => clusterConfig.parse(each).name)).toEqual(
      clusters.map(({ name }) => name),
    );
  });

  it("is within every quota where the hub's and a spoke's stacks are fullest, and one cluster beyond", {
    tags: 'slow',
  }, async () => {
    const sizes = [34, 44, 45];
    const clusters = sizes.flatMap((size, site) =>
      many(size, (index) => ({ name: `c-${site}-${index}`, account: accountOf(site) })),
    );
    const stacks = await synthesizeAll({ ...hub, clusters });

    expect(overQuota(stacks)).toEqual([]);
    expect(stacks).toHaveLength(3 + 45);
    expect(overQuota([{ ...stacks[0], bytes: 2e6 }])).toEqual([expect.stringContaining('bytes in a template')]);
  });

  it('has the same hub whatever clusters are added', async () => {
    const kinds = [
      {},
      { account: accountOf(1) },
      { region: 'eu-west-1', windows: true },
      { privateEndpoint: { securityGroupId: 'sg-1' } },
    ];
    const fleet = (count: number) => ({
      ...hub,
      ownStack: true,
      organization: 'o-a1b2c3d4e5',
      relayMemoryMb: 512,
      network: { vpcId: 'vpc-1', subnetIds: ['subnet-1'] },
      clusters: [
        ...many(4 * count, (index) => kinds[index % 4]),
        ...many(count, (index) => ({
          name: `self-managed-${index}`,
          account: accountOf(index + 1),
          kubeconfig: { secretId: `joiner/kubeconfigs/${index}` },
          accounts: { team: { account: accountOf(index + 100) } },
        })),
      ],
    });
    const [few, more] = [
      named(await synthesizeAll(fleet(1)), 'joiner'),
      named(await synthesizeAll(fleet(3)), 'joiner'),
    ];

    expect([few.list.length, more.list.length]).toEqual([5, 15]);
    expect(withoutDigests(more)).toBe(withoutDigests(few));
  });

  it.each([
    [many(241, (index) => ({ account: accountOf(index) })), /organization: Nodes run in 241 accounts/],
    [many(400, (index) => ({ kubeconfig: { secretId: `team/${index}` } })), /400 secrets.*"joiner\/kubeconfigs\/"/],
    [
      [{ name: 'a', kubeconfig: { secretId: 'a' }, install: { secretId: 'joiner/kubeconfigs/admin' } }],
      /clusters\[0\]\.install\.secretId: Every function may read/,
    ],
  ])('is refused, with the fix, where a policy could not serve it (%#)', (clusters, message) => {
    expect(() => addJoinerStacks(new App(), { ...hub, clusters })).toThrow(message);
  });
});

describe("clusters' own stacks", async () => {
  const config = {
    ...hub,
    ownStack: true,
    network: { vpcId: 'vpc-1', subnetIds: ['subnet-1'] },
    clusters: [
      { name: 'old', ownStack: false },
      { name: 'a-b', privateEndpoint: { securityGroupId: 'sg-1' } },
      { name: 'a_b' },
      { name: 'far', account: accountOf(1), kubeconfig: { secretId: 'far' } },
    ],
  };
  const stacks = await synthesizeAll(config);

  it('come before the stack that would otherwise hold them, and pass cdk-nag', async () => {
    expect(named(stacks, 'joiner').after.sort()).toEqual([
      'joiner-cluster-a-b',
      expect.stringMatching(/^joiner-cluster-a-b-[0-9a-f]{8}$/),
      'joiner-cluster-far-111111111000-us-east-1',
    ]);
    expect(named(stacks, 'joiner-111111111001-us-east-1').after.sort()).toEqual(['joiner', 'joiner-cluster-far']);
    expect((await synthesize(config)).findings).toEqual([]);
  });

  it("leave a cluster that says so in the hub's stack, with its parameter", () => {
    const { list, ...stack } = named(stacks, 'joiner');

    expect(ofType(stack, 'AWS::IAM::Role').map(({ RoleName }) => RoleName)).toContain('joiner-node-old');
    expect(ofType(stack, 'AWS::SSM::Parameter').map(({ Name }) => Name)).toContain('/joiner/clusters/old');
    expect(list.map(({ name }) => name)).toEqual(['a-b', 'a_b', 'far']);
  });

  it("install from the hub's account, where a kubeconfig's secret is", () => {
    const installs = (name: string) => ofType(named(stacks, name), 'Custom::JoinerManifests').length;

    expect(['joiner-cluster-far', 'joiner-cluster-far-111111111000-us-east-1'].map(installs)).toEqual([0, 1]);
  });

  it('have a private endpoint opened to their installer, and then to the hub', () => {
    const rules = (name: string) => ofType(named(stacks, name), 'AWS::EC2::SecurityGroupIngress');

    expect(rules('joiner-cluster-a-b')).toMatchObject([{ GroupId: 'sg-1', FromPort: 443 }]);
    expect(rules('joiner-endpoints')).toMatchObject([
      { GroupId: 'sg-1', SourceSecurityGroupId: { 'Fn::ImportValue': expect.stringMatching(/^joiner:/) } },
    ]);
  });

  it("need the hub's account and region", () => {
    expect(() => addJoinerStacks(new App(), { clusters: [{ name: 'a', ownStack: true }] })).toThrow(
      /account: .*Set account and region/,
    );
  });
});
