import type {
  V1CSINode,
  V1CSIStorageCapacity,
  V1LimitRange,
  V1Node,
  V1NodeSelectorRequirement,
  V1NodeSelectorTerm,
  V1ObjectMeta,
  V1PersistentVolume,
  V1PersistentVolumeClaim,
  V1PodSpec,
  V1PodTemplateSpec,
  V1StorageClass,
  V1Taint,
} from '@kubernetes/client-node';
import type { InstanceType, Market, Offering } from '../../shared/model/market.ts';
import {
  type Amounts,
  amountsOf,
  type Labels,
  type Pod,
  toleratesAll,
  wantsNode,
  withOlderNames,
} from './kubernetes.ts';
import type { Node } from './topology.ts';

export interface Pool {
  metadata: V1ObjectMeta;
  spec: {
    limits?: Record<string, string | number>;
    template: {
      metadata?: V1ObjectMeta;
      spec: {
        nodeClassRef: { name: string };
        requirements: (V1NodeSelectorRequirement & { minValues?: number })[];
        taints?: V1Taint[];
      };
    };
  };
}

interface Workload {
  metadata: V1ObjectMeta;
  spec: { replicas?: number; parallelism?: number; template: V1PodTemplateSpec };
}

interface Kinds {
  NodePool: Pool;
  Node: V1Node;
  Pod: V1PodTemplateSpec;
  LimitRange: V1LimitRange;
  Namespace: { metadata: V1ObjectMeta };
  DaemonSet: Workload;
  Deployment: Workload;
  StatefulSet: Workload;
  Job: Workload;
  CSINode: V1CSINode;
  PersistentVolume: V1PersistentVolume;
  PersistentVolumeClaim: V1PersistentVolumeClaim;
  StorageClass: V1StorageClass;
  CSIStorageCapacity: V1CSIStorageCapacity;
}

export interface Machine extends Node {
  readonly allocatable: Amounts;
  /** What it counts as against its pool's limits. */
  readonly charge: Amounts;
  readonly volumeLimits: Readonly<Record<string, number>>;
}

interface ForSale {
  readonly type: InstanceType;
  readonly offering: Offering;
}

export const chargeOf = ({ type, offering }: ForSale): Amounts => ({
  ...type.capacity,
  nodes: 1,
  price: offering.pricePerHour,
});

export const limitsOf = ({ metadata, spec }: Pool): Amounts => ({
  ...amountsOf(spec.limits),
  price: Number(metadata.annotations?.['joiner.sh/max-price-per-hour'] ?? Infinity),
});

const NO_SPEC: V1PodSpec = { containers: [] };
const podOf = ({ name, namespace = 'default' }: V1ObjectMeta, template: V1PodTemplateSpec, suffix = ''): Pod => ({
  id: `${namespace}/${name}${suffix}`,
  namespace,
  labels: template.metadata?.labels ?? {},
  spec: template.spec ?? NO_SPEC,
  isTerminating: template.metadata?.deletionTimestamp !== undefined,
});

/** Manifests, and the market as plain facts about instance types. */
export class Input {
  readonly pods: ReadonlyMap<string, Pod>;
  readonly namespaces: Readonly<Record<string, Labels>>;
  readonly #daemons: readonly Pod[];
  readonly #objects: readonly { kind?: string }[];
  readonly #market: Market;
  readonly #byKind = new Map<string, object[]>();

  constructor(objects: readonly { kind?: string }[], market: Market) {
    this.#objects = objects;
    this.#market = market;
    const replicas = [...this.all('Deployment'), ...this.all('StatefulSet'), ...this.all('Job')].flatMap(
      ({ metadata, spec }) =>
        Array.from({ length: spec.replicas ?? spec.parallelism ?? 1 }, (_, index) =>
          podOf(metadata, spec.template, `-${index}`),
        ),
    );
    this.pods = new Map(
      [...replicas, ...this.all('Pod').map((pod) => podOf(pod.metadata ?? {}, pod))].map((pod) => [pod.id, pod]),
    );
    this.namespaces = Object.fromEntries(
      this.all('Namespace').map(({ metadata }) => [metadata.name, metadata.labels ?? {}]),
    );
    this.#daemons = this.all('DaemonSet').map(({ metadata, spec }) => this.#admitted(podOf(metadata, spec.template)));
  }

