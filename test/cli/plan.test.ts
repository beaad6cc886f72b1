import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { sumBy } from '../../shared/model/ranking.ts';
import {
  deployment,
  ec2NodeClass,
  job,
  limitRange,
  managedNode,
  node,
  nodePool,
  pdb,
  pod,
  pods,
  statefulSet,
} from '../builders/index.ts';
import { UPSTREAM } from '../upstream.ts';
import { runJoiner } from './run-joiner.ts';
import { upstreamFiles } from './upstream-files.ts';

const NOW = '2026-07-20T12:00:00Z';
const instanceTypes = ['m5.large', 'm5.xlarge', 'm5.4xlarge'];
const setUp = (options = {}) => [
  nodePool('default', { instanceTypes, budgets: [{ nodes: '100%' }], ...options }),
  ec2NodeClass(),
];
const run = (stdin, ...args: string[]) => runJoiner(['plan', '-f', '-', '--now', NOW, ...args], { stdin });
const plan = async (stdin, ...args: string[]) => (await run(stdin, '-o', 'json', ...args)).json();
const launched = ({ launch }) => launch.flatMap((each) => each.pods).sort();
const object = (apiVersion: string, kind: string, name: string, body: object) => ({
  apiVersion,
  kind,
  metadata: { name },
  ...body,
});
const large = { instanceType: 'm5.4xlarge', allocatable: { cpu: '15890m', memory: '57691Mi', pods: 234 } };

