import { ClassProblem } from '../../../model/input-error.ts';
import type { KubeObject } from '../../../model/kinds.ts';
import { parseObject } from '../../../model/kubernetes/parse.ts';
import { GIB, parseQuantity } from '../../../model/resources.ts';
import { UNREGISTERED_TAINT } from '../../../model/taints.ts';
import { parseDurationMs } from '../../../model/time.ts';
import type { BlockDeviceMapping } from '../api/ec2-devices.ts';
import {
  type AmiFamily,
  amiFamilyOf,
  type Ec2NodeClass,
  ec2NodeClass,
  type KubeletSettings,
  MINIMUM_IMAGE_AGE,
} from '../api/ec2-node-class.ts';
import { type Bootstrap, type ClusterJoin, UserDataError } from '../user-data/bootstrap.ts';
import { MAX_USER_DATA_BYTES, userDataFor, userDataWarnings } from '../user-data/user-data.ts';
import type { NodeSetup, ResolvedSizing } from './allocatable.ts';
import { checkTags } from './class-tags.ts';
import { readDiskRule } from './disks.ts';
import { IMAGE_FAMILIES } from './image-family.ts';
import { checkKubelet, kubeletWarnings } from './kubelet-checks.ts';

/** Assumed for a disk whose size only its image or snapshot knows, until a node has reported. */
export const ASSUMED_DISK_BYTES = 20 * GIB;

/** An EC2NodeClass that has passed every check that needs no AWS, with its family's defaults filled in. */
export interface Ec2Class extends Ec2NodeClass {
  readonly family: AmiFamily;
  readonly kubelet: KubeletSettings;
  readonly disks: readonly BlockDeviceMapping[];
  readonly setup: NodeSetup;
  readonly minimumImageAgeMs: number;
}

function disksOf({ spec }: Ec2NodeClass, family: AmiFamily): readonly BlockDeviceMapping[] {
  if (spec.blockDeviceMappings?.length) return spec.blockDeviceMappings;
  return IMAGE_FAMILIES[family].disks.map(({ deviceName, sizeGib }) => ({
    deviceName,
    ebs: { volumeSize: `${sizeGib}Gi`, volumeType: 'gp3', encrypted: true, deleteOnTermination: true },
  }));
}

function kubeletDiskOf(disks: readonly BlockDeviceMapping[], family: AmiFamily): BlockDeviceMapping | undefined {
  const usual = IMAGE_FAMILIES[family].disks.at(-1);
  // Bottlerocket keeps pods' data on its second disk, whichever is marked.
  const marked = family === 'Bottlerocket' ? undefined : disks.find(({ rootVolume }) => rootVolume);
  return marked ?? (usual ? disks.find(({ deviceName }) => deviceName === usual.deviceName) : disks.at(-1));
}

function kubeletDiskBytes(disk: BlockDeviceMapping | undefined, family: AmiFamily): number {
  const usual = IMAGE_FAMILIES[family].disks.at(-1);
  return parseQuantity('storage', disk?.ebs?.volumeSize ?? '') ?? (usual ? usual.sizeGib * GIB : ASSUMED_DISK_BYTES);
}

function efaOf({ spec: { networkInterfaces } }: Ec2NodeClass): NodeSetup['efa'] {
  if (!networkInterfaces?.length) return undefined;
  const efas = networkInterfaces.filter(({ interfaceType }) => interfaceType === 'efa-only');
  return { total: efas.length, onDefaultCard: efas.filter(({ networkCardIndex }) => networkCardIndex === 0).length };
}

function minimumImageAgeMs({ metadata }: Ec2NodeClass): number {
  const text = metadata.annotations[MINIMUM_IMAGE_AGE] ?? '0s';
  const ageMs = parseDurationMs(text);
  if (ageMs !== undefined && Number.isFinite(ageMs)) return ageMs;
  const where = `EC2NodeClass/${metadata.name}: metadata.annotations["${MINIMUM_IMAGE_AGE}"]`;
  const fix = 'Write hours, minutes or seconds, such as "168h" for a week.';
  throw new ClassProblem('InvalidAnnotation', { where, problem: `${JSON.stringify(text)} is not a duration.`, fix });
}

