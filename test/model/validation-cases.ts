import { capacityBuffer, ec2NodeClass, nodeClaim, nodeOverlay, nodePool } from '../builders/index.ts';

export interface Case {
  name: string;
  accepted: boolean;
  object: { apiVersion: string; kind: string; metadata: object };
  /** The rule is left to the API server, so Joiner reads the object either way. */
  serverOnly?: boolean;
}

/** Cases made by `build` from each input: first those to accept, then those to refuse. */
const cases = (topic: string, build, accept: unknown[], refuse: unknown[], extra = {}): Case[] =>
  [...accept, ...refuse].map((input, index) => ({
    name: `${topic} ${JSON.stringify(input).slice(0, 110)}`,
    accepted: index < accept.length,
    object: build(input),
    ...extra,
  }));

const many = (count: number, make) => Array.from({ length: count }, (_, index) => make(index));
const pool = (options) => nodePool('case', options);
const nodeClass = (spec) => ec2NodeClass('case', { spec });
const field =
  (build, name: string, also = {}) =>
  (value) =>
    build({ ...also, [name]: value });
const oneOf =
  (build, name: string, also = {}) =>
  (value) =>
    build({ ...also, [name]: [value] });
const exists = (key: string) => ({ key, operator: 'Exists' });
const compares = (operator: string, ...values: unknown[]) => ({ key: 'size', operator, values });
const tags = { team: 'a' };
const nic = (networkCardIndex: number, deviceIndex: number, interfaceType = 'interface') => ({
  networkCardIndex,
  deviceIndex,
  interfaceType,
});
const RESERVED_KEYS = [
  'kubernetes.io/hostname',
  'karpenter.sh/other',
  'sub.karpenter.sh/a',
  'karpenter.k8s.aws/instance-famly',
];
const FREE_KEYS = [
  'team',
  'example.com/a_b',
  'karpenter.sh/capacity-type',
  'karpenter.k8s.aws/instance-family',
  'joiner.sh/instance-cpu',
];
const AWS_ONLY_KEYS = ['karpenter.k8s.aws/placement-group-id', 'karpenter.k8s.aws/instance-tenancy'];

