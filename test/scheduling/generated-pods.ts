import type { Dice } from './dice.ts';
import { A, ARCH, B, C, CAPACITY_TYPE, CPUS, FAMILY, GPU, HOSTNAME, TYPE, ZONE } from './planning.ts';

export const ZONES = [A, B, C];
/** Begins the name of a claim that several pods mount. */
export const SHARED = 'shared-';
export const TIERS = ['gold', 'silver', 'bronze'];
export const OVERHEAD = { cpu: '250m', memory: '120Mi' };
export const TAINTS = [
  { key: 'dedicated', value: 'batch', effect: 'NoSchedule' },
  { key: 'dedicated', value: 'web', effect: 'NoExecute' },
  { key: 'fragile', effect: 'PreferNoSchedule' },
];

const APPS = ['web', 'api', 'db'];
const TOLERATIONS = [
  { operator: 'Exists' },
  { key: 'dedicated', operator: 'Exists' },
  { key: 'dedicated', operator: 'Exists', effect: 'NoSchedule' },
  { key: 'dedicated', value: 'batch' },
  { key: 'dedicated', operator: 'Equal', value: 'web', effect: 'NoExecute' },
  { key: 'fragile', operator: 'Exists' },
];

export function nodeRequirement({ one, some }: Dice) {
  const listed = (key: string, values: string[]) => ({
    key,
    operator: one(['In', 'In', 'NotIn']),
    values: some(values),
  });
  return one<() => object>([
    () => listed(one([ZONE, ZONE, 'failure-domain.beta.kubernetes.io/zone']), ZONES),
    () => listed(one([ARCH, 'beta.kubernetes.io/arch']), ['amd64', 'arm64']),
    () => listed(CAPACITY_TYPE, ['spot', 'on-demand']),
    () => listed(FAMILY, ['c6i', 'm6i', 'm6g', 'g4dn']),
    () => listed('tier', TIERS),
    () => listed(one(['karpenter.sh/nodepool', HOSTNAME]), ['pool-0', 'pool-1', 'node-0']),
    () => ({ key: CPUS, operator: one(['Gt', 'Lt']), values: [one(['2', '4', '8'])] }),
    () => ({
      key: one(['tier', 'team', 'karpenter.k8s.aws/instance-gpu-name']),
      operator: one(['Exists', 'DoesNotExist']),
    }),
  ])();
}

function labelSelector({ one, some, chance }: Dice, app: string) {
  if (chance(0.75)) return { matchLabels: { app } };
  return one([
    { matchExpressions: [{ key: 'app', operator: 'In', values: some(APPS) }] },
    { matchExpressions: [{ key: 'app', operator: 'In', values: some(APPS) }] },
    {
      matchExpressions: [
        { key: 'app', operator: 'NotIn', values: [app] },
        { key: 'app', operator: 'Exists' },
      ],
    },
  ]);
}

const topologyKey = ({ one }: Dice) =>
  one([ZONE, ZONE, ZONE, HOSTNAME, HOSTNAME, HOSTNAME, CAPACITY_TYPE, 'tier', TYPE]);

function podTerm(dice: Dice, app: string) {
  const { one, maybe } = dice;
  // A daemon that has yet to start counts only on its own node, as docs/scheduling.md says.
  const daemon = { topologyKey: HOSTNAME, labelSelector: { matchLabels: { daemon: 'agent-0' } } };
  return {
    topologyKey: topologyKey(dice),
    labelSelector: labelSelector(dice, one([app, one(APPS)])),
    ...maybe(0.1, () => daemon),
    ...maybe(0.15, () => ({ [one(['matchLabelKeys', 'mismatchLabelKeys'])]: ['revision'] })),
    ...maybe(0.3, () =>
      one([
        { namespaces: ['blue', 'default'] },
        { namespaceSelector: {} },
        { namespaceSelector: { matchLabels: { side: 'blue' } } },
      ]),
    ),
  };
}

