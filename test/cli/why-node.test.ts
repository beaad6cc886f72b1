import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { whyNode } from '../../cli/why/decide/node.ts';
import { KEPT_CODES } from '../../functions/disrupt/decide/kept.ts';
import { standDownOf } from '../../functions/disrupt/decide/stand-down.ts';
import { REMOVAL } from '../../shared/model/records/claims.ts';
import { BACKOFF, MOVE } from '../../shared/model/records/moves.ts';
import { ROLLOUT } from '../../shared/model/records/rollouts.ts';
import {
  capacityBuffer,
  conditions,
  ec2NodeClass,
  node,
  pdb,
  pod,
  podTemplate,
  volume,
  volumeClaim,
} from '../builders/index.ts';
import {
  decide,
  HOUR,
  MINUTE,
  machine,
  machines,
  marketWith,
  NOON,
  pool,
  running,
  situation,
} from '../functions/disrupt/cluster.ts';

const a = (options, type = 'm6i.4xlarge') => machine('a', type, options);
const web = (options) => running('a', 1, { app: 'web', ...options });
const annotated = (annotations) => pool({ annotations });
const waiting = (cause) => BACKOFF.write({ attempts: 1, cause, message: 'It failed.', until: NOON + MINUTE });
const move = {
  id: 'm',
  reason: 'Drifted',
  message: 'It is old.',
  claims: ['a'],
  replacements: 1,
  deadline: NOON + MINUTE,
  savingPerHour: 0,
};
const drifted = { instanceTypes: ['c6i.large'] };
const zoned = (zone) => ({ nodeSelector: { 'topology.kubernetes.io/zone': zone } });
const stays = { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };

const asleep = annotated({ 'joiner.sh/sleep': '{ schedule: "0 11 * * *", duration: 8h }' });

/** A node that is dear and well used, and so sets the pool's averages. */
const ballast = [
  machine('ballast', 'c6i.8xlarge', { zone: 'us-east-1b' }),
  running('ballast', 3, { cpu: '10', ...zoned('us-east-1b') }),
];