const POOLS = [
  ...cases('pool', (spec) => ({ ...pool({}), spec }), [], [{}, { template: {} }, { template: { spec: {} } }]),
  ...cases(
    'pool with its template at the top',
    () => ({ ...pool({}), spec: undefined, template: pool({}).spec.template }),
    [],
    [0],
  ),
  ...cases(
    'requirement key',
    (key) => pool({ requirements: [exists(key)] }),
    [...FREE_KEYS, ...AWS_ONLY_KEYS],
    [...RESERVED_KEYS, 'karpenter.sh/nodepool', '', 'a b', '-a', 'A.com/b', 'a/b/c', 'a'.repeat(317)],
  ),
  ...cases(
    'requirement',
    oneOf(pool, 'requirements'),
    [
      compares('In', 'a'),
      compares('NotIn'),
      compares('DoesNotExist'),
      compares('Gt', '0'),
      compares('Lt', '9'),
      compares('Gte', '+4'),
      compares('Lte', '4'),
      { ...compares('In', 'a', 'b'), minValues: 2 },
      { ...exists('size'), minValues: 50 },
    ],
    [
      compares('In'),
      { key: 'size', operator: 'In' },
      compares('in', 'a'),
      compares('Gt'),
      compares('Gt', '1', '2'),
      compares('Gt', '-1'),
      compares('Lt', '1.5'),
      compares('Lte', 'x'),
      compares('In', 4),
      { ...compares('In', 'a'), minValues: 2 },
      { ...exists('size'), minValues: 0 },
      { ...exists('size'), minValues: 51 },
    ],
  ),
  ...cases(
    'requirements counted',
    (count) => pool({ requirements: many(count - 1, (n) => exists(`k${n}`)) }),
    [100],
    [101],
  ),
  ...cases('label key', (key) => pool({ nodeLabels: { [key]: 'a' } }), FREE_KEYS, [
    ...RESERVED_KEYS,
    'karpenter.sh/nodepool',
  ]),
  ...cases(
    'label value',
    (team) => pool({ nodeLabels: { team } }),
    ['', 'a.b_c-d', 'a'.repeat(63)],
    ['a b', 'a/b', '-a', 'a'.repeat(64), true],
  ),
  ...['taints', 'startupTaints'].flatMap((list) =>
    cases(
      list,
      oneOf(pool, list),
      [
        { key: 'a.io/b', effect: 'NoExecute' },
        { key: 'a', value: 'b', effect: 'PreferNoSchedule' },
      ],
      [
        { key: 'a' },
        { key: '', effect: 'NoSchedule' },
        { key: 'a', effect: 'Never' },
        { key: 'a', value: 'b c', effect: 'NoSchedule' },
        { key: 'a', value: '', effect: 'NoSchedule' },
        { key: 'a', effect: 'NoSchedule', timeAdded: 'soon' },
      ],
    ),
  ),
  ...cases(
    'class reference',
    field(pool, 'nodeClass'),
    [{ group: 'eks.amazonaws.com', kind: 'NodeClass', name: 'a' }],
    [
      { group: 'karpenter.k8s.aws/v1', kind: 'K', name: 'a' },
      { group: '', kind: 'K', name: 'a' },
      { group: 'g', kind: '', name: 'a' },
      { group: 'g', kind: 'K', name: '' },
      { name: 'a' },
    ],
  ),
  ...['expireAfter', 'consolidateAfter'].flatMap((name) =>
    cases(name, field(pool, name), ['Never', '0s', '1h30m', '720h'], ['30d', '1.5h', '500ms', 'never', '', 60]),
  ),
  ...cases('terminationGracePeriod', field(pool, 'terminationGracePeriod'), ['48h'], ['Never', '2d']),
  ...cases('consolidationPolicy', field(pool, 'consolidationPolicy'), ['WhenEmpty', 'Balanced'], ['WhenUnderutilized']),
  ...cases(
    'disruption',
    (disruption) => ({ ...pool({}), spec: { ...pool({}).spec, disruption } }),
    [null],
    [{ consolidationPolicy: 'WhenEmpty' }],
    { serverOnly: true },
  ),
  ...cases(
    'budget',
    oneOf(pool, 'budgets'),
    [
      {},
      { nodes: '0' },
      { nodes: '100%' },
      { nodes: '1', reasons: ['Empty', 'Drifted'] },
      { schedule: '@daily', duration: '1h30m' },
      { schedule: '0 0 * * sat-sun', duration: '24h0m0s' },
    ],
    [
      { nodes: 5 },
      { nodes: '101%' },
      { nodes: '-1' },
      { nodes: '2.5%' },
      { reasons: ['Expired'] },
      { schedule: '@daily' },
      { duration: '1h' },
      { schedule: '0 0 *', duration: '1h' },
      { schedule: '@daily', duration: '30s' },
    ],
  ),
  ...cases('budget', oneOf(pool, 'budgets'), [], [{ reasons: ['Empty', 'Empty'] }], { serverOnly: true }),
  ...cases('budgets counted', (count) => pool({ budgets: many(count, () => ({})) }), [0, 50], [51]),
  ...cases(
    'limits',
    field(pool, 'limits'),
    [{ cpu: 100, memory: '1.5Ti', nodes: '3', 'nvidia.com/gpu': '1e1' }],
    [{ memory: '2GB' }, { cpu: '' }, { cpu: true }],
  ),
  ...cases('weight', field(pool, 'weight'), [1, 100], [0, 101, '10', 1.5]),
  ...cases(
    'static pool',
    pool,
    [{ replicas: 0 }, { replicas: 2, limits: { nodes: 3 } }, { replicas: 2, limits: {} }],
    [
      { replicas: -1 },
      { replicas: 2, weight: 1 },
      { replicas: 2, limits: { cpu: 1 } },
      { replicas: 2, limits: { cpu: 1, nodes: 1 } },
    ],
  ),
];

const claim = (options) => nodeClaim('case', { stage: 'new', ...options });

const CLAIMS = [
  ...cases(
    'claim key',
    (key) => claim({ requirements: [exists(key)] }),
    [...FREE_KEYS, 'karpenter.sh/nodepool'],
    RESERVED_KEYS,
    { serverOnly: true },
  ),
  ...cases(
    'claim',
    claim,
    [{ requests: { cpu: '1500m' } }, { expireAfter: 'Never' }],
    [{ requests: { cpu: 'two' } }, { requirements: [compares('In')] }, { expireAfter: '1d' }],
  ),
];

const disk = (ebs) => nodeClass({ blockDeviceMappings: [{ deviceName: '/dev/xvda', ebs }] });

