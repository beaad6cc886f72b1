import { z } from 'zod';
import type { ObjectMeta } from '../../../model/api/metadata.ts';
import { ClassProblem } from '../../../model/input-error.ts';
import type { SizedDisk } from '../../../model/market.ts';
import { GIB, parseQuantity } from '../../../model/resources.ts';
import { HOURS_A_MONTH } from '../../../model/time.ts';
import { annotationField, readYamlAnnotation } from '../../../model/yaml-annotation.ts';
import type { BlockDeviceMapping } from '../api/ec2-devices.ts';
import type { InstanceSpec } from './instance-spec.ts';

/** EBS takes no larger volume of every type. */
const LARGEST_GIB = 16 * 1024;
const SIZE = 'Write a size from 1Gi to 16Ti.';

const gib = z
  .string(SIZE)
  .transform((text) => (parseQuantity('storage', text) ?? 0) / GIB)
  .refine((size) => size >= 1 && size <= LARGEST_GIB, SIZE);

const diskRule = z
  .strictObject({
    perCpu: gib.optional(),
    perGpu: gib.optional(),
    fitPods: z.boolean().optional(),
    min: gib.optional(),
    max: gib,
  })
  .refine(({ perCpu, perGpu, fitPods }) => perCpu || perGpu || fitPods, 'It needs one of perCpu, perGpu and fitPods.');

const DISK = {
  key: 'joiner.sh/disk',
  schema: diskRule,
  fix: 'Valid ones are { perCpu: 4Gi, max: 500Gi } and { fitPods: true, min: 30Gi, max: 1Ti }.',
};

/** How the disk for pods follows the node. Sizes are in GiB. */
export type DiskRule = z.infer<typeof diskRule> & { readonly min: number; readonly disk: BlockDeviceMapping };

/** For the class's hash. */
export const writtenDiskRule = ({ annotations }: ObjectMeta): z.infer<typeof diskRule> | undefined =>
  readYamlAnnotation(annotations, DISK).value;

const gibOf = ({ ebs }: BlockDeviceMapping): number =>
  Math.ceil((parseQuantity('storage', ebs?.volumeSize ?? '') ?? 20 * GIB) / GIB);

/** `disk` is the one that holds the kubelet's directory. */
export function readDiskRule(metadata: ObjectMeta, disk: BlockDeviceMapping | undefined): DiskRule | undefined {
  const { value, invalid } = readYamlAnnotation(metadata.annotations, DISK);
  const refuse = (problem: string, fix: string) =>
    new ClassProblem('InvalidAnnotation', {
      where: `EC2NodeClass/${metadata.name}: ${annotationField(DISK.key)}`,
      problem,
      fix,
    });
  if (invalid) throw refuse(invalid.problem, invalid.fix);
  if (!value) return undefined;
  if (!disk?.ebs)
    throw refuse("The class lists no disk for the kubelet's directory.", 'Add it to spec.blockDeviceMappings.');
  const min = Math.ceil(value.min ?? gibOf(disk));
  if (min > value.max) throw refuse(`Its max is less than its min, which is ${min}Gi.`, 'Raise max, or lower min.');
  return { ...value, min, max: Math.floor(value.max), disk };
}

/** Dollars a month in us-east-1: for a GiB, and for each IOPS and MiB/s beyond those that come with it. */
const EBS_PRICES: Readonly<Record<string, { gib: number; iops?: number; freeIops?: number; throughput?: number }>> = {
  gp3: { gib: 0.08, iops: 0.005, freeIops: 3000, throughput: 0.04 },
  gp2: { gib: 0.1 },
  io1: { gib: 0.125, iops: 0.065 },
  io2: { gib: 0.125, iops: 0.065 },
  st1: { gib: 0.045 },
  sc1: { gib: 0.015 },
  standard: { gib: 0.05 },
};
const FREE_THROUGHPUT = 125;

/** Dollars an hour. */
export function diskPriceOf(disk: BlockDeviceMapping, size = gibOf(disk)): number {
  const { volumeType = 'gp3', iops: askedIops = 0, throughput: askedThroughput = 0 } = disk.ebs ?? {};
  const { gib = 0, iops = 0, freeIops = 0, throughput = 0 } = EBS_PRICES[volumeType] ?? {};
  const speed = iops * Math.max(0, askedIops - freeIops) + throughput * Math.max(0, askedThroughput - FREE_THROUGHPUT);
  return (gib * size + speed) / HOURS_A_MONTH;
}

/** A type whose own disks hold the pods' storage gets the least. */
export function sizedDiskOf(
  rule: DiskRule | undefined,
  usesLocalDisks: boolean | undefined,
  spec: InstanceSpec,
): SizedDisk | undefined {
  if (!rule) return undefined;
  const { perCpu = 0, perGpu = 0, fitPods, min, max, disk } = rule;
  const isLocal = usesLocalDisks && Boolean(spec.localDiskGb ?? spec.localNvmeGb);
  const wanted = isLocal ? 0 : perCpu * spec.vcpus + perGpu * (spec.gpu ? Math.max(1, spec.gpu.count) : 0);
  const least = Math.min(max, Math.max(min, Math.ceil(wanted)));
  return {
    leastBytes: least * GIB,
    pricePerHour: diskPriceOf(disk, least),
    ...(fitPods && !isLocal && { pricePerGib: diskPriceOf(disk, 1) - diskPriceOf(disk, 0) }),
  };
}

export const withDiskSize = (
  disks: readonly BlockDeviceMapping[],
  { disk }: DiskRule,
  bytes: number,
): BlockDeviceMapping[] =>
  disks.map((each) =>
    each === disk ? { ...each, ebs: { ...each.ebs, volumeSize: `${Math.ceil(bytes / GIB)}Gi` } } : each,
  );