/** For each code: a cluster in which node `a` has it, the object that holds it, and what the sentence must name. */
const CASES = {
  Unmanaged: [[pool(), node('a')], undefined, 'no NodeClaim'],
  Floor: [[annotated({ 'joiner.sh/min-nodes': '1' }), a({}, 'c6i.large')], 'NodePool/default', 'floor of 1'],
  OnDemandShare: [
    [
      pool({ annotations: { 'joiner.sh/min-on-demand': '50%' }, capacityTypes: ['spot', 'on-demand'] }),
      a({}, 'c6i.large'),
      web(),
    ],
    'NodePool/default',
    '50%',
  ],
  BudgetKeepsAwake: [
    [asleep, a(), web(), pdb('web', { minAvailable: 1, disruptionsAllowed: 0 })],
    'PodDisruptionBudget/web',
    /asleep until.*18:50/,
  ],
  Webhook: [
    [asleep, a(), web()],
    'ValidatingWebhookConfiguration/policy',
    'Nodes',
    {
      webhooks: [
        {
          configuration: { kind: 'ValidatingWebhookConfiguration', name: 'policy' },
          service: { namespace: 'default', name: 'web' },
          rules: [{ apiGroups: ['*'], operations: ['*'], resources: ['*'] }],
          namespaceSelector: [],
          objectSelector: [],
          podSelector: [{ key: 'app', operator: 'In', values: ['web'] }],
        },
      ],
    },
  ],
  NoPool: [[a()], 'NodePool/default', 'default'],
  Unreadable: [[pool(), a(), web({ cpu: 'lots' })], 'Pod/web-a-0', 'lots'],
  NotInitialized: [[pool(), a({ stage: 'Registered' })], 'NodeClaim/a', 'not Initialized'],
  Terminating: [
    [
      pool(),
      a({ deletedAt: NOON, annotations: REMOVAL.write({ reason: 'Expired', message: 'It is old.', at: NOON }) }),
      web({ doNotDisrupt: true }),
    ],
    'Pod/web-a-0',
    /Expired.*do-not-disrupt/,
  ],
  Moving: [[pool(), a({ annotations: MOVE.write(move) })], 'NodeClaim/a', '12:01:00'],
  AwaitingMove: [
    [
      pool(),
      a(),
      web(),
      machine('b', 'm6i.4xlarge', { annotations: MOVE.write({ ...move, reason: 'Underutilized', claims: ['b'] }) }),
      machine('c', 'm6i.large', {
        annotations: { 'joiner.sh/replacement-for': 'm' },
        stage: 'Registered',
        createdAt: NOON - MINUTE,
      }),
    ],
    undefined,
    'the pods of b',
  ],
  Replacement: [
    [
      pool(),
      a({ annotations: { 'joiner.sh/replacement-for': 'm' } }),
      machine('b', 'm6i.large', { annotations: MOVE.write(move) }),
    ],
    'NodeClaim/a',
    'not yet gone',
  ],
  AwaitingPods: [[pool(), a(), pod('new', { createdAt: NOON })], 'Pod/new', 'default/new'],
  Paused: [[pool(), a()], 'ConfigMap/joiner', 'paused', { standDown: standDownOf({ mode: 'active', pauses: [{}] }) }],
  ProvisionOnly: [
    [pool(), a()],
    undefined,
    'provision-only',
    { standDown: standDownOf({ mode: 'provision-only', pauses: [] }) },
  ],
  InvalidPolicy: [[annotated({ 'joiner.sh/surge': 'yes' }), a()], 'NodePool/default', 'joiner.sh/surge'],
  AccessDenied: [
    [
      pool(),
      ec2NodeClass('far', { status: { conditions: [{ ...conditions({ Ready: false })[0], reason: 'AccessDenied' }] } }),
      a({ nodeClass: 'far', expireAfter: '1h' }),
    ],
    'EC2NodeClass/far',
    'refused access',
  ],
  NodeDoNotDisrupt: [[pool(), a(stays)], 'Node/a', 'do-not-disrupt'],
  DoNotDisrupt: [[pool(), a(), web({ doNotDisrupt: '1h', createdAt: NOON - MINUTE })], 'Pod/web-a-0', '12:59:00'],
  PodDisruptionBudget: [
    [pool(), a(), web(), pdb('web', { disruptionsAllowed: 0 })],
    'PodDisruptionBudget/web',
    'web-a-0',
  ],
  OverlappingBudgets: [
    [pool(), a(), web(), pdb('web'), pdb('all', { matchLabels: {} })],
    'PodDisruptionBudget/web',
    'all',
  ],
  Budget: [[pool({ budgets: [{ nodes: '0' }] }), a()], 'NodePool/default', 'budgets[0]'],
  OutsideWindow: [
    [annotated({ 'joiner.sh/disruption-windows': '[{schedule: "@daily", duration: 1h}]' }), a()],
    'NodePool/default',
    '@daily',
  ],
  HourlyCap: [[annotated({ 'joiner.sh/max-disruptions-per-hour': '0' }), a()], 'NodePool/default', 'cap of 0'],
  BackingOff: [[pool(), a({ annotations: waiting('launch') }), web()], 'NodeClaim/a', '12:01:00'],
  BoughtBack: [[pool(), a({ annotations: waiting('bought-back') }), web()], 'NodeClaim/a', '12:01:00'],
  MachineGroup: [
    [pool(), a()],
    undefined,
    'minimum size',
    {
      market: marketWith(({ types }) => ({
        types: types.map((type) => ({ ...type, keeps: { count: 1, reason: 'It has a minimum size of 1.' } })),
      })),
    },
  ],
  Resizing: [
    [
      pool(),
      a(),
      web({ cpu: 8 }),
      running('a', 1, { app: 'db', cpu: 9 }).map((each) => ({
        ...each,
        status: { ...each.status, conditions: [{ type: 'PodResizePending', status: 'True', reason: 'Deferred' }] },
      })),
    ],
    'Pod/db-a-0',
    'to grow',
  ],
  WouldNotRepay: [
    [pool(), a(), running('a', 4, { app: 'web' })],
    'NodePool/default',
    'keep changing',
    {
      history: {
        rounds: [],
        demand: {
          pools: {
            default: {
              digest: '',
              changes: [4, 3, 2, 1].map((ago) => ({ at: NOON - (ago * MINUTE) / 2, cores: 1 / ago })),
            },
          },
        },
      },
    },
  ],
  Committed: [
    [pool(), a(), web()],
    undefined,
    'Reserved Instances',
    {
      market: marketWith(() => ({
        commitments: {
          scope: 'ec2',
          others: [],
          items: [{ id: 'a', kind: 'zonal', amount: 1, rates: { 'm6i.4xlarge': 1 }, costPerHour: 0.5 }],
        },
      })),
    },
  ],
  Gang: [
    [pool(), a(), running('a', 2, { app: 'web', annotations: { 'scheduling.k8s.io/group-name': 'train' } })],
    'Pod/web-a-0',
    'PodGroup',
  ],
  StaticPool: [[pool({ replicas: 1 }), a()], 'NodePool/default', 'static'],
  ConsolidationOff: [[pool({ consolidateAfter: 'Never' }), a()], 'NodePool/default', 'Never'],
  ConsolidateAfter: [[pool({ consolidateAfter: '1h' }), a({ lastPodEventAt: NOON })], 'NodePool/default', '13:00:00'],
  Settling: [[pool(), a({ createdAt: NOON })], undefined, 'just started'],
  NotEmpty: [[pool({ consolidationPolicy: 'WhenEmpty' }), a(), web()], 'NodePool/default', 'web-a-0'],
  CapacityBuffer: [
    [
      pool(),
      a({}, 'c6i.large'),
      podTemplate('spare'),
      capacityBuffer('spare', { podTemplateRef: { name: 'spare' }, replicas: 1 }),
    ],
    'CapacityBuffer/spare',
    'default/spare',
  ],
  Unpriced: [
    [pool({ instanceTypes: undefined }), a({ labels: { 'node.kubernetes.io/instance-type': 'z9.huge' } }), web()],
    'EC2NodeClass/default',
    'z9.huge',
  ],
  PodsDoNotFit: [[pool(), a({ labels: { pet: 'yes' } }), web({ nodeSelector: { pet: 'yes' } })], 'Pod/web-a-0', 'pet'],
  NoReplacement: [[pool({ ...drifted, replicas: 1, limits: { nodes: 1 } }), a()], 'NodePool/default', 'limits'],
  NothingCheaper: [[pool(), a({}, 'c6i.large'), web()], undefined, '$0.0850'],
  SavingTooSmall: [
    [annotated({ 'joiner.sh/min-saving': '20%' }), a({}, 'm6i.large'), web()],
    'NodePool/default',
    '11.5%',
  ],
  TooManyEvictions: [
    [pool(), ballast, a({}, 'm6i.large'), running('a', 15, zoned('us-east-1a'))],
    'NodePool/default',
    '15 pods',
  ],
  MinValues: [
    [
      pool({ requirements: [{ key: 'karpenter.k8s.aws/instance-family', operator: 'Exists', minValues: 3 }] }),
      a({}, 'm6i.large'),
      web(),
    ],
    'NodePool/default',
    'instance-family',
  ],
  SpotToSpotOff: [
    [pool({ capacityTypes: ['spot'] }), a({ capacityType: 'spot' }), web()],
    undefined,
    'spot c6i.large',
    { settings: { spotToSpotConsolidation: false } },
  ],
  TooFewSpotTypes: [
    [pool({ capacityTypes: ['spot'] }), a({ capacityType: 'spot' }), web()],
    'NodePool/default',
    '15',
    { settings: { spotToSpotConsolidation: true } },
  ],
  NotWorthDisruption: [
    [pool({ consolidationPolicy: 'Balanced' }), a({}, 'm6i.large'), web()],
    'NodePool/default',
    'Balanced',
  ],
  // The larger pod goes first, to the emptier node, which is the only one with memory enough for the other.
  WouldStrandPods: [
    [
      pool({ instanceTypes: ['m6i.large'] }),
      a({}, 'm6i.large'),
      web({ cpu: '1', memory: '100Mi' }),
      running('a', 1, { app: 'cache', cpu: '900m', memory: '4Gi' }),
      node('roomy', { allocatable: { cpu: '1500m', memory: '6Gi' } }),
      node('tight', { allocatable: { cpu: '1', memory: '200Mi' } }),
    ],
    'Pod/cache-a-0',
    'kube-scheduler',
  ],
  SearchLimit: [[pool(), a(), web()], undefined, 'search', { maxSteps: 0 }],
  RepairBraked: [
    [pool(), machines(2, 'm6i.large', { ready: false }), a({ ready: false, conditionsSince: NOON - HOUR }), web()],
    'NodePool/default',
    '20%',
  ],
  DoNotRepair: [
    [pool(), a({ ready: false, annotations: { 'karpenter.sh/do-not-repair': 'true' } }), web()],
    'Node/a',
    'do-not-repair',
  ],
  NoController: [[pool(), a(), pod('notebook', { nodeName: 'a' })], 'Pod/notebook', 'no controller'],
  SharedVolume: [
    [
      pool(),
      a(),
      running('a', 2, { volumeClaims: ['data'] }),
      volumeClaim('data', { volumeName: 'disk' }),
      volume('disk'),
    ],
    'PersistentVolumeClaim/data',
    'ReadWriteOnce',
  ],
  LastReadyPod: [
    [pool(), a(), web(), node('b'), running('b', 1, { app: 'web', ready: false })],
    'Pod/web-a-0',
    'Ready',
  ],
  SpreadBlocksDrain: [
    [
      pool({ zones: ['us-east-1b'] }),
      a(),
      machine('b', 'm6i.4xlarge', { zone: 'us-east-1b' }),
      ['a', 'b'].map((name) => running(name, 2, { app: 'web', spread: ['topology.kubernetes.io/zone'] })),
      pdb('web', { disruptionsAllowed: 1 }),
    ],
    'Pod/web-a-0',
    'topology.kubernetes.io/zone',
  ],
  ZonalShift: [
    [pool(), a()],
    undefined,
    'us-east-1a',
    { market: marketWith(() => ({ shiftedZones: ['us-east-1a'] })) },
  ],
  AwaitingRecovery: [
    [pool(drifted), a(), web(), machine('b', 'm6i.large', { createdAt: NOON - 48 * HOUR }), running('b', 1)],
    'NodePool/default',
    'are Ready',
  ],
  RolloutStopped: [
    [
      pool({ ...drifted, annotations: ROLLOUT.write({ stop: { at: NOON, message: 'Pods crash.', revision: 'r' } }) }),
      a(),
      web(),
    ],
    'NodePool/default',
    'Pods crash',
    { market: marketWith(() => ({ notReady: 'It is being resolved.' })) },
  ],
};

