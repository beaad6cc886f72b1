import { z } from 'zod';

const strings = z.record(z.string(), z.coerce.string());

export const kopsCluster = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({
    cloudLabels: strings.optional(),
    subnets: z
      .array(z.object({ name: z.string(), id: z.string().optional(), type: z.string().optional() }))
      .default([]),
  }),
});
export type KopsCluster = z.infer<typeof kopsCluster>;

/** `kops.k8s.io/v1alpha2`, as the state store has it. */
export const instanceGroup = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.looseObject({
    role: z.string(),
    manager: z.string().optional(),
    image: z.string().optional(),
    machineType: z.string().optional(),
    minSize: z.int().optional(),
    maxSize: z.int().optional(),
    maxPrice: z.coerce.string().optional(),
    mixedInstancesPolicy: z
      .object({ instances: z.array(z.string()).optional(), onDemandAboveBase: z.int().optional() })
      .optional(),
    subnets: z.array(z.string()).default([]),
    associatePublicIp: z.boolean().optional(),
    securityGroupOverride: z.string().optional(),
    additionalSecurityGroups: z.array(z.string()).default([]),
    iam: z.object({ profile: z.string().optional() }).optional(),
    cloudLabels: strings.optional(),
    detailedInstanceMonitoring: z.boolean().optional(),
    instanceMetadata: z
      .object({ httpPutResponseHopLimit: z.int().optional(), httpTokens: z.string().optional() })
      .optional(),
    rootVolumeSize: z.int().optional(),
    rootVolumeType: z.string().optional(),
    rootVolumeIops: z.int().optional(),
    rootVolumeThroughput: z.int().optional(),
    rootVolumeEncryption: z.boolean().optional(),
    rootVolumeEncryptionKey: z.string().optional(),
    volumes: z
      .array(
        z.object({
          device: z.string(),
          size: z.int(),
          type: z.string().optional(),
          iops: z.int().optional(),
          throughput: z.int().optional(),
          encrypted: z.boolean().optional(),
          key: z.string().optional(),
          deleteOnTermination: z.boolean().optional(),
        }),
      )
      .default([]),
  }),
});
export type InstanceGroup = z.infer<typeof instanceGroup>;

/** What `kops update cluster` made of the cluster's and the group's settings together. */
export const nodeupConfig = z.object({
  KubeletConfig: z.object({
    nodeLabels: strings.default({}),
    taints: z.array(z.string()).default([]),
    maxPods: z.int().optional(),
    kubeReserved: strings.optional(),
    systemReserved: strings.optional(),
    evictionHard: z.string().optional(),
  }),
});
export type NodeupConfig = z.infer<typeof nodeupConfig>;

/** kOps writes a node script for no other group, and gives every other one an Auto Scaling group. */
export const isAutoscaled = ({ spec }: InstanceGroup): boolean => spec.role === 'Node' && spec.manager === 'Karpenter';
