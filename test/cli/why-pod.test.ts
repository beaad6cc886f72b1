import { describe, expect, it } from 'vitest';
import { whyPod } from '../../cli/why/decide/pod.ts';
import { UNPLACED_CODES } from '../../shared/scheduling/schedule.ts';
import { daemonSet, pdb, pod, storageClass, volume, volumeClaim } from '../builders/index.ts';
import { machine, marketWith, NOON, pool, running, situation } from '../functions/disrupt/cluster.ts';
import { runJoiner } from './run-joiner.ts';

const ZONE = 'topology.kubernetes.io/zone';
const web = (options) => pod('web', { createdAt: NOON, ...options });
const oneZone = pool({ zones: ['us-east-1a'] });
const soldOut = marketWith(({ types }) => ({
  types: types.map((type) => ({
    ...type,
    offerings: type.offerings.map((each) => ({ ...each, unavailable: 'Sold out.' })),
  })),
}));
const near = {
  podAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: [
      { labelSelector: { matchLabels: { app: 'db' } }, topologyKey: ZONE },
    ],
  },
};

/** For each code: a cluster in which pod `web` has it, and the object that holds it. */
const CASES = {
  NoNodePool: [[web()], 'Pod/web'],
  NodeClassNotReady: [[pool({ nodeClass: 'missing' }), web()], 'EC2NodeClass/missing'],
  NoInstanceTypes: [[pool({ instanceTypes: ['z9.huge'] }), web()], 'NodePool/default'],
  UntoleratedTaint: [[pool({ taints: [{ key: 'gpu', effect: 'NoSchedule' }] }), web()], 'NodePool/default'],
  NodeSelectorMismatch: [[pool(), web({ nodeSelector: { team: 'a' } })], 'NodePool/default'],
  VolumeZoneMismatch: [
    [
      oneZone,
      storageClass('ebs'),
      volume('disk', { zone: 'us-east-1b' }),
      volumeClaim('data', { volumeName: 'disk' }),
      web({ volumeClaims: ['data'] }),
    ],
    'PersistentVolumeClaim/data',
  ],
  HostPortConflict: [[pool(), daemonSet('proxy', { hostPort: 80 }), web({ hostPort: 80 })], 'Pod/web'],
  TooLarge: [[pool(), web({ cpu: '100' })], 'NodePool/default'],
  CapacityUnavailable: [[pool(), web()], 'NodePool/default', { market: soldOut }],
  MinValuesUnmet: [
    [
      pool({ requirements: [{ key: 'karpenter.k8s.aws/instance-family', operator: 'Exists', minValues: 3 }] }),
      web({ memory: '200Gi' }),
    ],
    'NodePool/default',
  ],
  LimitReached: [[pool({ limits: { cpu: 1 } }), web()], 'NodePool/default'],
  PriceCapReached: [[pool({ annotations: { 'joiner.sh/max-price-per-hour': '0.01' } }), web()], 'NodePool/default'],
  TopologySpreadUnmet: [
    [oneZone, machine('a'), running('a', 1, { app: 'web' }), web({ spread: [{ topologyKey: ZONE, minDomains: 2 }] })],
    'Pod/web',
  ],
  PodAffinityUnmet: [[pool(), web({ affinity: near })], 'Pod/web'],
  PodAntiAffinityUnmet: [[oneZone, machine('a'), running('a', 1, { app: 'web' }), web({ onePer: ZONE })], 'Pod/web'],
  VolumeNotReady: [[pool(), web({ volumeClaims: ['data'] })], 'PersistentVolumeClaim/data'],
  SchedulingGated: [[pool(), web({ spec: { schedulingGates: [{ name: 'quota' }] } })], 'Pod/web'],
  DeviceMismatch: [
    [pool(), web({ spec: { resourceClaims: [{ name: 'gpu', resourceClaimTemplateName: 'gone' }] } })],
    'Pod/web',
  ],
  GangIncomplete: [
    [
      pool(),
      web({ spec: { schedulingGroup: { podGroupName: 'train' } } }),
      {
        apiVersion: 'scheduling.k8s.io/v1beta1',
        kind: 'PodGroup',
        metadata: { name: 'train', namespace: 'default' },
        spec: { schedulingPolicy: { gang: { minCount: 2 } } },
      },
    ],
    'Pod/web',
  ],
  Unsupported: [
    [
      pool(),
      web({ spec: { resourceClaims: [{ name: 'gpu', resourceClaimName: 'gpu' }] } }),
      {
        apiVersion: 'resource.k8s.io/v1',
        kind: 'ResourceClaim',
        metadata: { name: 'gpu', namespace: 'default' },
        spec: { devices: { constraints: [{ distinctAttribute: 'example.com/bus' }] } },
      },
    ],
    'Pod/web',
  ],
  LaunchesBraked: [
    [pool(), web()],
    'NodePool/default',
    {
      events: [
        { at: NOON, reason: 'FailedScheduling', code: 'LaunchesBraked', message: 'They are tried one at a time.' },
      ],
    },
  ],
  CeilingReached: [[pool(), web()], 'Pod/web', { settings: { maxNodes: 0 } }],
  Asleep: [
    [pool({ annotations: { 'joiner.sh/sleep': '{ schedule: "0 11 * * *", duration: 8h }' } }), web()],
    'NodePool/default',
  ],
  WouldLaunch: [[pool(), web()], 'NodePool/default'],
  NodeStarting: [[pool(), machine('a', 'm6i.large', { stage: 'Launched' })[1], web()], 'NodeClaim/a'],
  FitsOnNode: [[pool(), machine('a'), web()], 'Node/a'],
  DaemonPod: [[pool(), web({ owner: 'DaemonSet/agent' })], 'DaemonSet/agent'],
  Bound: [[pool(), machine('a'), web({ nodeName: 'a' })], 'Node/a'],
  Draining: [
    [pool(), machine('a', 'm6i.large', { deletedAt: NOON }), web({ nodeName: 'a' }), pdb('web', { maxUnavailable: 0 })],
    'PodDisruptionBudget/web',
  ],
};