describe('joiner plan', () => {
  it('gives the fields that scripts rely on, and exit 2 for a pod with no place', async () => {
    const input = [...setUp(), deployment('web', { cpu: 1 }), deployment('huge', { cpu: 64 })];
    const { code, json } = await run(input, '-o', 'json');

    expect(code).toBe(2);
    expect(json()).toMatchObject({
      launch: [
        {
          nodePool: 'default',
          instanceType: 'm5.large',
          zone: expect.stringMatching(/^us-east-1[abc]$/),
          capacityType: 'on-demand',
          pricePerHour: 0.096,
          alternatives: ['m5.xlarge', 'm5.4xlarge'],
          pods: ['default/web-0'],
        },
      ],
      existing: [],
      unschedulable: [{ pod: 'default/huge-0', code: 'TooLarge', reason: expect.stringMatching(/^[A-Z].*\.$/) }],
      disrupt: [],
      kept: [],
      warnings: [],
      pricePerHour: 0.096,
      solveMs: expect.any(Number),
    });
    expect(json().assumptions.join(' ')).toMatch(/us-east-1.*Spot Instance Advisor.*selector and alias resolves/);
    expect(parse((await run(input, '-o', 'yaml')).stdout)).toEqual({ ...json(), solveMs: expect.any(Number) });
  });

  it('uses the room on a node, and does not also remove that node as empty', async () => {
    const answer = await plan([...setUp(), ...managedNode('a'), pod('web')]);

    expect(answer).toMatchObject({
      launch: [],
      existing: [{ node: 'a', pods: ['default/web'] }],
      disrupt: [],
      kept: [{ node: 'a' }],
    });
  });

  it('decides as of --now', async () => {
    const young = managedNode('a', { createdAt: Date.parse(NOW) - 60_000 });
    const input = [...setUp({ consolidateAfter: '1h' }), ...young];

    expect((await plan(input)).kept).toMatchObject([{ node: 'a', code: 'ConsolidateAfter' }]);
    expect((await plan(input, '--now', '2026-07-20T13:00')).disrupt).toMatchObject([
      { nodes: ['a'], reason: 'Empty', replacements: [], savingPerHour: 0.096 },
    ]);
  });

  it('counts what a PodDisruptionBudget without a status allows', async () => {
    const cluster = [
      ...setUp(),
      ...managedNode('a', large),
      ...pods('web', 2, { nodeName: 'a', owner: 'ReplicaSet/web' }),
    ];

    expect((await plan([...cluster, pdb('web', { minAvailable: 2 })])).kept).toMatchObject([
      { code: 'PodDisruptionBudget' },
    ]);
    expect((await plan([...cluster, pdb('web', { minAvailable: '50%' })])).disrupt).toMatchObject([
      { reason: 'Underutilized' },
    ]);
  });

  it('makes pods of every kind of workload', async () => {
    const { template } = deployment('any').spec;
    const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: { storageClassName: 'gp3' } }];
    const cron = (name: string, suspend: boolean) =>
      object('batch/v1', 'CronJob', name, { spec: { suspend, jobTemplate: job(name) } });
    const answer = await plan([
      ...[...setUp(), deployment('web'), job('batch'), statefulSet('db', { workloadSpec: { volumeClaimTemplates } })],
      ...[
        cron('nightly', false),
        cron('resting', true),
        object('v1', 'ReplicationController', 'old', { spec: { template } }),
      ],
      object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', {
        spec: { scaleTargetRef: { kind: 'Deployment', name: 'web' }, minReplicas: 2 },
      }),
    ]);

    expect(launched(answer)).toEqual(
      ['batch-0', 'db-0', 'nightly-0', 'old-0', 'web-0', 'web-1'].map((name) => `default/${name}`),
    );
  });

  it('puts objects that name no namespace in the one given', async () => {
    expect(launched(await plan([...setUp(), { ...pod('web'), metadata: { name: 'web' } }], '-n', 'shop'))).toEqual([
      'shop/web',
    ]);
  });

  it.each([pod, deployment])('admits pods as the API server would', async (make) => {
    const runtime = object('node.k8s.io/v1', 'RuntimeClass', 'kata', {
      overhead: { podFixed: { cpu: 1 } },
      scheduling: { nodeSelector: { 'topology.kubernetes.io/zone': 'us-east-1c' } },
    });
    const workload = make('web', { spec: { runtimeClassName: 'kata', containers: [{ name: 'main' }] } });

    const { launch } = await plan([...setUp(), runtime, limitRange('floor', { cpu: '2' }), workload]);

    expect(launch).toMatchObject([{ zone: 'us-east-1c', requests: { cpu: 3000 } }]);
  });

  it('prices a workload that comes with no pool, and says what it made up', async () => {
    const { pricePerHour, warnings } = await plan([deployment('web')]);

    expect(pricePerHour).toBeGreaterThan(0);
    expect(warnings).toEqual([expect.stringContaining('There is no NodePool')]);
  });

  it.each([
    [
      deployment('web', { spec: { nodeSelecter: { a: 'b' } } }),
      /spec.nodeSelecter: There is no such field.*Did you mean "nodeSelector"/,
    ],
    [
      deployment('web', { workloadSpec: { tolerations: [] } }),
      /spec.tolerations: .*such a field under spec.template.spec/,
    ],
    [
      ec2NodeClass('other', { spec: { userdata: 'x' } }),
      /EC2NodeClass\/other: spec.userdata: .*Did you mean "userData"/,
    ],
    [nodePool('other', { nodeClass: 'defualt' }), /no EC2NodeClass "defualt".*Did you mean "default"/],
    [
      nodePool('other', { requirements: { 'eks.amazonaws.com/capacityType': ['SPOT'] } }),
      /Require karpenter.sh\/capacity-type instead/,
    ],
    [nodePool('other', { annotations: { 'joiner.sh/max-price-per-hour': '$5' } }), /"\$5" is not a number/],
    [nodePool('other', { budgets: [{ nodes: '0', schedule: '0 0 * * sat-sun', duration: '24h' }] }), /sat,sun/],
    [
      deployment('web', { annotations: { 'karpenter.sh/do-not-evict': 'true' } }),
      /do-not-evict.*Karpenter v1 does not/,
    ],
    [{ ...deployment('web'), apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' }, /what pods a Rollout makes/],
    [{ ...pdb('web'), apiVersion: 'policy/v1beta1' }, /It was read as policy\/v1/],
    [pod('web', { nodeName: 'elsewhere' }), /1 pod bound to nodes that are not in the input/],
    [
      deployment('web', { spec: { containers: [{ name: 'app' }] } }),
      /Deployment\/default\/web: No CPU or memory is requested/,
    ],
    [
      { apiVersion: 'kafka.strimzi.io/v1', kind: 'Kafka', metadata: { name: 'bus' }, spec: { kafka: { replicas: 3 } } },
      /what pods a Kafka makes/,
    ],
    [deployment('web', { spec: { schedulerName: 'volcano' } }), /schedulerName "volcano"/],

    [ec2NodeClass(), /EC2NodeClass\/default: It is given twice/],
  ])('warns of what it would not honour (%#)', async (extra, warning) => {
    expect((await plan([...setUp(), extra])).warnings).toContainEqual(expect.stringMatching(warning));
  });

  it.each([
    [nodePool('General_Purpose'), /General_Purpose: metadata.name: An API server would refuse it/],
    [deployment('web.'), /metadata.name: An API server would refuse it/],
    [deployment('web', { namespace: 'my.team' }), /metadata.namespace: An API server would refuse it/],
    [deployment('w'.repeat(254)), /254 characters.*at most 253/],
  ])('refuses a name that Kubernetes would (%#)', async (extra, message) => {
    expect(await run([...setUp(), extra])).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  });

  it('takes settings, and knows a slip for one', async () => {
    const roomy = [...setUp({ instanceTypes: ['m5.large'] }), deployment('web', { memory: '7200Mi' })];

    expect([(await run(roomy)).code, (await run(roomy, '--set', 'vmMemoryOverheadPercent=0.01')).code]).toEqual([2, 0]);
    expect((await run(roomy, '--set', 'nodeRepiar=true')).stderr).toContain('Did you mean "nodeRepair"?');
  });
});