function spreads(dice: Dice, app: string) {
  const { one, maybe, times, chance } = dice;
  return [...new Set(times(1, 2, () => topologyKey(dice)))].map((key) => ({
    topologyKey: key,
    maxSkew: one([1, 1, 2]),
    labelSelector: labelSelector(dice, app),
    matchLabelKeys: maybe(0.2, () => ['revision']),
    nodeAffinityPolicy: maybe(0.3, () => one(['Honor', 'Ignore'])),
    nodeTaintsPolicy: maybe(0.3, () => one(['Honor', 'Ignore'])),
    ...(chance(0.8)
      ? { whenUnsatisfiable: 'DoNotSchedule', minDomains: maybe(0.25, () => one([2, 3, 4])) }
      : { whenUnsatisfiable: 'ScheduleAnyway' }),
  }));
}

function affinity(dice: Dice, app: string) {
  const { maybe, times, between } = dice;
  const nodeTerm = () => ({ matchExpressions: times(1, 2, () => nodeRequirement(dice)) });
  const podRules = (odds: number) => ({
    requiredDuringSchedulingIgnoredDuringExecution: maybe(odds, () =>
      times(1, dice.one([1, 1, 2]), () => podTerm(dice, app)),
    ),
    preferredDuringSchedulingIgnoredDuringExecution: maybe(0.1, () => [
      { weight: between(1, 100), podAffinityTerm: podTerm(dice, app) },
    ]),
  });
  return {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: maybe(0.25, () => ({ nodeSelectorTerms: times(1, 2, nodeTerm) })),
      preferredDuringSchedulingIgnoredDuringExecution: maybe(0.15, () =>
        times(1, 2, () => ({ weight: between(1, 100), preference: nodeTerm() })),
      ),
    },
    podAffinity: podRules(0.15),
    podAntiAffinity: podRules(0.25),
  };
}

export const hostPort = ({ one }: Dice) => ({
  containerPort: 80,
  hostPort: one([80, 443]),
  protocol: one(['TCP', 'TCP', 'UDP']),
  hostIP: one([undefined, undefined, '10.0.0.1', '10.0.0.2']),
});

/** Containers that between them use every part of the request rule. */
function demands(dice: Dice) {
  const { one, maybe, times, chance } = dice;
  const amounts = () => ({
    cpu: one(['100m', '250m', '250m', '500m', '900m', '1500m', '3']),
    memory: one(['128Mi', '512Mi', '1Gi', '1500M', '3Gi', '6Gi']),
  });
  const container = (name: string) => ({
    name,
    image: 'pause',
    resources: { [chance(0.2) ? 'limits' : 'requests']: amounts() },
  });
  const main = { ...container('main'), ports: maybe(0.15, () => [hostPort(dice)]) };
  if (chance(0.08)) main.resources.limits = { ...main.resources.limits, [GPU]: '1' };
  if (chance(0.05)) return { containers: [{ name: 'main', image: 'pause' }], resources: { requests: amounts() } };
  return {
    containers: [main],
    initContainers: maybe(0.2, () =>
      times(1, 2, (index) => ({ ...container(`init-${index}`), restartPolicy: maybe(0.5, () => 'Always') })),
    ),
    ...maybe(0.1, () => ({ runtimeClassName: 'heavy', overhead: OVERHEAD })),
  };
}

export const tolerations = ({ maybe, some }: Dice) => maybe(0.5, () => some(TOLERATIONS, 1, 2));

/** Options for the `pod` builder. Workloads share a few `app` labels, so that their rules bear on each other. */
export function workload(dice: Dice) {
  const { one, maybe } = dice;
  const app = one(APPS);
  return {
    namespace: one(['default', 'default', 'default', 'blue']),
    labels: { app, revision: one(['r1', 'r2']) },
    nodeSelector: maybe(0.15, () =>
      one([{ [ZONE]: one(ZONES) }, { [ARCH]: 'amd64' }, { tier: one(TIERS) }, { team: 'a' }]),
    ),
    tolerations: tolerations(dice),
    affinity: affinity(dice, app),
    spread: maybe(0.4, () => spreads(dice, app)),
    spec: demands(dice),
  };
}
