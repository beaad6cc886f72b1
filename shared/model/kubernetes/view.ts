import type { ClusterView, Rejected } from '../cluster-view.ts';
import { apiVersionOf, CLASS_KINDS, KIND, type Kind, type KubeObject } from '../kinds.ts';
import type { EpochMs } from '../time.ts';
import {
  readCapacityBuffer,
  readClaim,
  readClassSummary,
  readOverlay,
  readPool,
  UnreadableRecord,
} from './karpenter.ts';
import { compact } from './metadata.ts';
import { readNode } from './node.ts';
import { InvalidObject, valueAt } from './parse.ts';
import { readPod } from './pod.ts';
import { readLimitRange, readNamespace, readPodDisruptionBudget, readQuota } from './policies.ts';
import { createInterner, type Intern } from './shape.ts';
import { readCsiNode, readStorageClass, readVolume, readVolumeClaim } from './storage.ts';
import { readDaemonSet, readPodTemplate, readWorkload } from './workloads.ts';

export type ViewList = Exclude<keyof ClusterView, 'takenAt'>;
type ItemOf<List extends ViewList> = ClusterView[List][number];

/** One object as a view holds it, and the list that it belongs in. */
export type ViewEntry = { [List in ViewList]: { readonly list: List; readonly item: ItemOf<List> } }[ViewList];

type Reading = {
  [List in ViewList]: readonly [Kind, List, (object: KubeObject, intern: Intern) => ItemOf<List>];
}[ViewList];

const READINGS: readonly Reading[] = [
  [KIND.nodePool, 'pools', readPool],
  [KIND.nodeClaim, 'claims', readClaim],
  ...CLASS_KINDS.map((kind): Reading => [kind, 'nodeClasses', readClassSummary]),
  [KIND.nodeOverlay, 'overlays', readOverlay],
  [KIND.capacityBuffer, 'capacityBuffers', readCapacityBuffer],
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
];

export const VIEWED_KINDS: readonly Kind[] = READINGS.map(([kind]) => kind);

/** Viewed kinds whose CRD a working cluster may lack. */
export const OPTIONAL_KINDS: readonly Kind[] = [...CLASS_KINDS, KIND.nodeOverlay, KIND.capacityBuffer];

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

export function viewOfEntries(entries: Iterable<ViewEntry | undefined>, takenAt: EpochMs): ClusterView {
  const lists: { [List in ViewList]: ItemOf<List>[] } = {
    pools: [],
    claims: [],
    nodeClasses: [],
    overlays: [],
    capacityBuffers: [],
    podTemplates: [],
    nodes: [],
    pods: [],
    daemonSets: [],
    workloads: [],
    podDisruptionBudgets: [],
    namespaces: [],
    limitRanges: [],
    quotas: [],
    volumeClaims: [],
    volumes: [],
    storageClasses: [],
    csiNodes: [],
    rejected: [],
  };
  const add = <List extends ViewList>(entry: { list: List; item: ItemOf<List> }) => lists[entry.list].push(entry.item);
  for (const entry of entries) if (entry) add(entry);
  return { takenAt, ...lists };
}

export function viewOf(objects: Iterable<KubeObject>, takenAt: EpochMs): ClusterView {
  const read = createReader();
  return viewOfEntries(
    Array.from(objects, (object) => read(object)),
    takenAt,
  );
}