// NoRoom is given only to a what-if that may launch nothing.
const CODES = new Set([...Object.keys(UNPLACED_CODES).filter((code) => code !== 'NoRoom'), ...Object.keys(CASES)]);

describe('why a pod is where it is', () => {
  it.each([...CODES])('%s', (code) => {
    const [objects, holder, { events = [], ...options } = {}] = CASES[code];
    const { view, market, at } = situation(objects, options);
    const answer = whyPod(
      view,
      market,
      at,
      view.pods.find(({ name }) => name === 'web'),
      { events },
    );

    expect([answer.code, `${answer.holder.kind}/${answer.holder.name}`]).toEqual([code, holder]);
    expect([answer.reason, answer.change]).toEqual(Array(2).fill(expect.stringMatching(/^[A-Z].*[.?]$/)));
  });
});

describe('joiner why', () => {
  const stdin = [
    pool(),
    ...machine('ip-10-0-0-1'),
    pod('job', { namespace: 'ci', nodeName: 'ip-10-0-0-1', doNotDisrupt: true }),
  ];
  const why = (...args) => runJoiner(['why', ...args, '-f', '-', '--now', new Date(NOON).toISOString()], { stdin });

  it('gives the cause, its holder and the way out', async () => {
    expect((await why('node', 'ip-10-0-0-1')).stdout).toBe(
      [
        'Node ip-10-0-0-1: DoNotDisrupt',
        'Cause      Pod ci/job is annotated karpenter.sh/do-not-disrupt.',
        'Held by    Pod ci/job',
        'To change  Remove that annotation from the pod, or wait for the pod to end.\n',
      ].join('\n'),
    );
  });

  it.each([[['po/job', '-n', 'ci']], [['pod', 'ci/job']]])('takes %j as kubectl users type it', async (args) => {
    expect((await why(...args, '-o', 'json')).json()).toMatchObject({
      kind: 'Pod',
      namespace: 'ci',
      name: 'job',
      code: 'Bound',
    });
  });

  it.each([
    [['pod', 'job'], 'Add "-n ci"'],
    [['node', 'ip-10-0-0-2'], 'Did you mean "ip-10-0-0-1"?'],
    [['service', 'web'], 'joiner why pod|deployment|statefulset|job|node|nodeclaim|nodepool NAME'],
    [['node'], "The node's name is missing"],
  ])('fails for %j, with the fix', async (args, fix) => {
    expect(await why(...args)).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(fix) });
  });
});
