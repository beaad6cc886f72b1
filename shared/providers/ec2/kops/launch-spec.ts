import type { Labels } from '../../../model/labels.ts';
import { parseTaint, sameTaint, type Taint, UNREGISTERED_TAINT } from '../../../model/taints.ts';
import { type AmiSelectorTerm, isOwnershipTag } from '../api/ec2-selectors.ts';
import type { InstanceGroup, KopsCluster, NodeupConfig } from './documents.ts';

export interface GroupFiles {
  readonly cluster: KopsCluster;
  readonly group: InstanceGroup;
  readonly config: NodeupConfig;
}

/** kOps's short names for the accounts that publish images. */
const IMAGE_OWNERS: Readonly<Record<string, string>> = {
  amazon: '137112412989',
  'amazon.com': '137112412989',
  debian: '136693071363',
  debian11: '136693071363',
  flatcar: '075585003325',
  redhat: '309956199498',
  'redhat.com': '309956199498',
  rocky: '792107900819',
  rockylinux: '792107900819',
  ubuntu: '099720109477',
};
const ROOT_GIB = 128;
const NODE_TEMPLATE = 'k8s.io/cluster-autoscaler/node-template';

export function imageTermOf(image: string): AmiSelectorTerm {
  if (image.startsWith('ami-')) return { id: image };
  if (image.startsWith('ssm:')) return { ssmParameter: image.slice('ssm:'.length) };
  const [, owner = 'self', name] = /^(?:([^/]+)\/)?(.*)$/.exec(image) ?? [];
  return { owner: IMAGE_OWNERS[owner] ?? owner, name };
}

export const groupTaints = ({ KubeletConfig }: NodeupConfig): Taint[] =>
  KubeletConfig.taints
    .flatMap((text) => parseTaint(text) ?? [])
    .filter((taint) => !sameTaint(taint, UNREGISTERED_TAINT));

/** kOps admits a node by the last two, and its controller labels the Node from the node-template tags. */
function tagsOf({ cluster, group, config }: GroupFiles): Labels {
  const labels = Object.entries(config.KubeletConfig.nodeLabels).map(([key, value]) => [
    `${NODE_TEMPLATE}/label/${key}`,
    value,
  ]);
  const taints = groupTaints(config).map(({ key, value = '', effect }) => [
    `${NODE_TEMPLATE}/taint/${key}`,
    `${value}:${effect}`,
  ]);
  const own = Object.entries({ ...cluster.spec.cloudLabels, ...group.spec.cloudLabels }).filter(
    ([key]) => !isOwnershipTag(key),
  );
  return {
    Name: `${group.metadata.name}.${cluster.metadata.name}`,
    ...Object.fromEntries([...own, ...labels, ...taints]),
    'k8s.io/role/node': '1',
    KubernetesCluster: cluster.metadata.name,
    'kops.k8s.io/instancegroup': group.metadata.name,
  };
}

function networkOf({ cluster, group: { metadata, spec } }: GroupFiles): object {
  const KubernetesCluster = cluster.metadata.name;
  const named = (name: string) => ({ tags: { KubernetesCluster, Name: `${name}.${KubernetesCluster}` } });
  const subnets = cluster.spec.subnets.filter(({ name }) => spec.subnets.includes(name));
  const isPublic = /^(Public|Utility)$/.test(subnets[0]?.type ?? '');
  return {
    // A subnet that kOps shares with others may have none of its tags.
    subnetSelectorTerms:
      subnets.length > 0
        ? subnets.map(({ name, id }) => (id ? { id } : named(name)))
        : [{ tags: { KubernetesCluster, [`kops.k8s.io/instance-group/${metadata.name}`]: 'true' } }],
    securityGroupSelectorTerms: [
      spec.securityGroupOverride ? { id: spec.securityGroupOverride } : named('nodes'),
      ...spec.additionalSecurityGroups.map((id) => ({ id })),
    ],
    associatePublicIPAddress:
      subnets.length > 0 ? isPublic && (spec.associatePublicIp ?? true) : spec.associatePublicIp,
  };
}

type Volume = InstanceGroup['spec']['volumes'][number];

/** EC2 refuses a figure that is below its type's least, or that the type does not take. */
function diskOf({
  device,
  size,
  type = 'gp3',
  iops = 0,
  throughput = 0,
  encrypted = true,
  key,
  deleteOnTermination = true,
}: Volume): object {
  const speed =
    type === 'gp3'
      ? { iops: Math.max(iops, 3000), throughput: Math.max(throughput, 125) }
      : type.startsWith('io') && { iops: Math.max(iops, 100) };
  const ebs = {
    volumeSize: `${size}Gi`,
    volumeType: type,
    encrypted,
    kmsKeyID: (encrypted && key) || undefined,
    deleteOnTermination,
  };
  return { deviceName: device, ebs: { ...ebs, ...speed } };
}

function disksOf({ spec }: InstanceGroup, device: string): object[] {
  const root = diskOf({
    device,
    size: spec.rootVolumeSize || ROOT_GIB,
    type: spec.rootVolumeType,
    iops: spec.rootVolumeIops,
    throughput: spec.rootVolumeThroughput,
    encrypted: spec.rootVolumeEncryption,
    key: spec.rootVolumeEncryptionKey,
  });
  return [{ ...root, rootVolume: true }, ...spec.volumes.map(diskOf)];
}

/** kOps reserves nothing unless it is told to, where the images of EKS do. */
function kubeletOf({
  KubeletConfig: { maxPods = 110, kubeReserved, systemReserved, evictionHard },
}: NodeupConfig): object {
  return {
    maxPods,
    kubeReserved: { cpu: '0', memory: '0', 'ephemeral-storage': '0', ...kubeReserved },
    systemReserved,
    evictionHard: evictionHard
      ? Object.fromEntries(evictionHard.split(',').map((rule) => rule.trim().split('<')))
      : undefined,
  };
}

/** The spec of the EC2NodeClass that launches a group's nodes, but for its script. Its disks wait for the image's root device. */
export function launchSpecOf(files: GroupFiles, rootDevice?: string): Record<string, unknown> {
  const { cluster, group, config } = files;
  const { image = '', iam, instanceMetadata, detailedInstanceMonitoring } = group.spec;
  return {
    amiFamily: 'Custom',
    amiSelectorTerms: [imageTermOf(image)],
    instanceProfile: iam?.profile?.split('/').at(-1) ?? `nodes.${cluster.metadata.name}`,
    ...networkOf(files),
    tags: tagsOf(files),
    kubelet: kubeletOf(config),
    blockDeviceMappings: rootDevice && disksOf(group, rootDevice),
    metadataOptions: instanceMetadata,
    detailedMonitoring: detailedInstanceMonitoring,
  };
}

/** Settings of a group that need an Auto Scaling group, or that belong in the NodePool. */
const NOT_HONOURED = [
  'cpuCredits',
  'externalLoadBalancers',
  'instanceInterruptionBehavior',
  'maxInstanceLifetime',
  'tenancy',
  'warmPool',
];

export const ignoredFields = ({ spec }: InstanceGroup): string[] => NOT_HONOURED.filter((field) => field in spec);
