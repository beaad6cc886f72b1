import type { KubeObject } from '../kinds.ts';
import { memo } from '../memo.ts';
import { type Pod, podKey } from '../pod.ts';
import { parseQuantity } from '../resources.ts';
import type { Device } from './device.ts';
import { DEVICE_KIND, objectsOfKind, resourceClaim, resourceSlice } from './objects.ts';

/** What the scheduler has handed out. */
export interface DeviceAllocations {
  /** Each as `<driver>/<pool>/<device>`. */
  readonly devices: ReadonlySet<string>;
  /** Keys of the pods that hold them. */
  readonly pods: ReadonlySet<string>;
}

/** Claims are read later than pods. A pod that still seems to wait must not find its own devices taken. */
export function allocationsIn(objects: readonly KubeObject[], pods: readonly Pod[]): DeviceAllocations {
  const waiting = new Set(pods.filter(({ nodeName }) => !nodeName).map(podKey));
  const held = objectsOfKind(objects, DEVICE_KIND.claim).flatMap((object) => {
    const { metadata, status } = resourceClaim.safeParse(object).data ?? {};
    const users = status?.reservedFor.map(({ name }) => `${metadata?.namespace}/${name}`) ?? [];
    const isEarly = users.length > 0 && users.every((key) => waiting.has(key));
    return status?.allocation && !isEarly ? { users, results: status.allocation.devices.results } : [];
  });
  const taken = held.flatMap(({ results }) => results.filter(({ adminAccess }) => !adminAccess));
  return {
    devices: new Set(taken.map(({ driver, pool, device }) => `${driver}/${pool}/${device}`)),
    pods: new Set(held.flatMap(({ users }) => users)),
  };
}

type Counters = Readonly<Record<string, { readonly value: string }>>;

const amountsOf = (set: string, counters: Counters): [string, number][] =>
  Object.entries(counters).map(([name, { value }]) => [`${set}/${name}`, parseQuantity('cpu', value) ?? 0]);

/** By node name. Of each pool, only the latest generation counts. */
export function publishedDevices(
  objects: readonly KubeObject[],
  taken: ReadonlySet<string> = new Set(),
): Map<string, Device[]> {
  const slices = objectsOfKind(objects, DEVICE_KIND.slice).flatMap(
    (object) => resourceSlice.safeParse(object).data?.spec ?? [],
  );
  const byNode = new Map<string, Device[]>();
  for (const [pool, all] of Map.groupBy(slices, ({ driver, pool }) => `${driver}/${pool.name}`)) {
    const current = all.filter((slice) => all.every((other) => other.pool.generation <= slice.pool.generation));
    const limits = new Map(
      current.flatMap(({ driver, sharedCounters }) =>
        sharedCounters.flatMap(({ name, counters }) => amountsOf(`${driver}/${name}`, counters)),
      ),
    );
    for (const { driver, nodeName, devices } of current) {
      for (const { name, attributes, capacity, consumesCounters, taints } of devices) {
        const shares = consumesCounters
          .flatMap(({ counterSet, counters }) => amountsOf(`${driver}/${counterSet}`, counters))
          .map(([counter, amount]) => [counter, amount / (limits.get(counter) || 1)]);
        const isTaken = taken.has(`${pool}/${name}`) || taints.some(({ effect }) => effect !== 'None');
        memo(byNode, nodeName, () => []).push({
          driver,
          attributes,
          capacity,
          ...(shares.length > 0 && { counterShares: Object.fromEntries(shares) }),
          ...(isTaken && { isTaken }),
        });
      }
    }
  }
  return byNode;
}
