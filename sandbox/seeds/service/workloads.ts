import { LABEL, SAFE_TO_EVICT } from '../../../shared/model/labels.ts';
import type { Manifest } from '../../memory/kube/store.ts';
import type { Random } from '../../memory/random.ts';
import { POD_ANNOTATION } from '../../nodes/pod-runner.ts';

/** What the largest instance type has left for pods, less what packing wastes. */
const MILLICORES_A_NODE = 3600;
const LARGEST_POD_MILLICORES = 1800;

export const TRAITS = [
  'pods that tolerate everything',
  'pods without an owner',
  'pods that are not safe to evict',
  'pods that share a volume',
  'pods that crash',
  'pods that start slowly',
  'pods that spread over zones',
] as const;
export type Trait = (typeof TRAITS)[number];

/** Pods of one template, all labelled `app: <name>`. */
export interface Workload {
  readonly name: string;
  readonly kind: 'Deployment' | 'StatefulSet' | 'Job' | 'Pod';
  readonly replicas: number;
  readonly trait?: Trait;
  readonly budget?: { readonly maxUnavailable: number | string } | { readonly minAvailable: number | string };
}

const STORAGE_CLASS = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name: 'ebs' },
  provisioner: 'ebs.csi.aws.com',
  volumeBindingMode: 'WaitForFirstConsumer',
};
const DISK = { storageClassName: 'ebs', accessModes: ['ReadWriteOnce'] };

/** Mostly near `least`, since a seed's cost grows with its size. */
const skewed = (random: Random, least: number, most: number): number =>
  least + Math.floor(random.next() ** 5 * (most - least + 1));

export function drawSize(random: Random): { nodes: number; pods: number } {
  const nodes = skewed(random, 10, 60);
  return { nodes, pods: random.between(3 * nodes, 5 * nodes) };
}

function drawBudget(random: Random, replicas: number): Workload['budget'] {
  return random.pick([
    { maxUnavailable: 1 },
    { maxUnavailable: '25%' },
    { minAvailable: '50%' },
    { minAvailable: Math.floor(replicas / 2) },
  ]);
}

function withTrait(random: Random, trait: Trait): Workload {
  const name = trait.split(' ').at(-1) ?? '';
  if (trait === 'pods without an owner') return { name, trait, kind: 'Pod', replicas: random.between(1, 2) };
  const isFew = trait === 'pods that are not safe to evict' || trait === 'pods that share a volume';
  const replicas = isFew ? 2 : random.between(2, 4);
  const hasBudget = !isFew && random.chance(0.5);
  return { name, trait, kind: 'Deployment', replicas, budget: hasBudget ? drawBudget(random, replicas) : undefined };
}

/** Exactly `pods` pods: a StatefulSet, a Job, a workload for each trait, and plain Deployments for the rest. */
export function drawWorkloads(random: Random, pods: number, traits: readonly Trait[]): Workload[] {
  const members = random.between(1, 3);
  const workloads: Workload[] = [
    { name: 'db', kind: 'StatefulSet', replicas: members, budget: members > 2 ? { maxUnavailable: 1 } : undefined },
    { name: 'report', kind: 'Job', replicas: random.between(1, 2) },
    ...traits.map((trait) => withTrait(random, trait)),
  ];
  let left = pods - workloads.reduce((sum, { replicas }) => sum + replicas, 0);
  while (left > 0) {
    const replicas = Math.min(left, random.chance(0.4) ? random.between(1, 3) : random.between(4, pods / 2));
    const budget = replicas > 1 && random.chance(0.3) ? drawBudget(random, replicas) : undefined;
    workloads.push({ name: `web${workloads.length}`, kind: 'Deployment', replicas, budget });
    left -= replicas;
  }
  return workloads;
}

export function podTemplate(name: string, millicores: number, annotations: object = {}, spec: object = {}): Manifest {
  const containers = [{ name, image: 'pause', resources: { requests: { cpu: `${millicores}m`, memory: '128Mi' } } }];
  return { metadata: { labels: { app: name }, annotations: { ...annotations } }, spec: { containers, ...spec } };
}

function templateOf(random: Random, { name, kind, trait }: Workload, millicores: number): Manifest {
  const startSeconds = trait === 'pods that start slowly' ? random.between(60, 180) : random.pick([0, 5, 15]);
  const annotations = {
    [POD_ANNOTATION.startAfter]: `${startSeconds}s`,
    [POD_ANNOTATION.stopAfter]: `${random.pick([0, 0, 10])}s`,
    ...(kind === 'Job' && { [POD_ANNOTATION.finishAfter]: `${random.between(10, 40)}m` }),
    ...(trait === 'pods that crash' && { [POD_ANNOTATION.crashAfter]: '0s' }),
    ...(trait === 'pods that are not safe to evict' && { [SAFE_TO_EVICT]: 'false' }),
  };
  const labelSelector = { matchLabels: { app: name } };
  const together = [{ labelSelector, topologyKey: LABEL.hostname }];
  const specs: Partial<Record<Trait, object>> = {
    'pods that tolerate everything': {
      tolerations: [{ operator: 'Exists', effect: random.pick(['NoSchedule', 'NoSchedule', '']) || undefined }],
    },
    // A ReadWriteOnce volume attaches to one node, so its users ask to be together.
    'pods that share a volume': {
      volumes: [{ name: 'data', persistentVolumeClaim: { claimName: name } }],
      affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: together } },
    },
    'pods that spread over zones': {
      topologySpreadConstraints: [
        { labelSelector, topologyKey: LABEL.zone, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' },
      ],
    },
  };
  return podTemplate(name, millicores, annotations, trait && specs[trait]);
}

function manifestsOf(random: Random, workload: Workload, millicores: number): Manifest[] {
  const { name, kind, replicas, trait, budget } = workload;
  const template = templateOf(random, workload, millicores);
  const metadata = { name };
  if (kind === 'Pod') {
    return Array.from({ length: replicas }, (_, index) => ({
      apiVersion: 'v1',
      kind,
      metadata: { ...template.metadata, name: `${name}-${index}` },
      spec: template.spec,
    }));
  }
  if (kind === 'Job') {
    const spec = { parallelism: replicas, completions: 2 * replicas, template };
    return [{ apiVersion: 'batch/v1', kind, metadata, spec }];
  }
  const selector = { matchLabels: { app: name } };
  const hasDisks = kind === 'StatefulSet' && random.chance(0.8);
  const volumeClaimTemplates = hasDisks ? [{ metadata: { name: 'data' }, spec: DISK }] : undefined;
  return [
    ...(trait === 'pods that share a volume'
      ? [{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec: DISK }]
      : []),
    { apiVersion: 'apps/v1', kind, metadata, spec: { replicas, selector, template, volumeClaimTemplates } },
    ...(budget
      ? [{ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec: { selector, ...budget } }]
      : []),
  ];
}

/** Pods are of uneven sizes, which together fill about this many nodes. */
export function manifestsFor(random: Random, workloads: readonly Workload[], nodes: number): Manifest[] {
  const weighted = workloads.map((workload) => ({ workload, weight: random.between(7, 13) }));
  const total = weighted.reduce((sum, { workload, weight }) => sum + workload.replicas * weight, 0);
  const sized = weighted.flatMap(({ workload, weight }) => {
    const millicores = Math.floor((nodes * MILLICORES_A_NODE * weight) / total);
    return manifestsOf(random, workload, Math.min(LARGEST_POD_MILLICORES, millicores));
  });
  return [STORAGE_CLASS, ...sized];
}
