import type { Instance } from '../../sandbox/aws/ec2/state.ts';
import { Random } from '../../sandbox/memory/random.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { DAY_MS, HOUR_MS, toTimestamp } from '../../shared/model/time.ts';
import { TAG } from '../../shared/providers/ec2/api/tag-keys.ts';
import { bundledCatalog } from '../../shared/providers/ec2/catalog/bundled.ts';
import { deployment, nodePool } from '../../test/builders/index.ts';
import { type App, controllerOf, MANAGED_FIELDS, podOf } from './generated-pods.ts';

const INSTANCE_TYPE = 'm6i.4xlarge';
const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
const DAEMONS = ['cni', 'kube-proxy', 'logs'];
const APP_PODS_PER_NODE = 27;
const PODS_PER_APP = 45;
const NAMESPACES = 200;

/** Objects by plural. Pods are made afresh each time, since all of them together would fill the memory. */
export interface GeneratedCluster {
  readonly objects: Readonly<Record<string, KubeObject[]>>;
  readonly podsByNode: ReadonlyMap<string, readonly (() => KubeObject)[]>;
  readonly instances: readonly Instance[];
  /** Further Deployments, whose pods are all waiting. */
  arrivals(count: number): Record<string, KubeObject[]>;
}

type Specimens = Record<'pool' | 'nodeClass' | 'claim' | 'node', KubeObject> & { instance: Instance };

/** A claim names every type that its pods would fit, which is most of its size. A real one also has managed fields. */
function widened(claim: KubeObject): KubeObject {
  const values = bundledCatalog().specs.flatMap(({ name, vcpus, arch }) =>
    vcpus >= 16 && arch === 'amd64' ? name : [],
  );
  const spec = Object(claim.spec);
  const requirements = spec.requirements.map((each: { key: string }) =>
    each.key === LABEL.instanceType ? { ...each, values } : each,
  );
  return { ...claim, metadata: { ...claim.metadata, managedFields: MANAGED_FIELDS }, spec: { ...spec, requirements } };
}

/** A pool, a class, a claim, a Node and an instance as Joiner itself leaves them. */
async function specimens(): Promise<Specimens> {
  const world = simulate([
    nodePool('general'),
    deployment('seed', { nodeSelector: { [LABEL.instanceType]: INSTANCE_TYPE } }),
  ]);
  await world.settle();
  const first = (kind: string): KubeObject => world.list(kind)[0] as KubeObject;
  const [instance] = world.instances;
  if (!instance) throw new Error('The specimen cluster launched nothing.');
  const claim = widened(first('NodeClaim'));
  return { pool: first('NodePool'), nodeClass: first('EC2NodeClass'), claim, node: first('Node'), instance };
}

/** About the size of a kubelet's list of images and the API server's record of who wrote which field. */
const NODE_BULK = Array.from({ length: 30 }, (_, index) => ({
  names: [`images.example/team/app-${index}@sha256:${'0123456789abcdef'.repeat(4)}`],
  sizeBytes: 1e8,
}));

const claimNameOf = (index: number): string => `general-${index.toString(36).padStart(5, 'x')}`;
const instanceIdOf = (index: number): string => `i-${(index * 2654435761).toString(16).padStart(17, '0')}`;

function copy(specimen: KubeObject, index: number, random: Random, createdAt: number): KubeObject {
  const { metadata, spec, status } = Object(specimen);
  const zone = index % ZONES.length;
  const text = JSON.stringify({ ...specimen, metadata: { ...metadata, uid: random.uuid() }, spec, status })
    .replace(/ip-[\d-]+\.ec2/g, `ip-10-${zone}-${index >> 8}-${index & 255}.ec2`)
    .replace(/general-\w{5}/g, claimNameOf(index))
    .replace(/i-[0-9a-f]{17}/g, instanceIdOf(index))
    .replace(/(zone":"|\/\/\/)us-east-1a/g, `$1${ZONES[zone]}`)
    .replace(/use1-az1/g, `use1-az${zone + 1}`)
    .replace(/2026-07-20T[\d:]+Z/g, toTimestamp(createdAt))
    // Image and subnet ids differ from one world to the next, and would make every node drifted.
    .replace(/\\"traits\\":\{[^}]*\}/, '\\"traits\\":{}');
  return JSON.parse(text);
}

