import type { Named } from '../../../shared/kube/kube.ts';
import { SERVICE_KIND, WEBHOOK_KINDS } from '../../../shared/model/capacity/webhook-kinds.ts';
import { DEVICE_KIND } from '../../../shared/model/devices/objects.ts';
import { KIND, type Kind } from '../../../shared/model/kinds.ts';
import type { Random } from '../random.ts';
import type { VirtualClock } from '../virtual-clock.ts';
import { ApiError } from './api-error.ts';
import { type Definition, resourceOf } from './custom-resources.ts';
import { mergePatch, patchBetween } from './merge-patch.ts';
import type * as k8s from './objects.ts';
import { admitPod, podGraceSeconds } from './pod-admission.ts';
import { type Change, type Draft, type Ledger, type Resource, Table } from './table.ts';

const PRIORITY_CLASS: Kind = {
  group: 'scheduling.k8s.io',
  version: 'v1',
  kind: 'PriorityClass',
  plural: 'priorityclasses',
  namespaced: false,
};
const PLAIN_KINDS = [KIND.podTemplate, KIND.configMap, KIND.secret, KIND.event, KIND.resourceQuota, KIND.lease];
const FIRST_NAMESPACES = ['default', 'kube-system', 'kube-node-lease'];
const NOT_READY: k8s.Taint = { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' };

export interface Manifest extends Draft {
  readonly apiVersion?: string;
  readonly kind?: string;
}

const withStatus = (kind: Kind, first: object = {}) => ({ ...kind, hasStatus: true, firstStatus: () => first });

const workload = <Item extends k8s.Stored<{ spec: object }>>(kind: Kind): Resource<Item> => ({
  ...withStatus(kind),
  admit: (object) => ({ ...object, spec: { replicas: 1, ...object.spec } }),
});

function admitNode(node: k8s.Node, before: k8s.Node | undefined): k8s.Node {
  const taints = node.spec?.taints ?? [];
  if (!before && !taints.some(({ key }) => key === NOT_READY.key)) {
    return { ...node, spec: { ...node.spec, taints: [...taints, NOT_READY] } };
  }
  if (new Set(taints.map(({ key, effect }) => `${key}:${effect}`)).size < taints.length) {
    throw new ApiError('Invalid', `Node "${node.metadata.name}" has one taint twice`);
  }
  return { ...node, spec: { ...node.spec, taints: taints.length > 0 ? taints : undefined } };
}

/** One cluster's objects. Controllers and tests use it directly, and everyone else through the API server. */
export class ObjectStore {
  readonly clock: VirtualClock;
  readonly random: Random;
  readonly #leaseTable: Ledger;
  readonly #tables: Table[] = [];
  readonly #listeners: Ledger['onChange'][] = [];
  readonly #applied = new Map<string, Manifest>();

  readonly namespaces: Table;
  readonly nodes: Table<k8s.Node>;
  readonly pods: Table<k8s.Pod>;
  readonly deployments: Table<k8s.Deployment>;
  readonly replicaSets: Table<k8s.ReplicaSet>;
  readonly statefulSets: Table<k8s.StatefulSet>;
  readonly daemonSets: Table<k8s.DaemonSet>;
  readonly jobs: Table<k8s.Job>;
  readonly budgets: Table<k8s.DisruptionBudget>;
  readonly volumes: Table<k8s.Volume>;
  readonly volumeClaims: Table<k8s.VolumeClaim>;
  readonly storageClasses: Table<k8s.StorageClass>;
  readonly csiNodes: Table<k8s.CsiNode>;
  readonly attachments: Table<k8s.VolumeAttachment>;
  /** Unbound pods are on the node with the empty name. */
  readonly podsOn: (nodeName: string) => k8s.Pod[];
  readonly podsOf: (ownerUid: string) => k8s.Pod[];

  constructor(clock: VirtualClock, random: Random) {
    this.clock = clock;
    this.random = random;
    this.#leaseTable = { revision: 0, clock, random, onChange: (table, change) => this.#announce(table, change) };
    const limitRanges = this.#add<k8s.LimitRange>(KIND.limitRange);
    const priorities = this.#add<k8s.PriorityClass>(PRIORITY_CLASS);
    this.namespaces = this.#add({
      ...withStatus(KIND.namespace, { phase: 'Active' }),
      admit: (object) =>
        mergePatch(object, {
          metadata: { labels: { 'kubernetes.io/metadata.name': object.metadata.name } },
        }) as k8s.Stored,
    });
    this.nodes = this.#add({ ...KIND.node, hasStatus: true, firstStatus: ({ status }) => status, admit: admitNode });
    this.pods = this.#add({
      ...withStatus(KIND.pod, { phase: 'Pending' }),
      admit: (pod, before) => (before ? pod : admitPod(pod, limitRanges.list(), priorities.list())),
      graceSeconds: podGraceSeconds,
    });
    this.deployments = this.#add(workload(KIND.deployment));
    this.replicaSets = this.#add(workload(KIND.replicaSet));
    this.statefulSets = this.#add(workload(KIND.statefulSet));
    this.daemonSets = this.#add(withStatus(KIND.daemonSet));
    this.jobs = this.#add(withStatus(KIND.job));
    this.budgets = this.#add(withStatus(KIND.podDisruptionBudget, { disruptionsAllowed: 0 }));
    this.volumes = this.#add(withStatus(KIND.volume, { phase: 'Available' }));
    this.volumeClaims = this.#add(withStatus(KIND.volumeClaim, { phase: 'Pending' }));
    this.storageClasses = this.#add(KIND.storageClass);
    this.csiNodes = this.#add(KIND.csiNode);
    this.attachments = this.#add(withStatus(KIND.volumeAttachment, { attached: false }));
    for (const kind of [
      ...PLAIN_KINDS,
      KIND.csiDriver,
      KIND.storageCapacity,
      SERVICE_KIND,
      ...WEBHOOK_KINDS,
      ...Object.values(DEVICE_KIND),
    ])
      this.#add(kind);
    this.#add(KIND.customResourceDefinition).onChange((change) => this.#serve(change));
    this.podsOn = this.pods.indexBy(({ spec }) => [spec.nodeName ?? '']);
    this.podsOf = this.pods.indexBy(({ metadata }) => metadata.ownerReferences?.map(({ uid }) => uid) ?? []);
    for (const name of FIRST_NAMESPACES) this.namespaces.create({ metadata: { name } });
  }

  get revision(): number {
    return this.#leaseTable.revision;
  }

  get tables(): readonly Table[] {
    return this.#tables;
  }

  /** Undefined for a kind that is not served. */
  find({ group, plural }: Pick<Kind, 'group' | 'plural'>): Table | undefined {
    return this.#tables.find(({ resource }) => resource.plural === plural && resource.group === group);
  }

  /** A kind with no behaviour here, such as Service, gets a plain table when it is first seen. */
  tableFor({ apiVersion = '', kind = '', metadata }: Manifest): Table {
    const [version = '', group = ''] = apiVersion.split('/').reverse();
    const known = this.#tables.find(({ resource }) => resource.kind === kind && resource.group === group);
    const plural = `${kind.toLowerCase().replace(/y$/, 'ie').replace(/s$/, 'se')}s`;
    return known ?? this.#add({ group, version, kind, plural, namespaced: metadata?.namespace !== undefined });
  }

  /** Server-side apply, always forced: a field that `manager` stops giving is removed. Lists are replaced whole. */
  apply(manifest: Manifest, manager: string, table: Table = this.tableFor(manifest)): k8s.Stored {
    const named: Named = { name: '', ...manifest.metadata };
    const before = table.get(named);
    const earlier = before && this.#applied.get(`${before.metadata.uid} ${manager}`);
    const object = before ? table.patch(named, patchBetween(earlier, manifest) as object) : table.create(manifest);
    this.#applied.set(`${object.metadata.uid} ${manager}`, manifest);
    return object;
  }

  onChange(listener: Ledger['onChange']): void {
    this.#listeners.push(listener);
  }

  #announce(table: Table, change: Change): void {
    for (const listener of this.#listeners) listener(table, change);
  }

  #add<Item extends k8s.Stored<unknown> = k8s.Stored>(resource: Resource<Item>): Table<Item> {
    const table = new Table(resource, this.#leaseTable);
    this.#tables.push(table as unknown as Table);
    return table;
  }

  #serve({ type, object }: Change): void {
    const resource = resourceOf(object as Definition);
    const table = this.find(resource) ?? this.#add(resource);
    table.resource = resource;
    if (type === 'DELETED') this.#tables.splice(this.#tables.indexOf(table), 1);
  }
}