/** Throws an `InputError` that names the field and the fix. */
export function readEc2Class(object: KubeObject): Ec2Class {
  const parsed = parseObject(ec2NodeClass, object);
  const { metadata, spec } = parsed;
  const family = amiFamilyOf(spec);
  const { kubelet = {} } = spec;
  checkKubelet(kubelet, family, metadata.name);
  checkTags(spec.tags, `EC2NodeClass/${metadata.name}`);
  const disks = disksOf(parsed, family);
  const { system } = IMAGE_FAMILIES[family];
  const usesLocalDisks = spec.instanceStorePolicy === 'RAID0' && system !== 'windows';
  const disk = kubeletDiskOf(disks, family);
  const diskRule = readDiskRule(metadata, disk);
  const setup = {
    system,
    kubelet,
    diskBytes: kubeletDiskBytes(disk, family),
    diskRule,
    usesLocalDisks,
    efa: efaOf(parsed),
  };
  return { ...parsed, family, kubelet, disks, setup, minimumImageAgeMs: minimumImageAgeMs(parsed) };
}

type Node = Pick<Bootstrap, 'labels' | 'taints' | 'standbyImages'> & { readonly sizing: ResolvedSizing };

/** Absent `cluster` is for the Custom family, which is told nothing about it. */
export function userDataOf(nodeClass: Ec2Class, cluster: ClusterJoin | undefined, { sizing, ...node }: Node): string {
  const where = `EC2NodeClass/${nodeClass.metadata.name}: spec.userData`;
  const custom = nodeClass.spec.userData ?? '';
  let text = custom;
  try {
    const kubelet = { ...nodeClass.kubelet, ...sizing };
    const usesLocalDisks = nodeClass.setup.usesLocalDisks ?? false;
    if (cluster) text = userDataFor(nodeClass.family, { ...node, cluster, kubelet, usesLocalDisks, custom });
  } catch (cause) {
    if (!(cause instanceof UserDataError)) throw cause;
    throw new ClassProblem('InvalidUserData', { where, problem: cause.message, fix: cause.fix }, { cause });
  }
  const { length } = new TextEncoder().encode(text);
  if (length <= MAX_USER_DATA_BYTES) return text;
  const problem = `With what joins the node it comes to ${length} bytes, and EC2 takes ${MAX_USER_DATA_BYTES}.`;
  const fix = 'Move long scripts into the image, or have the node fetch them.';
  throw new ClassProblem('UserDataSizeLimitExceeded', { where, problem, fix });
}

/** Throws what every launch would. */
export function checkUserData(nodeClass: Ec2Class, cluster: ClusterJoin | undefined): void {
  userDataOf(nodeClass, cluster, { labels: {}, taints: [UNREGISTERED_TAINT], sizing: { maxPods: 110 } });
}

/** kOps's node script starts its `nodeup` program. */
export const runsNodeup = (userData = ''): boolean => /NODEUP_URL|\/nodeup\b/.test(userData);

const KOPS_TAGS = ['KubernetesCluster', 'kops.k8s.io/instancegroup'];

export function ec2ClassWarnings({ metadata, spec, family, kubelet }: Ec2Class): string[] {
  const lacking = runsNodeup(spec.userData) ? KOPS_TAGS.filter((key) => !spec.tags?.[key]) : [];
  const ignoresRaid = spec.instanceStorePolicy && family.startsWith('Windows');
  return [
    ...kubeletWarnings(kubelet, family),
    ...userDataWarnings(family, spec.userData ?? ''),
    ...(ignoresRaid ? ['spec.instanceStorePolicy is ignored on Windows.'] : []),
    ...(family === 'Custom' && !spec.userData
      ? ['The family is Custom and spec.userData is empty, so the image must join the cluster by itself.']
      : []),
    ...lacking.map((key) => `spec.tags lacks ${key}, and kOps lets no node join without it.`),
  ].map((warning) => `EC2NodeClass/${metadata.name}: ${warning}`);
}
