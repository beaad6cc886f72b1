import { formatQuantity, parseQuantity, type Quantity } from './quantity.ts';

/** A missing resource is zero. */
export type Resources = Readonly<Record<string, Quantity>>;

/** Resources as the API server writes them. */
export type ResourceList = Readonly<Record<string, string | number>>;

export function addResources(total: Record<string, Quantity>, more: Resources): void {
  for (const name in more) total[name] = (total[name] ?? 0) + (more[name] ?? 0);
}

export function sumResources(all: Iterable<Resources>): Resources {
  const total: Record<string, Quantity> = {};
  for (const resources of all) addResources(total, resources);
  return total;
}

export function subtractResources(from: Resources, taken: Resources): Resources {
  const left = { ...from };
  for (const name in taken) left[name] = (left[name] ?? 0) - (taken[name] ?? 0);
  return left;
}

export function fitsIn(wanted: Resources, room: Resources): boolean {
  for (const name in wanted) {
    const amount = wanted[name] ?? 0;
    if (amount > 0 && amount > (room[name] ?? 0)) return false;
  }
  return true;
}

/** For lists that a schema has already checked. */
export const toResources = (list: ResourceList = {}): Resources =>
  Object.fromEntries(Object.entries(list).map(([name, value]) => [name, parseQuantity(name, value) ?? 0]));

export const toResourceList = (resources: Resources): Record<string, string> =>
  Object.fromEntries(Object.entries(resources).map(([name, amount]) => [name, formatQuantity(name, amount)]));