  /** A LimitRange gives its default to each container that has neither a request nor a limit. */
  #admitted(pod: Pod): Pod {
    const range = this.all('LimitRange').find(({ metadata }) => metadata?.namespace === pod.namespace);
    const defaults = range?.spec?.limits[0]?.defaultRequest;
    const containers = pod.spec.containers.map(({ resources, ...rest }) => ({
      ...rest,
      resources: { ...resources, requests: { ...defaults, ...resources?.limits, ...resources?.requests } },
    }));
    return { ...pod, spec: { ...pod.spec, containers } };
  }

  all<Kind extends keyof Kinds>(kind: Kind): Kinds[Kind][] {
    if (!this.#byKind.has(kind))
      this.#byKind.set(
        kind,
        this.#objects.filter((object) => object.kind === kind),
      );
    return this.#byKind.get(kind) as Kinds[Kind][];
  }

  named<Kind extends keyof Kinds>(kind: Kind, name: string | undefined): Kinds[Kind] | undefined {
    return this.all(kind).find(({ metadata }) => metadata?.name === name);
  }

  /** Every type and offering of a pool's class, with the labels that its node would have. */
  machinesOf(pool: Pool, name: string, custom: Labels = {}): (ForSale & { labels: () => Labels })[] {
    const { metadata, spec } = pool.spec.template;
    const own = {
      ...custom,
      ...metadata?.labels,
      'karpenter.sh/nodepool': pool.metadata.name ?? '',
      'kubernetes.io/hostname': name,
    };
    const types = [...this.#market.values()].find(({ ref }) => ref.name === spec.nodeClassRef.name)?.types ?? [];
    return types.flatMap((type) =>
      type.offerings.map((offering) => ({
        type,
        offering,
        labels: () => withOlderNames({ ...own, ...type.labels, ...offering.labels }),
      })),
    );
  }

  daemonsOn(name: string, labels: Labels, taints: readonly V1Taint[]): Pod[] {
    return this.#daemons
      .filter(({ spec }) => wantsNode(spec, labels) && toleratesAll(spec, taints))
      .map((daemon) => ({ ...daemon, id: `${daemon.id}-${name}` }));
  }

  /** With its daemons on it. */
  newMachine(name: string, { pool, labels, ...forSale }: ForSale & { pool: Pool; labels: Labels }): Machine {
    const { taints = [] } = pool.spec.template.spec;
    const { allocatable, volumeLimits } = forSale.type;
    const pods = this.daemonsOn(name, labels, taints);
    return { name, labels, taints, pods, allocatable, volumeLimits, charge: chargeOf(forSale) };
  }

  volumeFor(claim?: V1PersistentVolumeClaim): V1PersistentVolume | undefined {
    const kept = this.all('PersistentVolume').find(
      ({ spec }) => spec?.claimRef && spec.claimRef.name === claim?.metadata?.name,
    );
    return kept ?? this.named('PersistentVolume', claim?.spec?.volumeName);
  }

  /** Where a class that reports its capacity has room for a claim. */
  #termsWithRoom(claim?: V1PersistentVolumeClaim): V1NodeSelectorTerm[] | undefined {
    const reports = this.all('CSIStorageCapacity').filter(
      (each) => each.storageClassName === claim?.spec?.storageClassName,
    );
    if (reports.length === 0) return undefined;
    const { storage: wanted = 0 } = amountsOf(claim?.spec?.resources?.requests);
    return reports
      .filter((each) => (amountsOf({ room: each.maximumVolumeSize ?? each.capacity ?? 0 }).room ?? 0) >= wanted)
      .map(({ nodeTopology }) => ({
        matchExpressions: Object.entries(nodeTopology?.matchLabels ?? {}).map(([key, value]) => ({
          key,
          operator: 'In',
          values: [value],
        })),
      }));
  }

  /** Whether one of `others` holds a ReadWriteOncePod claim that the pod needs. */
  isLockedOut(pod: Pod, others: readonly Pod[]): boolean {
    const isSingle = (claim: string) =>
      this.named('PersistentVolumeClaim', claim)?.spec?.accessModes?.includes('ReadWriteOncePod');
    const holds = (other: Pod, claim: string) =>
      other.id !== pod.id && this.volumesOf(other).some((each) => each.claim === claim);
    return this.volumesOf(pod).some(({ claim }) => isSingle(claim) && others.some((other) => holds(other, claim)));
  }

  volumesOf({ spec }: Pod): { claim: string; driver?: string; terms?: V1NodeSelectorTerm[] }[] {
    return (spec.volumes ?? []).flatMap(({ persistentVolumeClaim }) => {
      const claim = this.named('PersistentVolumeClaim', persistentVolumeClaim?.claimName);
      const volume = this.volumeFor(claim)?.spec;
      const newestDefault = this.all('StorageClass').findLast(
        ({ metadata }) => metadata?.annotations?.['storageclass.kubernetes.io/is-default-class'],
      );
      const storageClass = this.named('StorageClass', claim?.spec?.storageClassName ?? newestDefault?.metadata?.name);
      const allowed = storageClass?.allowedTopologies?.map(({ matchLabelExpressions = [] }) => ({
        matchExpressions: matchLabelExpressions.map((each) => ({ ...each, operator: 'In' })),
      }));
      const terms = volume ? volume.nodeAffinity?.required?.nodeSelectorTerms : (this.#termsWithRoom(claim) ?? allowed);
      return persistentVolumeClaim
        ? [{ claim: persistentVolumeClaim.claimName, driver: volume?.csi?.driver ?? storageClass?.provisioner, terms }]
        : [];
    });
  }
}
