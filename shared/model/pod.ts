import type { DeviceClaim } from './devices/device.ts';
import type { Labels } from './labels.ts';
import type { Requirement, Selector } from './requirements.ts';
import type { Resources } from './resources.ts';
import type { Toleration } from './taints.ts';
import type { EpochMs } from './time.ts';

/** `matchFields` on the node's name is read into a requirement with this key. */
export const NODE_NAME_FIELD = 'metadata.name';

export interface PodAffinityTerm {
  /** With `matchLabelKeys` and `mismatchLabelKeys` folded in. Absent selects no pod. */
  readonly selector?: Selector;
  /** The pod's own namespace when the term named none and has no namespace selector. */
  readonly namespaces: readonly string[];
  readonly namespaceSelector?: Selector;
  readonly topologyKey: string;
  /** Set on a preference, absent on a rule. */
  readonly weight?: number;
}

export interface Spread {
  /** With `matchLabelKeys` folded in. Absent selects no pod. */
  readonly selector?: Selector;
  readonly topologyKey: string;
  readonly maxSkew: number;
  readonly minDomains: number;
  readonly required: boolean;
  readonly honoursNodeAffinity: boolean;
  readonly honoursNodeTaints: boolean;
}

export interface HostPort {
  readonly ip: string;
  readonly port: number;
  readonly protocol: string;
}

/** All that scheduling knows of a pod. Pods of one template share one shape, as one object. */
export interface PodShape {
  /** A digest of the other fields. Claims record it. */
  readonly id: string;
  readonly namespace: string;
  readonly labels: Labels;
  /** By the Kubernetes request rule, with `pods: 1`. */
  readonly requests: Resources;
  /** `nodeSelector`, ANDed with any one of `nodeTerms`. */
  readonly nodeSelector: Selector;
  /** Required node affinity. Absent allows every node; an empty term allows none. */
  readonly nodeTerms?: readonly Selector[];
  readonly preferredNodeTerms: readonly { readonly weight: number; readonly selector: Selector }[];
  readonly tolerations: readonly Toleration[];
  readonly spreads: readonly Spread[];
  readonly affinity: readonly PodAffinityTerm[];
  readonly antiAffinity: readonly PodAffinityTerm[];
  readonly hostPorts: readonly HostPort[];
  readonly priority: number;
  readonly priorityClassName?: string;
  /** Fields that bear on placement and that Joiner cannot plan for, such as `spec.resourceClaims`. */
  readonly unsupported: readonly string[];
  /** Its ResourceClaims. Only a plan's view has them, from `withDevices`. */
  readonly devices?: readonly DeviceClaim[];
}

export interface PodOwner {
  readonly kind: string;
  readonly name: string;
}

export interface Pod {
  readonly namespace: string;
  readonly name: string;
  /** Snapshots keep it for unbound pods only: for the rest it would be most of their size. */
  readonly uid?: string;
  readonly shape: PodShape;
  /** Labels that differ between pods of one template, such as a StatefulSet's index. Not in the shape. */
  readonly ownLabels?: Labels;
  /** The controller. A mirror pod's is its Node. */
  readonly owner?: PodOwner;
  readonly nodeName?: string;
  readonly phase: 'Pending' | 'Running' | 'Succeeded' | 'Failed' | 'Unknown';
  readonly ready: boolean;
  readonly createdAt: EpochMs;
  readonly startedAt?: EpochMs;
  /** How long it took to be Ready, if that was over a minute. */
  readonly slowStartMs?: number;
  /** One of its containers is in CrashLoopBackOff. */
  readonly crashing?: boolean;
  /** `deletionTimestamp`: when its grace period ends. */
  readonly deletedAt?: EpochMs;
  readonly graceSeconds: number;
  /** When kube-scheduler first found no node for it. */
  readonly unschedulableSince?: EpochMs;
  readonly gated?: boolean;
  /** From `deviceClaimsOf`. */
  readonly deviceClaims?: readonly string[];
  /** From `gangOf`. */
  readonly gang?: string;
  /** How many of its gang must have a place before any is bound. Known only while a member waits. */
  readonly gangSize?: number;
  /** A node label whose value all of its gang must share. Known as `gangSize` is. */
  readonly gangTopologyKey?: string;
  /** The domain that one plan has chosen for its gang. */
  readonly gangDomain?: Requirement;
  /** Since when its kubelet has put off an in-place resize for lack of room. */
  readonly resizeDeferredAt?: EpochMs;
  readonly nominatedNodeName?: string;
  /** The text of `karpenter.sh/do-not-disrupt`. */
  readonly doNotDisrupt?: string;
  /** It carries the old `karpenter.sh/do-not-evict`. */
  readonly doNotEvict?: boolean;
  /** False protects it. True lets it be evicted although it has no controller. */
  readonly safeToEvict?: boolean;
  readonly deletionCost?: number;
  /** Who has set its `DELETION_COST`. */
  readonly deletionMark?: 'joiner' | 'user';
  /** Which of `DELETION_MARKS` Joiner has set, unless it is the first. */
  readonly deletionRank?: number;
  /** Names of its PersistentVolumeClaims, ephemeral ones included. */
  readonly volumeClaims?: readonly string[];
  /** Names of the volumes whose claims end with the pod. */
  readonly ephemeralVolumes?: readonly string[];
}

export const podKey = ({ namespace, name }: Pick<Pod, 'namespace' | 'name'>): string => `${namespace}/${name}`;

export const isFinished = ({ phase }: Pod): boolean => phase === 'Succeeded' || phase === 'Failed';
/** OpenKruise and Datadog have DaemonSets of their own. */
export const isDaemon = ({ owner }: Pick<Pod, 'owner'>): boolean =>
  owner?.kind === 'DaemonSet' || owner?.kind === 'ExtendedDaemonSetReplicaSet';
export const isMirror = ({ owner }: Pod): boolean => owner?.kind === 'Node';

/** It is on its node for its own sake, and has work left to do. */
export const isWorkloadPod = (pod: Pod): boolean => !isFinished(pod) && !isDaemon(pod) && !isMirror(pod);
export const isServing = ({ ready, deletedAt }: Pod): boolean => ready && deletedAt === undefined;

export const labelsOf = ({ shape, ownLabels }: Pod): Labels =>
  ownLabels ? { ...shape.labels, ...ownLabels } : shape.labels;

export const ownerKey = (namespace: string, { kind, name }: PodOwner): string => `${namespace}/${kind}/${name}`;

export const hasEphemeralClaim = ({ name, ephemeralVolumes }: Pod, claim: string): boolean =>
  ephemeralVolumes?.some((volume) => claim === `${name}-${volume}`) ?? false;

export const DELETION_COST = 'controller.kubernetes.io/pod-deletion-cost';
/** Joiner's values of it. A ReplicaSet removes a pod with a later one first, and any before an unmarked pod. They are odd, so that none is taken for a user's. */
export const DELETION_MARKS: readonly string[] = ['-4713', '-14713', '-24713', '-34713', '-44713', '-54713', '-64713'];