const appOf = (index: number, random: Random): App => ({
  kind: 'ReplicaSet',
  name: `app-${index}`,
  hash: random.id(10),
  namespace: `team-${index % NAMESPACES}`,
  cpu: `${random.pick([250, 400, 500, 750])}m`,
  memory: `${random.pick([512, 1024, 2048, 3072])}Mi`,
  spreads: index % 5 === 0,
  replicas: 0,
});

const budgetOf = ({ name, namespace }: App): KubeObject => ({
  metadata: { name, namespace, generation: 1 },
  spec: { maxUnavailable: 1, selector: { matchLabels: { app: name } } },
  status: { disruptionsAllowed: 1, observedGeneration: 1 },
});

/** Thirty pods a node, placed at random: three daemons, and the rest from Deployments of 45 replicas on average. */
export async function generateCluster(nodeCount: number, now: number): Promise<GeneratedCluster> {
  const random = new Random(1);
  const { pool, nodeClass, claim, node, instance } = await specimens();
  const appCount = Math.round((nodeCount * APP_PODS_PER_NODE) / PODS_PER_APP);
  const apps = Array.from({ length: appCount }, (_, index) => appOf(index, random));
  const small = { kind: 'DaemonSet', namespace: 'kube-system', cpu: '50m', memory: '64Mi' } as const;
  const daemons = DAEMONS.map((name): App => ({ ...appOf(1, random), ...small, name }));
  const [nodes, nodeclaims]: [KubeObject[], KubeObject[]] = [[], []];
  const podsByNode = new Map<string, (() => KubeObject)[]>();

  for (let index = 0; index < nodeCount; index++) {
    const bornAt = now - random.between(HOUR_MS, 10 * DAY_MS);
    const made = copy(node, index, random, bornAt);
    const nodeName = made.metadata.name ?? '';
    nodes.push({ ...made, status: { ...Object(made.status), images: NODE_BULK } });
    nodeclaims.push(copy(claim, index, random, bornAt));
    const tenants = [...daemons, ...Array.from({ length: APP_PODS_PER_NODE }, () => random.pick(apps))];
    const pods = tenants.map((app) => {
      const facts = { suffix: random.id(5), uid: random.uuid(), createdAt: random.between(bornAt, now - HOUR_MS / 2) };
      app.replicas++;
      return () => podOf(app, { ...facts, nodeName });
    });
    podsByNode.set(nodeName, pods);
  }

  const names = ['kube-system', ...new Set(apps.map(({ namespace }) => namespace))];
  const objects = {
    nodes,
    nodeclaims,
    nodepools: [pool],
    ec2nodeclasses: [{ ...nodeClass, status: undefined }],
    namespaces: names.map((name) => ({ metadata: { name, uid: random.uuid() } })),
    csinodes: nodes.map(({ metadata: { name } }) => ({
      metadata: { name },
      spec: { drivers: [{ name: 'ebs.csi.aws.com', allocatable: { count: 25 } }] },
    })),
    daemonsets: daemons.map((app) => controllerOf(app, 'DaemonSet')),
    deployments: apps.map((app) => controllerOf(app, 'Deployment')),
    replicasets: apps.map((app) => controllerOf(app, 'ReplicaSet')),
    poddisruptionbudgets: apps.filter((_, index) => index % 10 === 0).map(budgetOf),
  };

  const instances = nodes.map((_, index): Instance => {
    const zone = index % ZONES.length;
    const own = { [TAG.nodeClaim]: claimNameOf(index), [TAG.clusterUid]: objects.namespaces[0]?.metadata.uid ?? '' };
    return {
      ...instance,
      id: instanceIdOf(index),
      zone: { name: ZONES[zone] ?? '', id: `use1-az${zone + 1}` },
      tags: { ...instance.tags, ...own },
    };
  });

  let nextApp = appCount;
  function arrivals(count: number): Record<string, KubeObject[]> {
    // Too large for the room that is left on any node.
    const large = { cpu: '6', memory: '12Gi', replicas: 50 };
    const added = Array.from({ length: count / 50 }, () => ({ ...appOf(nextApp++, random), ...large }));
    const waiting = (app: App) => podOf(app, { suffix: random.id(5), uid: random.uuid(), createdAt: Date.now() });
    return {
      deployments: added.map((app) => controllerOf(app, 'Deployment')),
      replicasets: added.map((app) => controllerOf(app, 'ReplicaSet')),
      pods: added.flatMap((app) => Array.from({ length: app.replicas }, () => waiting(app))),
    };
  }
  return { objects, podsByNode, instances, arrivals };
}