describe('its table', () => {
  const cluster = [
    ...[
      ...setUp(),
      ...managedNode('idle'),
      ...managedNode('held'),
      pod('db', { nodeName: 'held', doNotDisrupt: true }),
    ],
    ...[
      node('group', { ...large, cordoned: true }),
      node('metal', { instanceType: 'rack-7', cordoned: true }),
      deployment('huge', { cpu: 64, replicas: 9 }),
    ],
  ];

  it('shows the moves, the bill, what holds the rest, and a node that it cannot price', async () => {
    const { stdout } = await run(cluster, '--savings');

    expect(stdout).toContain('TooLarge  default/huge-0, default/huge-1, default/huge-2 and 6 more');
    expect(stdout).toContain('Remove 1 node now, saving $0.0960 an hour ($70 a month)');
    expect(stdout).toMatch(/Today +4 +\$0.9600 +\$701\n +After all of Joiner's moves +3 +\$0.8640 +\$631 +-10%/);
    expect(stdout).toMatch(/If it ran the other nodes too +2 +\$0.0960/);
    expect(stdout).toContain('for want of a price: metal.');
    expect(stdout).toMatch(/DoNotDisrupt {2}1 node, \$0.0960 an hour\n +held: .*default\/db/);
  });

  it('is coloured only on a terminal without NO_COLOR, and never by a name', async () => {
    const stdin = [...setUp(), pod('odd', { nodeSelector: { team: '\x1b[31m' } })];
    const coloured = async (options) =>
      (await runJoiner(['plan', '-f', '-'], { stdin, ...options })).stdout.includes('\x1b');

    expect([
      await coloured({}),
      await coloured({ tty: true }),
      await coloured({ tty: true, env: { NO_COLOR: '1' } }),
    ]).toEqual([false, true, false]);
  });
});

describe.skipIf(!existsSync(UPSTREAM))("other projects' files", () => {
  it('prices Online Boutique by itself', async () => {
    const { code, json } = await runJoiner(['plan', '-f', `${UPSTREAM}/online-boutique.yaml`, '-o', 'json']);

    expect([code, launched(json()).length, json().warnings.length]).toEqual([0, 12, 1]);
  });

  it("plans a node for each of Karpenter's examples but the one that its own CRD refuses", async () => {
    const refused = [];
    for (const { name, path } of upstreamFiles('examples')) {
      const { code, stderr, json } = await run([deployment('web')], '-f', path, '-o', 'json');
      if (code === 0) expect(json().launch, name).toHaveLength(1);
      else refused.push([name, stderr]);
    }

    expect(refused).toEqual([
      ['examples/windows-custom-userdata.yaml', expect.stringMatching(/nodeClassRef.group: .*with no version/)],
    ]);
  });

  it("places each of Karpenter's workloads, and warns of its misspelt field", async () => {
    const anything = [nodePool('default', { capacityTypes: ['spot', 'on-demand'] }), ec2NodeClass()].map((each) =>
      JSON.stringify(each),
    );
    for (const { name, path } of upstreamFiles('workloads')) {
      const source = readFileSync(path, 'utf8')
        .replace(/ +replicas: \d+\n/, '')
        .replace(/(kind: Deployment[\s\S]*?\nspec:\n)/, '$1  replicas: 3\n');
      const custom = ec2NodeClass('default', { spec: { amiFamily: 'AL2023', amiSelectorTerms: [{ id: 'ami-1' }] } });
      const answer = await plan(
        [source, anything[0], name.includes('amd') ? JSON.stringify(custom) : anything[1]].join('\n---\n'),
      );

      expect(launched(answer), name).toHaveLength(3);
      expect(/Did you mean "allowPrivilegeEscalation"/.test(answer.warnings.join()), name).toBe(
        source.includes('allowPrivilegedEscalation'),
      );
    }
  });
});

describe('the region', () => {
  const spread = [...setUp(), deployment('web', { replicas: 3, spread: ['topology.kubernetes.io/zone'] })];

  it('has its own zones, and says whose prices stand in', async () => {
    const { launch, assumptions } = await plan(spread, '--region', 'ap-northeast-1');

    expect(launch.map(({ zone }) => zone).sort()).toEqual(['a', 'c', 'd'].map((letter) => `ap-northeast-1${letter}`));
    expect(assumptions[0]).toMatch(/for us-east-1.*those of ap-northeast-1/);
  });

  it('follows from a zone id that a pool asks for', async () => {
    const pool = setUp({ requirements: { 'topology.k8s.aws/zone-id': ['euc1-az2'] } });

    expect((await plan([...pool, deployment('web')])).launch).toMatchObject([{ zone: 'eu-central-1b' }]);
  });

  it("is refused if it is no region, or not the nodes'", async () => {
    expect((await run(spread, '--region', 'eu-west1')).stderr).toMatch(/Did you mean "eu-west-1"/);
    expect((await run([...spread, ...managedNode('n1')], '--region', 'eu-west-1')).stderr).toMatch(
      /nodes are in us-east-1/,
    );
  });
});

it("plans the pods of the Prometheus operator's objects", async () => {
  const monitoring = (kind, spec) => object('monitoring.coreos.com/v1', kind, 'main', { spec });
  const prometheus = monitoring('Prometheus', {
    replicas: 2,
    shards: 2,
    resources: { requests: { cpu: 1, memory: '2Gi' } },
  });

  const report = await plan([...setUp(), prometheus, monitoring('Alertmanager', {}), monitoring('ServiceMonitor', {})]);

  expect(launched(report).map((name) => name.slice('default/'.length))).toEqual([
    'alertmanager-main-0',
    'prometheus-main-0',
    'prometheus-main-1',
    'prometheus-main-shard-1-0',
    'prometheus-main-shard-1-1',
  ]);
  expect(sumBy(report.launch, ({ requests }) => requests.cpu)).toBe(4050);
  expect(report.warnings).toEqual([]);
});

it.each([
  ['user data', ec2NodeClass('default', { spec: { userData: '#!/bin/sh' } })],
  ['images', ec2NodeClass('default', { spec: { amiSelectorTerms: [{ alias: 'al2023@v20260101' }] } })],
  ['labels', setUp({ nodeLabels: { edition: 'second' } })[0]],
])('plays new %s, given beside a cluster, as drift', async (_, change) => {
  const cluster = [
    ...setUp({ consolidateAfter: 'Never' }),
    ...managedNode('n1', { pool: 'default' }),
    pod('web', { nodeName: 'n1', owner: 'ReplicaSet/web' }),
  ];

  expect((await plan(cluster)).disrupt).toEqual([]);
  expect((await plan([...cluster, change])).disrupt).toMatchObject([{ nodes: ['n1'], reason: 'Drifted' }]);
});

it('believes a node whose GPU is shared between pods', async () => {
  const gpus = (count) => ({ 'nvidia.com/gpu': count });
  const sliced = managedNode('n1', {
    pool: 'default',
    instanceType: 'g4dn.xlarge',
    allocatable: { cpu: '3920m', ...gpus(4) },
  });

  const { existing, launch } = await plan([
    ...setUp({ instanceTypes: ['g4dn.xlarge'] }),
    ...sliced,
    deployment('infer', { replicas: 8, requests: gpus(1) }),
  ]);

  expect([existing, launch].map((places) => places.map(({ pods }) => pods.length))).toEqual([[4], [4]]);
});

it.each([
  ['a DaemonSet of another project', 'DaemonSet/agent', 'm5.xlarge'],
  ['a ReplicaSet', 'ReplicaSet/agent', 'm5.large'],
])('beside a pod of %s on every node, a pod of 1,700m gets the right size', async (_, owner, instanceType) => {
  const nodes = ['n1', 'n2'].flatMap((name) => [
    ...managedNode(name, { pool: 'default' }),
    pod(`agent-${name}`, { nodeName: name, owner, cpu: '500m' }),
  ]);

  expect((await plan([...setUp(), ...nodes, pod('api', { cpu: '1700m' })])).launch).toMatchObject([{ instanceType }]);
});
