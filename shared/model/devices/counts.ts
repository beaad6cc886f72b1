import { type Resources, sumResources } from '../resources.ts';
import type { Device, DeviceAlternative, DeviceClaim } from './device.ts';
import { matcherOf } from './selectors.ts';

const SUFFIX = '/joiner-devices';

/** Plans count a driver's devices as a resource of this name, which guides the packing. No Node has it. */
const resourceOf = (driver: string): string => driver + SUFFIX;
export const isDeviceResource = (name: string): boolean => name.endsWith(SUFFIX);

/** What these devices add to `allocatable`: their count, and the extended resources that no device plugin reports. */
export function withDeviceCounts(
  allocatable: Resources,
  devices: readonly Device[],
  served: ReadonlyMap<string, DeviceAlternative>,
): Resources {
  const extended = [...served].flatMap(([name, request]) => {
    const { length } = devices.filter(matcherOf(request));
    return length > 0 && !allocatable[name] ? [[name, length]] : [];
  });
  return {
    ...allocatable,
    ...Object.fromEntries(extended),
    ...sumResources(devices.map(({ driver }) => ({ [resourceOf(driver)]: 1 }))),
  };
}

/** The fewest devices that could meet the claim. A request that `known` devices of several drivers meet counts for none. */
export function leastCountsOf({ requests, problem }: DeviceClaim, known: readonly Device[]): Resources {
  return sumResources(
    (problem ? [] : requests).map((alternatives) => {
      const [driver, another] = new Set(
        alternatives.flatMap((each) => known.filter(matcherOf(each))).map(({ driver }) => driver),
      );
      const least = Math.min(...alternatives.map(({ count, isAdmin }) => (isAdmin ? 0 : count === 'All' ? 1 : count)));
      return driver === undefined || another !== undefined || least === 0 ? {} : { [resourceOf(driver)]: least };
    }),
  );
}
