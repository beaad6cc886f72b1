import type { InstanceType } from '../market.ts';
import { GIB, type Resources } from '../resources.ts';

export const EPHEMERAL_STORAGE = 'ephemeral-storage';

/** Each size takes a launch template of its own. */
const STEP_BYTES = 10 * GIB;
/** Daemons ask for a little, and the least disk has room for that. */
const NEGLIGIBLE_BYTES = GIB;

const usableShareOf = ({ allocatable, capacity }: InstanceType): number =>
  (allocatable[EPHEMERAL_STORAGE] ?? 0) / (capacity[EPHEMERAL_STORAGE] || 1);

/** The disk of a node for these requests, if they make it larger than its least, which is for the system and images. */
export function grownDiskOf(type: InstanceType, requests: Resources): number | undefined {
  const { disk, capacity } = type;
  const asked = requests[EPHEMERAL_STORAGE] ?? 0;
  if (disk?.pricePerGib === undefined || asked <= NEGLIGIBLE_BYTES) return undefined;
  const more = Math.ceil(asked / usableShareOf(type) / STEP_BYTES) * STEP_BYTES;
  return Math.min(capacity[EPHEMERAL_STORAGE] ?? 0, disk.leastBytes + more);
}

/** The size of a node of this type that is launched for these requests. */
export function sizeWithDisk(type: InstanceType, requests: Resources): Pick<InstanceType, 'capacity' | 'allocatable'> {
  const { disk, capacity, allocatable } = type;
  if (disk?.pricePerGib === undefined) return type;
  const bytes = grownDiskOf(type, requests) ?? disk.leastBytes;
  const usable = Math.max(requests[EPHEMERAL_STORAGE] ?? 0, Math.floor(bytes * usableShareOf(type)) - GIB);
  return {
    capacity: { ...capacity, [EPHEMERAL_STORAGE]: bytes },
    allocatable: { ...allocatable, [EPHEMERAL_STORAGE]: usable },
  };
}

/** Dollars an hour on top of the offering's price. It is much the same however pods are packed, so it steers nothing. */
export function grownDiskPriceOf(type: InstanceType, requests: Resources): number {
  const { leastBytes = 0, pricePerGib = 0 } = type.disk ?? {};
  return (((grownDiskOf(type, requests) ?? leastBytes) - leastBytes) / GIB) * pricePerGib;
}
