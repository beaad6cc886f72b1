import { z } from 'zod';
import { quantity } from '../api/metadata.ts';
import type { KubeObject } from '../kinds.ts';
import { LABEL } from '../labels.ts';
import { podKey } from '../pod.ts';
import type { Selector } from '../requirements.ts';
import { parseQuantity, toResources } from '../resources.ts';
import type { CsiDriver, CsiNode, StorageCapacity, StorageClass, Volume, VolumeClaim } from '../storage.ts';
import { compact, type Metadata, metadata } from './metadata.ts';
import { parseObject } from './parse.ts';
import { amounts, volumeClaimSpec } from './pod-spec.ts';
import { fromLabelSelector, fromNodeTerm, labelSelector, nodeSelector } from './selectors.ts';

export const EBS_DRIVER = 'ebs.csi.aws.com';

export const volumeClaim = z.object({
  metadata,
  spec: volumeClaimSpec,
  status: z.object({ phase: z.string().optional() }).optional(),
});

export function readVolumeClaim(object: KubeObject): VolumeClaim {
  const { metadata: meta, spec, status } = parseObject(volumeClaim, object);
  return compact({
    namespace: meta.namespace,
    name: meta.name,
    volumeName: spec.volumeName || undefined,
    storageClassName: meta.annotations?.['volume.beta.kubernetes.io/storage-class'] ?? spec.storageClassName,
    accessModes: spec.accessModes,
    bytes: toResources(spec.resources?.requests).storage,
    lost: status?.phase === 'Lost',
    deleting: meta.deletionTimestamp !== undefined,
  });
}

export const volume = z.object({
  metadata,
  spec: z.object({
    storageClassName: z.string().optional(),
    capacity: amounts,
    accessModes: z.array(z.string()).optional(),
    claimRef: z.object({ namespace: z.string().default('default'), name: z.string() }).optional(),
    csi: z.object({ driver: z.string() }).optional(),
    awsElasticBlockStore: z.object({}).optional(),
    nodeAffinity: z.object({ required: nodeSelector.optional() }).optional(),
  }),
});

/** Before node affinity, a volume gave its zones in a label, joined by "__". */
function labelledZones({ labels = {} }: Metadata): Selector[] | undefined {
  const zones = labels[LABEL.zone] ?? labels['failure-domain.beta.kubernetes.io/zone'];
  return zones ? [[{ key: LABEL.zone, operator: 'In', values: zones.split('__') }]] : undefined;
}

export function readVolume(object: KubeObject): Volume {
  const { metadata: meta, spec } = parseObject(volume, object);
  const nodeTerms = spec.nodeAffinity?.required?.nodeSelectorTerms.map(fromNodeTerm) ?? labelledZones(meta);
  return compact({
    name: meta.name,
    storageClassName: spec.storageClassName,
    bytes: toResources(spec.capacity).storage,
    accessModes: spec.accessModes,
    claim: spec.claimRef && podKey(spec.claimRef),
    driver: spec.awsElasticBlockStore ? EBS_DRIVER : spec.csi?.driver,
    nodeTerms,
  });
}

export const storageClass = z.object({
  metadata,
  provisioner: z.string(),
  volumeBindingMode: z.enum(['Immediate', 'WaitForFirstConsumer']).optional(),
  allowedTopologies: z
    .array(
      z.object({
        matchLabelExpressions: z.array(z.object({ key: z.string(), values: z.array(z.string()) })).default([]),
      }),
    )
    .default([]),
});

export function readStorageClass(object: KubeObject): StorageClass {
  const { metadata: meta, provisioner, volumeBindingMode, allowedTopologies } = parseObject(storageClass, object);
  const terms = allowedTopologies.map(
    (term): Selector => term.matchLabelExpressions.map((each) => ({ ...each, operator: 'In' })),
  );
  return compact({
    name: meta.name,
    driver: provisioner === 'kubernetes.io/aws-ebs' ? EBS_DRIVER : provisioner,
    isDefault: ['storageclass', 'storageclass.beta'].some(
      (prefix) => meta.annotations?.[`${prefix}.kubernetes.io/is-default-class`] === 'true',
    ),
    createdAt: meta.creationTimestamp,
    waitsForConsumer: volumeBindingMode === 'WaitForFirstConsumer',
    nodeTerms: terms.length > 0 ? terms : undefined,
  });
}

const driver = z.object({ name: z.string(), allocatable: z.object({ count: z.int().optional() }).optional() });
export const csiNode = z.object({ metadata, spec: z.object({ drivers: z.array(driver).default([]) }).prefault({}) });

export function readCsiNode(object: KubeObject): CsiNode {
  const { metadata: meta, spec } = parseObject(csiNode, object);
  const limits = spec.drivers.flatMap(({ name, allocatable }) =>
    allocatable?.count === undefined ? [] : [[name, allocatable.count] as const],
  );
  return { name: meta.name, volumeLimits: Object.fromEntries(limits) };
}

export const csiDriver = z.object({
  metadata,
  spec: z.object({ storageCapacity: z.boolean().default(false) }).prefault({}),
});

export function readCsiDriver(object: KubeObject): CsiDriver {
  const { metadata: meta, spec } = parseObject(csiDriver, object);
  return { name: meta.name, reportsCapacity: spec.storageCapacity };
}

export const storageCapacity = z.object({
  metadata,
  storageClassName: z.string(),
  nodeTopology: labelSelector.optional(),
  capacity: quantity.optional(),
  maximumVolumeSize: quantity.optional(),
});

export function readStorageCapacity(object: KubeObject): StorageCapacity {
  const {
    metadata: meta,
    storageClassName,
    nodeTopology,
    capacity = 0,
    maximumVolumeSize = capacity,
  } = parseObject(storageCapacity, object);
  const bytes = parseQuantity('storage', maximumVolumeSize) ?? 0;
  return compact({
    namespace: meta.namespace,
    name: meta.name,
    storageClassName,
    nodes: nodeTopology && fromLabelSelector(nodeTopology),
    bytes,
  });
}
