import { toResourceList } from '../../shared/model/resources.ts';
import {
  csiNode,
  daemonSet,
  limitRange,
  namespace,
  node,
  nodePool,
  pod,
  storageClass,
  volume,
  volumeClaim,
} from '../builders/index.ts';
import { faultsOn, loadOf } from '../checker/check-plan.ts';
import { Input } from '../checker/input.ts';
import { withOlderNames } from '../checker/kubernetes.ts';
import { type Dice, diceOf } from './dice.ts';
import { hostPort, nodeRequirement, SHARED, TAINTS, TIERS, tolerations, workload, ZONES } from './generated-pods.ts';
import { A, B, C, CPUS, EBS, marketOf, TYPE, typesIn, withShortage, withTypes, ZONE } from './planning.ts';

const MARKET = withTypes(
  marketOf(/^(t3\.medium|[cmr]6i\.large|m6i\.xlarge|m6g\.(x|2x)large|c6i\.4xlarge|g4dn\.xlarge)$/),
  // Low enough for a few pods to reach.
  ({ name }) => ({ volumeLimits: { [EBS]: name.endsWith('.large') ? 2 : 3 } }),
);
const TYPES = typesIn(MARKET);

const SAN = 'san.example.com';

/** The same in every case, so that one control plane can hold many. */
export const FIXTURES = [
  namespace('blue', { side: 'blue' }),
  namespace('agents'),
  limitRange('defaults', { cpu: '300m', memory: '200Mi' }, { namespace: 'agents' }),
  storageClass('anywhere'),
  storageClass('two-zones', { zones: [A, B] }),
  // Of two default classes the newer counts, and in one second the first by name.
  storageClass('older-default', { zones: [A], isDefault: true }),
  storageClass('newer-default', { zones: [B, C], isDefault: true }),
  { ...storageClass('metered'), provisioner: SAN },
  { apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name: SAN }, spec: { storageCapacity: true } },
  ...[
    [A, '1Ti', '512Mi'],
    [B, '1Ti'],
    [C, '100Mi'],
  ].map(([zone, capacity, maximumVolumeSize]) => ({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'CSIStorageCapacity',
    metadata: { name: zone, namespace: 'default' },
    storageClassName: 'metered',
    nodeTopology: { matchLabels: { [ZONE]: zone } },
    capacity,
    maximumVolumeSize,
  })),
];

function pool({ one, some, maybe, between }: Dice, index: number) {
  const types = some(TYPES, 2, 4).map(({ name }) => name);
  const requirements = [
    { key: TYPE, operator: 'In', values: types, minValues: maybe(0.08, () => 2) },
    maybe(0.1, () => ({ key: CPUS, operator: one(['Gte', 'Lte']), values: ['4'] })),
    maybe(0.3, () => ({ key: 'tier', operator: 'In', values: some(TIERS) })),
  ];
  return nodePool(`pool-${index}`, {
    requirements: requirements.filter(Boolean),
    zones: maybe(0.35, () => some(ZONES)),
    capacityTypes: one([['on-demand'], ['on-demand'], ['spot'], ['spot', 'on-demand']]),
    nodeLabels: maybe(0.3, () => ({ team: one(['a', 'b']) })),
    taints: maybe(0.25, () => [one(TAINTS)]),
    startupTaints: maybe(0.1, () => [{ key: 'network-not-ready', effect: 'NoSchedule' }]),
    weight: maybe(0.4, () => one([10, 50])),
    limits: maybe(0.15, () => one([{ nodes: between(1, 4) }, { cpu: between(4, 24) }, { memory: '48Gi' }])),
    annotations: maybe(0.05, () => ({ 'joiner.sh/max-price-per-hour': '0.6' })),
  });
}

function daemon(dice: Dice, index: number) {
  const { one, maybe } = dice;
  const required = () => ({ nodeSelectorTerms: [{ matchExpressions: [nodeRequirement(dice)] }] });
  const container = {
    name: 'main',
    image: 'pause',
    resources: { requests: maybe(0.7, () => ({ cpu: one(['50m', '200m', '600m']), memory: '256Mi' })) },
    ports: maybe(0.15, () => [hostPort(dice)]),
  };
  const built = daemonSet(`agent-${index}`, {
    namespace: one(['agents', 'default']),
    tolerations: tolerations(dice),
    affinity: maybe(0.4, () => ({ nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required() } })),
    spec: { containers: [{ ...container, ports: index === 0 ? container.ports : undefined }] },
  });
  built.spec.template.metadata.labels = { daemon: built.metadata.name };
  built.spec.selector = { matchLabels: built.spec.template.metadata.labels };
  return built;
}

