import { z } from 'zod';
import { objectMeta, stringMap } from '../../model/api/metadata.ts';
import { TAINT_EFFECTS } from '../../model/taints.ts';

/** Cluster API's own labels and annotations, and those that it shares with the Cluster Autoscaler. */
export const CAPI = {
  clusterName: 'cluster.x-k8s.io/cluster-name',
  deploymentName: 'cluster.x-k8s.io/deployment-name',
  poolName: 'cluster.x-k8s.io/pool-name',
  setName: 'cluster.x-k8s.io/set-name',
  paused: 'cluster.x-k8s.io/paused',
  deleteMachine: 'cluster.x-k8s.io/delete-machine',
  skipDrain: 'machine.cluster.x-k8s.io/exclude-node-draining',
  skipVolumeWait: 'machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach',
  replicasManagedBy: 'cluster.x-k8s.io/replicas-managed-by',
  minSize: 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size',
  maxSize: 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size',
  topologyDeployment: 'topology.cluster.x-k8s.io/deployment-name',
  topologyPool: 'topology.cluster.x-k8s.io/pool-name',
  /** A group opts in with this label, as it does for Karpenter's Cluster API provider. */
  member: 'node.cluster.x-k8s.io/karpenter-member',
} as const;

/** v1beta1 names a version, and v1beta2 only a group. */
const reference = z.object({
  apiVersion: z.string().optional(),
  apiGroup: z.string().optional(),
  kind: z.string(),
  name: z.string(),
});
export type Reference = z.infer<typeof reference>;

const strategy = z.object({ type: z.string().optional() }).optional();

/** A MachineDeployment or a MachinePool, in either version. */
export const groupObject = z.object({
  kind: z.enum(['MachineDeployment', 'MachinePool']),
  metadata: objectMeta,
  spec: z.object({
    clusterName: z.string(),
    replicas: z.int().optional(),
    paused: z.boolean().optional(),
    failureDomains: z.array(z.string()).optional(),
    strategy,
    rollout: z.object({ strategy }).optional(),
    template: z.object({
      metadata: z.object({ labels: stringMap.optional() }).optional(),
      spec: z.object({
        version: z.string().optional(),
        failureDomain: z.string().optional(),
        infrastructureRef: reference,
        bootstrap: z.object({ configRef: reference.optional(), dataSecretName: z.string().optional() }).optional(),
        taints: z
          .array(z.object({ key: z.string(), value: z.string().optional(), effect: z.enum(TAINT_EFFECTS) }))
          .optional(),
      }),
    }),
  }),
  status: z
    .object({
      observedGeneration: z.int().optional(),
      replicas: z.int().optional(),
      updatedReplicas: z.int().optional(),
      upToDateReplicas: z.int().optional(),
    })
    .prefault({}),
});
export type GroupObject = z.infer<typeof groupObject>;

const machineConditions = z.array(z.object({ type: z.string(), status: z.string() })).optional();

export const machineObject = z.object({
  metadata: objectMeta,
  spec: z.object({ providerID: z.string().optional(), version: z.string().optional() }).prefault({}),
  status: z
    .object({
      phase: z.string().optional(),
      lastUpdated: z.string().optional(),
      conditions: machineConditions,
      v1beta2: z.object({ conditions: machineConditions }).optional(),
    })
    .prefault({}),
});
export type MachineObject = z.infer<typeof machineObject>;

/** What an infrastructure provider may say of the machines that a template makes. */
export const infrastructureObject = z.object({
  status: z
    .object({
      capacity: z.record(z.string(), z.union([z.string(), z.number()])).optional(),
      nodeInfo: z.object({ architecture: z.string().optional(), operatingSystem: z.string().optional() }).optional(),
      /** Set on a pool whose provider makes a Machine for each of its instances. */
      infrastructureMachineKind: z.string().optional(),
    })
    .prefault({}),
});
export type Infrastructure = z.infer<typeof infrastructureObject>['status'];

const workers = z.array(z.object({ name: z.string(), replicas: z.int().optional() })).optional();

export const clusterObject = z.object({
  spec: z
    .object({
      paused: z.boolean().optional(),
      topology: z
        .object({ workers: z.object({ machineDeployments: workers, machinePools: workers }).optional() })
        .optional(),
    })
    .prefault({}),
});
export type ClusterObject = z.infer<typeof clusterObject>;
