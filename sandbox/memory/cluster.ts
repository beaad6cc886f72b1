import type { Outgoing } from '../../events/outgoing.ts';
import { clusterManifests } from '../../shared/config/manifests/cluster-manifests.ts';
import type { ClusterConfigInput } from '../../shared/deployment/cluster-config.ts';
import type { Named } from '../../shared/kube/kube.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { SECOND_MS } from '../../shared/model/time.ts';
import { ACCOUNT_ID, NODE_ROLE, REGION } from '../aws/aws.ts';
import type { Ec2 } from '../aws/ec2/ec2.ts';
import type { Instance } from '../aws/ec2/state.ts';
import { DISCOVERY_TAGS } from '../aws/region.ts';
import { type NodeBehaviour, type Nodes, startNodes } from '../nodes/ec2-nodes.ts';
import { createControlPlane, type MemoryControlPlane } from './control-plane.ts';
import type { Hub } from './hub.ts';
import { Endpoint } from './kube/endpoint.ts';
import { type Claim, controllerOf, isActive, isReady, type Node, type Pod, type Stored } from './kube/objects.ts';
import type { Manifest, ObjectStore } from './kube/store.ts';
import type { Table } from './kube/table.ts';
import { bind } from './scheduler/scheduler.ts';

const CLUSTER_ROLE = 'joiner-cluster';
const USUAL_NODES: NodeBehaviour = { registerMs: 20 * SECOND_MS, readyMs: 5 * SECOND_MS };
const USUAL_MANIFESTS = clusterManifests({ surge: true });

export interface ClusterOptions {
  /** As in joiner.yaml: `{ nodeRepair: true, registrationTimeout: '2m' }`. */
  readonly settings?: ClusterConfigInput['settings'];
  readonly mode?: ClusterConfigInput['mode'];
  /** Laid over the rest of its config. `false` makes an API server that Joiner is not told about. */
  readonly config?: Partial<ClusterConfigInput> | false;
  /** A cluster in another account is reached through a role there. */
  readonly accountId?: string;
  readonly region?: string;
  /** Not EKS: it is reached by a kubeconfig in a secret, and its config says how nodes join. */
  readonly selfManaged?: boolean;
  /** Further accounts for its pools: alias to account id. */
  readonly accounts?: Readonly<Record<string, string>>;
  /** How its machines boot. By default a Node comes 20 seconds after `running`, and is Ready 5 later. */
  readonly nodes?: NodeBehaviour;
  /** @default 10 */
  readonly volumeDetachSeconds?: number;
  /** CRDs and RBAC. @default Joiner's own, with surge allowed */
  readonly manifests?: readonly Manifest[];
}

/** Pools that come with no class get `default`, which selects the world's subnets and security group. */
const DEFAULT_CLASS = {
  apiVersion: 'karpenter.k8s.aws/v1',
  kind: 'EC2NodeClass',
  metadata: { name: 'default' },
  spec: {
    role: NODE_ROLE,
    amiSelectorTerms: [{ alias: 'al2023@latest' }],
    subnetSelectorTerms: [{ tags: DISCOVERY_TAGS }],
    securityGroupSelectorTerms: [{ tags: DISCOVERY_TAGS }],
  },
};

function withClass(objects: readonly Manifest[]): readonly Manifest[] {
  const has = (suffix: string) => objects.some(({ kind }) => kind?.endsWith(suffix));
  return has('NodePool') && !has('NodeClass') ? [DEFAULT_CLASS, ...objects] : objects;
}

/** `web`, or `shop/web` outside the default namespace. */
function named(path: string): Named {
  const [name = '', namespace = 'default'] = path.split('/').reverse();
  return { name, namespace };
}

const isDaemon = (pod: Pod): boolean => controllerOf(pod)?.kind === 'DaemonSet';

/** One cluster as its operator has it: what kubectl would do and show, at once and with no API server in between. */
export class Cluster {
  readonly name: string;
  readonly hub: Hub;
  readonly controlPlane: MemoryControlPlane;
  readonly store: ObjectStore;
  /** Where its pools and claims are: its own store, or a hub's. */
  pools: ObjectStore;
  readonly endpoint: Endpoint;
  readonly ec2: Ec2;
  readonly machines: Nodes;
  readonly #accounts: readonly Ec2[];
  #config: ClusterConfigInput;