const CLASSES = [
  ...cases(
    'class without',
    (name) => nodeClass({ [name]: undefined }),
    [],
    ['role', 'amiSelectorTerms', 'subnetSelectorTerms', 'securityGroupSelectorTerms'],
  ),
  ...cases(
    'identity',
    nodeClass,
    [{ role: undefined, instanceProfile: 'p' }],
    [{ instanceProfile: 'p' }, { role: '' }, { role: undefined, instanceProfile: '' }],
  ),
  ...cases(
    'alias',
    (alias) => nodeClass({ amiSelectorTerms: [{ alias }] }),
    ['al2@latest', 'al2023@v20240807', 'bottlerocket@1.20.4', 'windows2025@latest'],
    ['al2023', 'al2023@', 'ubuntu@latest', 'AL2023@latest', 'windows2022@v1', `al2@${'1'.repeat(27)}`],
  ),
  ...cases(
    'family beside al2023',
    field(nodeClass, 'amiFamily'),
    ['AL2023', 'Custom'],
    ['AL2', 'Bottlerocket', 'Windows2022', 'Ubuntu'],
  ),
  ...cases('images with no family', field(nodeClass, 'amiSelectorTerms'), [], [[{ id: 'ami-1' }]]),
  ...cases(
    'images',
    field(nodeClass, 'amiSelectorTerms', { amiFamily: 'Custom' }),
    [[{ id: 'ami-1' }, { name: 'n', owner: 'self' }, { tags }, { ssmParameter: '/p' }], many(30, () => ({ tags }))],
    [
      [],
      [{}],
      [{ owner: 'self' }],
      [{ id: 'i-1' }],
      [{ id: 'ami-1', name: 'n' }],
      [{ alias: 'al2@latest', tags }],
      [{ alias: 'al2@latest' }, { id: 'ami-1' }],
      [{ tags: { a: '' } }],
      [{ tags: { '': 'a' } }],
      many(31, () => ({ tags })),
    ],
  ),
  ...cases(
    'subnets',
    field(nodeClass, 'subnetSelectorTerms'),
    [
      [{ id: 'subnet-1' }, { tags }],
      [{ id: 'subnet-1', tags }, { tags }],
    ],
    [[], [{}], [{ id: 'sg-1' }], [{ id: 'subnet-1', tags }]],
  ),
  ...cases(
    'selector tags counted',
    (count) => nodeClass({ subnetSelectorTerms: [{ tags: Object.fromEntries(many(count, (n) => [`k${n}`, 'v'])) }] }),
    [20],
    [21],
    { serverOnly: true },
  ),
  ...cases(
    'security groups',
    field(nodeClass, 'securityGroupSelectorTerms'),
    [
      [{ id: 'sg-1' }, { name: 'n' }],
      [{ name: 'n', tags }, { tags }],
    ],
    [[], [{}], [{ id: 'sg-1', name: 'n' }], [{ name: 'n', tags }]],
  ),
  ...cases(
    'reservations',
    field(nodeClass, 'capacityReservationSelectorTerms'),
    [[{ id: 'cr-1' }], [{ tags, ownerID: '123456789012' }], [{ instanceMatchCriteria: 'open' }]],
    [
      [],
      [{ ownerID: '123456789012' }],
      [{ id: 'cr-1', tags }],
      [{ tags, ownerID: '1' }],
      [{ instanceMatchCriteria: 'any' }],
    ],
  ),
  ...cases(
    'placement group',
    field(nodeClass, 'placementGroupSelector'),
    [{ name: 'n' }, { id: 'pg-1' }],
    [{}, { name: '' }, { id: 'x' }, { name: 'n', id: 'pg-1' }],
  ),
  ...cases(
    'tag key',
    (key) => nodeClass({ tags: { [key]: 'v' } }),
    ['Name', 'karpenter.sh/discovery'],
    [
      '',
      'eks:eks-cluster-name',
      'kubernetes.io/cluster/a',
      'karpenter.sh/nodepool',
      'karpenter.sh/nodeclaim',
      'karpenter.k8s.aws/ec2nodeclass',
    ],
  ),
  ...cases(
    'volume size',
    (volumeSize) => disk({ volumeSize }),
    ['1Gi', '59000Gi', '64000G', '58Ti', '64T'],
    ['0Gi', '59001Gi', '64001G', '59Ti', '65T', '100GB', '500Mi', '1.5Ti', 100],
  ),
  ...cases(
    'volume',
    disk,
    [
      { snapshotID: 'snap-1' },
      { snapshotID: 'snap-1', volumeInitializationRate: 300 },
      { volumeSize: '9Gi', volumeType: 'io2', iops: 1 },
    ],
    [
      {},
      { volumeSize: '9Gi', volumeType: 'gp4' },
      { volumeSize: '9Gi', volumeInitializationRate: 100 },
      { snapshotID: 'snap-1', volumeInitializationRate: 99 },
    ],
  ),
  ...cases(
    'disks',
    field(nodeClass, 'blockDeviceMappings'),
    [[{ rootVolume: true }, { rootVolume: false }, {}]],
    [[{ rootVolume: true }, { rootVolume: true }], many(51, () => ({}))],
  ),
  ...cases(
    'interfaces',
    field(nodeClass, 'networkInterfaces'),
    [[], [nic(0, 0), nic(0, 1, 'efa-only'), nic(1, 0, 'efa-only')]],
    [
      [nic(0, 1)],
      [nic(0, 0, 'efa-only')],
      [nic(0, 0), nic(0, 0)],
      [nic(0, 0), nic(1, 0, 'efa-only'), nic(1, 1, 'efa-only')],
      [nic(0, 0), nic(-1, 1)],
      [{ deviceIndex: 0 }],
    ],
  ),
  ...cases(
    'connection tracking',
    field(nodeClass, 'connectionTracking'),
    [{ udpTimeout: 30 }, { tcpEstablishedTimeout: 432_000, udpStreamTimeout: 180 }],
    [{}, { udpTimeout: 61 }, { udpStreamTimeout: 59 }, { tcpEstablishedTimeout: 432_001 }],
  ),
  ...cases(
    'metadata options',
    field(nodeClass, 'metadataOptions'),
    [{}, { httpPutResponseHopLimit: 64, httpTokens: 'optional' }],
    [{ httpPutResponseHopLimit: 0 }, { httpTokens: 'disabled' }, { httpEndpoint: true }],
  ),
  ...cases(
    'class',
    nodeClass,
    [
      { instanceStorePolicy: 'RAID0' },
      { ipPrefixCount: 0 },
      { cpuOptions: { nestedVirtualization: 'enabled' } },
      { kubelet: { maxPods: 110, serializeImagePulls: false } },
    ],
    [
      { instanceStorePolicy: 'RAID1' },
      { ipPrefixCount: -1 },
      { cpuOptions: { nestedVirtualization: 'on' } },
      { detailedMonitoring: 'true' },
      { userData: {} },
      { kubelet: 'a' },
    ],
  ),
];