function why(objects, options = {}, kind = 'Node') {
  const { view, market, at } = situation(objects.flat(2), options);
  return whyNode(view, market, { ...options, ...at }, { kind, name: 'a' });
}

describe('why a node stays', () => {
  it.each(Object.keys(KEPT_CODES))('%s', (code) => {
    const [objects, holder, named, options] = CASES[code];
    const answer = why(objects, options);

    expect(answer.code).toBe(code);
    expect(answer.holder && `${answer.holder.kind}/${answer.holder.name}`).toBe(holder);
    expect(answer.reason).toMatch(named);
    expect([answer.reason, answer.change]).toEqual(Array(2).fill(expect.stringMatching(/^[A-Z].*\.$/)));
  });

  it('is what the running Joiner wrote, where that rests on its own config', () => {
    const [object, claim] = a();
    claim.status.conditions.push({
      ...claim.status.conditions[0],
      type: 'Kept',
      reason: 'ProvisionOnly',
      message: 'As set.',
    });

    expect(why([pool(), a()], {}, 'NodeClaim').code).toBe('Empty');
    expect(why([pool(), object, claim], {}, 'NodeClaim')).toMatchObject({ code: 'ProvisionOnly', reason: 'As set.' });
  });

  it('is BoughtBack for a node bought for the pods of a consolidation, until its pods change', () => {
    const bought = [pool(), a({ createdAt: NOON - MINUTE }), web()];
    const shapes = [situation(bought).view.pods[0].shape.id];
    const after = (minutes) =>
      decide(bought, { history: { rounds: [{ at: NOON - minutes * MINUTE, pools: [], shapes }] } });
    const marked = [pool(), a({ annotations: after(2).claimNotes[0].annotations })];

    expect([after(2).codes, after(10).going]).toEqual([{ a: 'BoughtBack' }, ['a']]);
    expect(decide([...marked, web()]).codes).toEqual({ a: 'BoughtBack' });
    expect(decide([...marked, running('a', 2)]).going).toEqual(['a']);
  });
});

it('has each code in the manual', () => {
  const manual = readFileSync(new URL('../../docs/disruption.md', import.meta.url), 'utf8');
  expect(Object.keys(KEPT_CODES).filter((code) => !manual.includes(`\`${code}\``))).toEqual([]);
});
