import type { ClusterConfig } from '../deployment/cluster-config.ts';
import type { ClusterView, Rejected, ViewEntry, ViewItem, ViewList } from '../model/cluster-view.ts';
import { viewOfEntries } from '../model/cluster-view.ts';
import { apiVersionOf, KIND, type Kind, type KubeObject } from '../model/kinds.ts';
import { compact } from '../model/kubernetes/metadata.ts';
import { readNode } from '../model/kubernetes/node.ts';
import { InvalidObject, valueAt } from '../model/kubernetes/parse.ts';
import { readPod } from '../model/kubernetes/pod.ts';
import { readLimitRange, readNamespace, readPodDisruptionBudget, readQuota } from '../model/kubernetes/policies.ts';
import { createInterner, type Intern } from '../model/kubernetes/shape.ts';
import {
  readCsiDriver,
  readCsiNode,
  readStorageCapacity,
  readStorageClass,
  readVolume,
  readVolumeClaim,
} from '../model/kubernetes/storage.ts';
import { readDaemonSet, readPodTemplate, readWorkload } from '../model/kubernetes/workloads.ts';
import type { EpochMs } from '../model/time.ts';
import { CLASS_KINDS, classNamed, providerOfClass } from '../providers/registry.ts';
import {
  readCapacityBuffer,
  readClaim,
  readClassSummary,
  readOverlay,
  readPool,
  readProvisioningRequest,
  UnreadableRecord,
} from './karpenter.ts';

type Reading = {
  [List in ViewList]: readonly [Kind, List, (object: KubeObject, intern: Intern) => ViewItem<List>];
}[ViewList];

const READINGS: readonly Reading[] = [
  [KIND.nodePool, 'pools', readPool],
  [KIND.nodeClaim, 'claims', readClaim],
  ...CLASS_KINDS.map((kind): Reading => [kind, 'nodeClasses', readClassSummary]),
  [KIND.nodeOverlay, 'overlays', readOverlay],
  [KIND.capacityBuffer, 'capacityBuffers', readCapacityBuffer],
  [KIND.provisioningRequest, 'provisioningRequests', readProvisioningRequest],
  [KIND.node, 'nodes', readNode],
  [KIND.pod, 'pods', readPod],
  [KIND.podTemplate, 'podTemplates', readPodTemplate],
  [KIND.daemonSet, 'daemonSets', readDaemonSet],
  [KIND.deployment, 'workloads', readWorkload],
  [KIND.replicaSet, 'workloads', readWorkload],
  [KIND.statefulSet, 'workloads', readWorkload],
  [KIND.job, 'workloads', readWorkload],
  [KIND.podDisruptionBudget, 'podDisruptionBudgets', readPodDisruptionBudget],
  [KIND.namespace, 'namespaces', readNamespace],
  [KIND.limitRange, 'limitRanges', readLimitRange],
  [KIND.resourceQuota, 'quotas', readQuota],
  [KIND.volumeClaim, 'volumeClaims', readVolumeClaim],
  [KIND.volume, 'volumes', readVolume],
  [KIND.storageClass, 'storageClasses', readStorageClass],
  [KIND.csiNode, 'csiNodes', readCsiNode],
  [KIND.csiDriver, 'csiDrivers', readCsiDriver],
  [KIND.storageCapacity, 'storageCapacities', readStorageCapacity],
];

export const VIEWED_KINDS: readonly Kind[] = READINGS.map(([kind]) => kind);

/** Leaves out the node classes of a provider that the cluster is not set up for. */
export const viewedKindsOf = (cluster: ClusterConfig): Kind[] =>
  VIEWED_KINDS.filter(({ kind }) => providerOfClass(kind)?.isSetUpFor(cluster) ?? true);

/** Whether the rights that an earlier release installed leave this kind out. Without it, a plan is only less exact. */
export const mayBeForbidden = (kind: Kind): boolean =>
  kind === KIND.provisioningRequest ||
  kind === KIND.csiDriver ||
  kind === KIND.storageCapacity ||
  classNamed(kind.kind)?.mayBeForbidden === true;

/** Viewed kinds whose CRD a working cluster may lack. */
export const OPTIONAL_KINDS: readonly Kind[] = [
  ...CLASS_KINDS,
  KIND.nodeOverlay,
  KIND.capacityBuffer,
  KIND.provisioningRequest,
];

/** Too rare to be worth a watch, but read when a file holds one. */
const REPLICATION_CONTROLLER: Reading = [KIND.replicationController, 'workloads', readWorkload];

const BY_KIND = new Map([...READINGS, REPLICATION_CONTROLLER].map((reading) => [reading[0].kind, reading]));

/** The same for every version of one object, and for no other. */
export const objectKey = ({ kind, metadata }: KubeObject): string =>
  `${kind}/${metadata.namespace ?? ''}/${metadata.name}`;

/** Gives undefined for a kind that views leave out. Pods of one template share one shape across calls. */
export function createReader(intern: Intern = createInterner()): (object: KubeObject) => ViewEntry | undefined {
  return (object) => {
    const reading = BY_KIND.get(object.kind ?? '');
    if (!reading || apiVersionOf(reading[0]) !== object.apiVersion) return undefined;
    const [, list, read] = reading;
    try {
      return { list, item: read(object, intern) } as ViewEntry;
    } catch (error) {
      if (!(error instanceof InvalidObject)) throw error;
      return { list: 'rejected', item: rejected(object, error) };
    }
  };
}

function rejected(object: KubeObject, error: InvalidObject): Rejected {
  const text = (field: string): string | undefined =>
    [valueAt(object, ['spec', field]), valueAt(object, ['status', field])].find((value) => typeof value === 'string');
  const name = String(object.metadata?.name ?? '');
  return compact({
    kind: object.kind ?? '',
    namespace: object.metadata?.namespace,
    name,
    problems: error.problems,
    nodeName: object.kind === KIND.node.kind ? name : text('nodeName'),
    providerId: text('providerID'),
    claim: error instanceof UnreadableRecord ? error.claim : undefined,
  });
}

export function viewOf(objects: Iterable<KubeObject>, takenAt: EpochMs): ClusterView {
  const read = createReader();
  const entries = Array.from(objects, (object) => read(object));
  return viewOfEntries(entries, takenAt);
}