  constructor(hub: Hub, name: string, objects: readonly Manifest[], options: ClusterOptions) {
    const { accountId = ACCOUNT_ID, region = REGION, accounts = {}, settings, mode } = options;
    const home = hub.aws.at(accountId, region);
    const places = [home, ...Object.values(accounts).map((id) => hub.aws.at(id, region))];
    const address = `https://${name}.invalid`;
    this.name = name;
    this.hub = hub;
    this.ec2 = home.ec2;
    this.#accounts = places.map(({ ec2 }) => ec2);
    this.controlPlane = createControlPlane(hub.clock, hub.random.fork(), options.volumeDetachSeconds);
    this.store = this.controlPlane.store;
    this.pools = this.store;
    this.endpoint = new Endpoint(name, this.controlPlane, hub.network);
    hub.endpoints.set(name, this.endpoint);
    const access = { endpoint: address, caBundle: 'Y2E=', serviceCidr: '172.20.0.0/16' };
    if (options.selfManaged) hub.aws.secrets.secrets.set(name, `server: ${address}`);
    else home.eks.clusters.set(name, { ...access, version: '1.34' });
    for (const place of places) hub.hearFrom(place);
    const booting = { ...USUAL_NODES, ...options.nodes, transport: this.endpoint.inside, clock: hub.clock };
    this.machines = startNodes({ ...booting, ec2: this.#accounts, cluster: { name, endpoint: address } });

    const aliases = Object.entries(accounts).map(([alias, id]) => [alias, this.#roleIn(id)]);
    const own = accountId === ACCOUNT_ID ? { accountId } : this.#roleIn(accountId);
    const join = options.selfManaged ? { ...access, kubernetesVersion: '1.34' } : undefined;
    const nodes = options.selfManaged ? { secretId: name } : { eks: name };
    const ec2 = { ...own, region, join, clusterName: name, accounts: Object.fromEntries(aliases) };
    this.#config = { version: 1, name, connections: { nodes }, ec2, settings, mode };
    if (options.config !== false) this.configure(options.config ?? {});
    this.apply(...(options.manifests ?? USUAL_MANIFESTS), ...withClass(objects));
  }

  /** Functions see a change within a minute. */
  configure(change: Partial<ClusterConfigInput>): void {
    this.#config = { ...this.#config, ...change };
    this.hub.serve(this.#config);
  }

  /** Creates or updates. As with kubectl, a status in the input is dropped, except a Node's. */
  apply(...objects: readonly Manifest[]): void {
    for (const object of objects) {
      const { namespace: name } = object.metadata ?? {};
      if (name && !this.store.namespaces.get({ name })) this.store.namespaces.create({ metadata: { name } });
      if (this.pools === this.store || !object.apiVersion?.startsWith('karpenter.'))
        this.store.apply(object, 'kubectl');
      else {
        const labels = { ...object.metadata?.labels, [LABEL.cluster]: this.name };
        this.pools.apply({ ...object, metadata: { ...object.metadata, labels } }, 'kubectl');
      }
    }
  }

  get(kind: string, name: string): Stored | undefined {
    return this.#table(kind).get(named(name));
  }

  list(kind: string): Stored[] {
    return this.#table(kind).list();
  }

  /** A merge patch, which may reach the status too. */
  patch(kind: string, name: string, patch: object): void {
    this.#table(kind).patch(named(name), patch);
    if ('status' in patch) this.#table(kind).patch(named(name), { status: patch.status }, 'status');
  }

  delete(kind: string, name: string): void {
    this.#table(kind).delete(named(name));
  }

  scale(name: string, replicas: number, kind = 'Deployment'): void {
    this.patch(kind, name, { spec: { replicas } });
  }

  /** Binds a pod whatever the scheduler would say, as happens when it has not seen a taint yet. */
  bind(pod: Manifest, nodeName: string): void {
    bind(this.store, this.store.apply(pod, 'kubectl') as Pod, nodeName);
  }

  /** Gives a function that ends the outage, for one with no set length. */
  apiOutage({ seconds, how = 'refuses' }: { seconds?: number; how?: 'refuses' | 'hangs' } = {}): () => void {
    const restart = this.endpoint.stop(how);
    if (seconds !== undefined) this.hub.clock.after(seconds * SECOND_MS, restart);
    return restart;
  }

  get nodes(): Node[] {
    return this.store.nodes.list();
  }

  get claims(): Claim[] {
    return (this.pools.find({ group: 'karpenter.sh', plural: 'nodeclaims' })?.list() ?? []) as Claim[];
  }

  /** Daemons' pods are left out. */
  get pods(): Pod[] {
    return this.store.pods.list().filter((pod) => !isDaemon(pod));
  }

  /** The names of the pods that should be running and are not. */
  get pendingPods(): string[] {
    return this.pods.filter((pod) => isActive(pod) && !isReady(pod)).map(({ metadata }) => metadata.name);
  }

  /** Every instance ever launched with this cluster's tag, in any of its accounts. */
  get everLaunched(): Instance[] {
    const tag = `kubernetes.io/cluster/${this.name}`;
    return this.#accounts.flatMap((ec2) => ec2.everLaunched).filter(({ tags }) => tags[tag] !== undefined);
  }

  /** Those that are not terminated yet. */
  get instances(): Instance[] {
    return this.everLaunched.filter(({ state }) => state !== 'terminated');
  }

  /** What Joiner has put on EventBridge about this cluster. */
  reports(reason?: string): Outgoing[] {
    return this.hub.reports.filter((report) => report.cluster === this.name && (!reason || report.reason === reason));
  }

  #roleIn(accountId: string): { accountId: string; roleArn: string } {
    const name = `${CLUSTER_ROLE}-${this.name}`;
    this.hub.aws.at(accountId).iam.putRole({ name });
    return { accountId, roleArn: `arn:aws:iam::${accountId}:role/${name}` };
  }

  #table(kind: string): Table {
    const table = [...this.store.tables, ...this.pools.tables].find(({ resource }) => resource.kind === kind);
    if (!table) throw new Error(`Cluster ${this.name} has no kind "${kind}". Write it as in a manifest: "NodeClaim".`);
    return table;
  }
}