/** A node that no pool owns, with its daemons and whichever of some other pods fit on it. */
function occupiedNode(dice: Dice, name: string, input: Input, workloads: ReturnType<typeof workload>[]) {
  const { one, maybe, times, between, chance } = dice;
  const type = one(TYPES);
  const own = { ...maybe(0.3, () => ({ tier: one(TIERS) })), ...maybe(0.3, () => ({ team: 'a' })) };
  const labels = withOlderNames({
    ...type.labels,
    ...one(type.offerings).labels,
    ...own,
    'kubernetes.io/hostname': name,
  });
  const taints = maybe(0.2, () => [one(TAINTS)]) ?? [];
  const cordoned = chance(0.1);
  const cordon = cordoned ? [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' }] : [];
  const daemons = input.daemonsOn(name, labels, taints).map(({ id, namespace, labels, spec }) => {
    const built = pod(id.slice(namespace.length + 1), {
      namespace,
      nodeName: name,
      owner: `DaemonSet/${labels.daemon}`,
      spec,
    });
    return { ...built, metadata: { ...built.metadata, labels } };
  });
  const residents = [...daemons];
  const { allocatable } = type;
  for (const each of times(0, 3, (index) =>
    pod(`on-${name}-${index}`, { ...one(workloads), nodeName: name, deletedAt: maybe(0.1, () => 60_000) }),
  )) {
    const pods = [...residents, each];
    const machine = { name, labels, taints, pods, allocatable, charge: {}, volumeLimits: {} };
    if (faultsOn(input, machine, [], loadOf(pods)).length === 0) residents.push(each);
  }
  return [
    node(name, { labels, taints: [...taints, ...cordon], cordoned, allocatable: toResourceList(allocatable) }),
    csiNode(name, between(1, 3)),
    ...residents,
  ];
}

/** Replicas that share one claim, or each have a claim of their own, bound or yet to be, if they have any. */
function replicas({ one, maybe, times }: Dice, name: string, options: ReturnType<typeof workload>) {
  const { namespace } = options;
  const storage = maybe(0.4, () =>
    one([
      'bound',
      'bound',
      'kept',
      'anywhere',
      'two-zones',
      'metered',
      'default',
      'ReadWriteMany',
      'ReadWriteOnce',
      'ReadWriteOncePod',
    ]),
  );
  const bound = (own: string, accessModes?: string[]) => [
    volume(own, { zone: maybe(0.8, () => one(ZONES)) }),
    volumeClaim(own, { namespace, volumeName: own, accessModes }),
  ];
  if (storage?.startsWith('ReadWrite')) {
    const shared = `${SHARED}${name}`;
    return [
      ...bound(shared, [storage]),
      ...times(2, 5, (index) => pod(`${name}-${index}`, { ...options, volumeClaims: [shared] })),
    ];
  }

  function kept(own: string) {
    const { spec, ...rest } = volume(own, { zone: one(ZONES) });
    const waiting = { ...rest, spec: { ...spec, storageClassName: 'anywhere', claimRef: { namespace, name: own } } };
    return [waiting, volumeClaim(own, { namespace, storageClassName: 'anywhere' })];
  }
  const unbound = (own: string) => [
    volumeClaim(own, { namespace, storageClassName: storage === 'default' ? undefined : storage }),
  ];
  return times(1, 5, (index) => {
    const own = `${name}-${index}`;
    return storage
      ? [...({ bound, kept }[storage] ?? unbound)(own), pod(own, { ...options, volumeClaims: [own] })]
      : [pod(own, options)];
  }).flat();
}

/** A small cluster with pending pods under mixed constraints. One seed always gives the same one. */
export function generatedCluster(seed: number) {
  const dice = diceOf(seed);
  const { times, maybe, one, chance } = dice;
  const [shortZone, shortType] = [maybe(0.15, () => one(ZONES)), maybe(0.2, () => one(TYPES).name)];
  const market = withShortage(MARKET, ({ zone }, { name }) => zone === shortZone || name === shortType);
  const settings = { preferencePolicy: chance(0.1) ? 'Ignore' : 'Respect' };
  const setting = [
    ...FIXTURES,
    ...times(1, 3, (index) => pool(dice, index)),
    ...times(0, 2, (index) => daemon(dice, index)),
  ];
  const workloads = times(2, 5, () => workload(dice));
  const input = new Input(setting, market);
  const nodes = times(0, 3, (index) => occupiedNode(dice, `node-${index}`, input, [...workloads, workload(dice)]));
  const pending = workloads.map((options, index) => replicas(dice, `w${index}`, options));
  return { objects: [...setting, ...nodes.flat(), ...pending.flat()], market, settings };
}
