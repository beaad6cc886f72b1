import { memo } from './memo.ts';

/** CPU is counted in millicores. Every other resource is in its base unit: bytes, or a count. */
export type Quantity = number;

const MULTIPLIER: Readonly<Record<string, number>> = {
  n: 1e-9,
  u: 1e-6,
  m: 1e-3,
  '': 1,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  E: 1e18,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
  Pi: 2 ** 50,
  Ei: 2 ** 60,
};
export const QUANTITY = /^([+-]?(?:\d+\.?\d*|\.\d+))(?:([eE][+-]?\d+)|([KMGTPE]i|[numkMGTPE]))?$/;

export const MIB = 2 ** 20;
export const GIB = 2 ** 30;

/** A cluster says the same few amounts hundreds of thousands of times. */
const newCache = () => new Map<string | number, Quantity | undefined>();
const KNOWN = { cpu: newCache(), other: newCache() };
const MOST_KNOWN = 10_000;

/** Rounds up, as kube-scheduler does. Undefined means that Kubernetes would refuse the text. */
export function parseQuantity(resource: string, value: string | number): Quantity | undefined {
  const known = resource === 'cpu' ? KNOWN.cpu : KNOWN.other;
  if (known.size > MOST_KNOWN) known.clear();
  return memo(known, value, () => parse(resource, value));
}

function parse(resource: string, value: string | number): Quantity | undefined {
  const match = QUANTITY.exec(String(value).trim());
  if (!match) return undefined;
  const [, digits, exponent = '', suffix = ''] = match;
  const amount = Number(`${digits}${exponent}`) * (MULTIPLIER[suffix] ?? 1) * (resource === 'cpu' ? 1000 : 1);
  if (Number.isInteger(amount) && amount < 1e15) return amount;
  // Without the rounding, binary floating point turns 1.1 cores into 1101 millicores.
  return Number.isFinite(amount) ? Math.ceil(Number(amount.toPrecision(15))) : undefined;
}

export function formatQuantity(resource: string, amount: Quantity): string {
  if (resource === 'cpu') return amount % 1000 === 0 ? String(amount / 1000) : `${amount}m`;
  const inBytes = resource === 'memory' || resource.endsWith('storage') || isHugePages(resource);
  if (!inBytes || amount === 0) return String(amount);
  const suffix = ['Ti', 'Gi', 'Mi', 'Ki', 'G', 'M', 'k'].find((unit) => amount % (MULTIPLIER[unit] ?? 1) === 0) ?? '';
  return `${amount / (MULTIPLIER[suffix] ?? 1)}${suffix}`;
}

/** Advice for text that `parseQuantity` refused. */
export function quantityFix(text: string): string {
  const [, digits, unit = ''] = /^\s*([\d.]+)\s*([a-z]*)\s*$/i.exec(text) ?? [];
  const prefix = /^([kmgtp])i?b?$/i.exec(unit)?.[1]?.toUpperCase();
  if (digits && Number.isFinite(Number(digits))) {
    if (unit === 'm') return `Write "${digits}m".`;
    if (prefix) return `Write "${digits}${prefix}i", or "${digits}${prefix.replace('K', 'k')}" for powers of ten.`;
    if (/^(b|v?cpus?|cores?)$/i.test(unit)) return `Write "${digits}", with no unit.`;
  }
  return 'Write a number with an optional suffix, such as "500m", "1.5" or "2Gi".';
}

/** A missing resource is zero. */
export type Resources = Readonly<Record<string, Quantity>>;

/** Resources as the API server writes them. */
export type ResourceList = Readonly<Record<string, string | number>>;

/** The kernel takes these out of memory. */
export const isHugePages = (resource: string): boolean => resource.startsWith('hugepages-');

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