const overlay = (spec) => nodeOverlay('case', spec);
const buffer = (spec) => capacityBuffer('case', spec);
const scalableRef = { kind: 'Deployment', name: 'web' };
const podTemplateRef = { name: 'spare' };

const OTHERS = [
  ...cases(
    'overlay key',
    (key) => overlay({ requirements: [exists(key)] }),
    [...FREE_KEYS, 'karpenter.sh/nodepool'],
    [...RESERVED_KEYS, ...AWS_ONLY_KEYS],
  ),
  ...cases(
    'overlay adjustment',
    field(overlay, 'priceAdjustment'),
    ['+1', '-.5', '+250%', '-99.9%', '-100%'],
    ['10%', '5', '-101%', '-'],
  ),
  ...cases(
    'overlay',
    overlay,
    [{}, { price: '0.25', weight: 10_000 }, { capacity: { 'a.io/fuse': 1 } }],
    [
      { price: '-1' },
      { price: 1 },
      { price: '1', priceAdjustment: '+1' },
      { capacity: { cpu: 1 } },
      { weight: 0 },
      { requirements: [compares('NotIn')] },
    ],
  ),
  ...cases(
    'buffer',
    buffer,
    [{ scalableRef, percentage: 20 }, { podTemplateRef, replicas: 0 }, { podTemplateRef, limits: { cpu: 4 } }, {}],
    [
      { podTemplateRef },
      { podTemplateRef, scalableRef, replicas: 1 },
      { scalableRef, replicas: -1 },
      { scalableRef: { name: 'web' } },
    ],
  ),
];

export const CASES: Case[] = JSON.parse(JSON.stringify([...POOLS, ...CLAIMS, ...CLASSES, ...OTHERS]));

/** What may not change once an object exists: a name, the object, a merge patch, and whether it is accepted. */
export const UPDATES = [
  ['a weight is added', pool({}), { spec: { weight: 5 } }, true],
  ['a pool becomes static', pool({}), { spec: { replicas: 1 } }, false],
  ['a static pool is resized', pool({ replicas: 1 }), { spec: { replicas: 2 } }, true],
  ['a static pool becomes dynamic', pool({ replicas: 1 }), { spec: { replicas: null } }, false],
  ['a pool names another class', pool({}), { spec: { template: { spec: { nodeClassRef: { name: 'b' } } } } }, true],
  ['a pool names another kind', pool({}), { spec: { template: { spec: { nodeClassRef: { kind: 'B' } } } } }, false],
  ['a pool names another group', pool({}), { spec: { template: { spec: { nodeClassRef: { group: 'b' } } } } }, false],
  ['a claim is labelled', claim({}), { metadata: { labels: { a: 'b' } } }, true],
  ["a claim's spec changes", claim({}), { spec: { expireAfter: '1h' } }, false],
] as const;
