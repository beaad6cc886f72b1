import { DO_NOT_DISRUPT, LABEL } from '../../shared/model/labels.ts';
import { isDeleting, isReady } from '../memory/kube/objects.ts';
import type { Manifest } from '../memory/kube/store.ts';
import type { Random } from '../memory/random.ts';
import { POD_ANNOTATION } from '../nodes/pod-runner.ts';
import type { Happening, Story } from './story.ts';

export function workload(
  kind: string,
  name: string,
  cpu: string,
  annotations: object,
  spec: object,
  podSpec = {},
): Manifest {
  const labels = { app: name };
  const containers = [{ name, image: 'pause', resources: { requests: { cpu, memory: '256Mi' } } }];
  const template = { metadata: { labels, annotations }, spec: { containers, ...podSpec } };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template, ...spec },
  };
}

/** `web` always, and by chance its PDB, a protected `batch`, a daemon and a `db` with a volume. */
export function someWorkloads(random: Random): Manifest[] {
  const apart = { labelSelector: { matchLabels: { app: 'web' } }, topologyKey: LABEL.hostname };
  const affinity = random.chance(0.3)
    ? { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } }
    : undefined;
  const slowToStop = { [POD_ANNOTATION.stopAfter]: `${random.pick([0, 0, 5])}s` };
  const web = workload(
    'Deployment',
    'web',
    random.pick(['900m', '1500m', '3']),
    slowToStop,
    { replicas: random.between(1, 3) },
    { affinity },
  );
  const budget = { selector: apart.labelSelector, maxUnavailable: 1 };
  const disk = { metadata: { name: 'data' }, spec: { storageClassName: 'ebs', accessModes: ['ReadWriteOnce'] } };
  const ebs = { provisioner: 'ebs.csi.aws.com', volumeBindingMode: 'WaitForFirstConsumer' };
  const sometimes = (probability: number, ...objects: Manifest[]) => (random.chance(probability) ? objects : []);
  return [
    web,
    ...sometimes(0.5, {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: 'web' },
      spec: budget,
    }),
    ...sometimes(0.3, workload('Deployment', 'batch', '500m', { [DO_NOT_DISRUPT]: 'true' }, { replicas: 1 })),
    ...sometimes(0.2, workload('DaemonSet', 'agent', '100m', {}, {})),
    ...sometimes(
      0.1,
      { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name: 'ebs' }, ...ebs },
      workload('StatefulSet', 'db', '500m', {}, { replicas: 1, volumeClaimTemplates: [disk] }),
    ),
  ];
}

/** A pool whose disruption settings, limit and grace period are drawn at random. */
export function somePool(random: Random, name: string, template: object, spec: object = {}): Manifest {
  const disruption = {
    consolidationPolicy: random.pick(['WhenEmptyOrUnderutilized', 'WhenEmptyOrUnderutilized', 'WhenEmpty']),
    consolidateAfter: random.pick(['0s', '10s']),
    budgets: [{ nodes: random.pick(['1', '2', '50%']) }],
  };
  const terminationGracePeriod = random.chance(0.2) ? '60s' : undefined;
  return {
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodePool',
    metadata: { name },
    spec: { disruption, template: { spec: { terminationGracePeriod, ...template } }, ...spec },
  };
}

export function oneOf<Item>(items: readonly Item[], random: Random, act: (item: Item) => string): string | undefined {
  return items.length > 0 ? act(random.pick(items)) : undefined;
}

const scaleWeb: Happening = (world, random) => {
  const replicas = random.between(0, 4);
  world.scale('web', replicas);
  return `web is scaled to ${replicas}`;
};

const deleting =
  (kind: 'Node' | 'NodeClaim'): Happening =>
  (world, random) =>
    oneOf(
      (kind === 'Node' ? world.nodes : world.claims).filter((object) => !isDeleting(object)),
      random,
      ({ metadata }) => {
        world.delete(kind, metadata.name);
        return `${kind} ${metadata.name} is deleted`;
      },
    );

export const editPool: Happening = (world, random) => {
  world.patch('NodePool', 'main', { spec: { template: { metadata: { labels: { edition: random.id(4) } } } } });
  return 'the pool is edited, so that its nodes drift';
};

/** What an operator does to a claim that seems stuck. Its instance runs on, perhaps with a Ready Node. */
const ripOutClaim: Happening = (world, random) => {
  const joined = world.claims.filter(({ status }) =>
    world.nodes.some((node) => node.metadata.name === status?.nodeName && isReady(node)),
  );
  return oneOf(joined, random, ({ metadata: { name }, status }) => {
    const orphansNode = random.chance(0.7);
    if (orphansNode) world.patch('Node', status?.nodeName ?? '', { metadata: { ownerReferences: null } });
    world.patch('NodeClaim', name, { metadata: { finalizers: null } });
    if (world.get('NodeClaim', name)) world.delete('NodeClaim', name);
    return `NodeClaim ${name} is deleted with its finalizer taken off${orphansNode ? ', and --cascade=orphan' : ''}`;
  });
};

/** What users do on any infrastructure. */
export const EVERYDAY: Story['happenings'] = {
  scaling: [scaleWeb, 12],
  'an edited pool': [editPool, 4],
  'a deleted node': [deleting('Node'), 4],
  'a deleted claim': [deleting('NodeClaim'), 4],
  'a claim ripped out': [ripOutClaim, 1],
};
