import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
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
    expect(json().assumptions.join(' ')).toMatch(/us-east-1.*Spot costs 60% less.*selector and alias resolves/);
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
      nodePool('other', { requirements: { 'karpenter.k8s.aws/instance-tenancy': ['dedicated'] } }),
      /does not launch dedicated/,
    ],
    [deployment('web', { spec: { schedulerName: 'volcano' } }), /schedulerName "volcano"/],
    [nodePool('General_Purpose'), /General_Purpose: metadata.name: An API server would refuse it/],
    [ec2NodeClass(), /EC2NodeClass\/default: It is given twice/],
  ])('warns of what it would not honour (%#)', async (extra, warning) => {
    expect((await plan([...setUp(), extra])).warnings).toContainEqual(expect.stringMatching(warning));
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
    const stdin = [...setUp(), pod('\x1b[31mhuge', { cpu: 64 })];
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
