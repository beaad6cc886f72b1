import { Environment } from '@marcbachmann/cel-js';
import { memo, once } from '../memo.ts';
import { parseQuantity } from '../resources.ts';
import type { Device, DeviceAlternative } from './device.ts';

/** A quantity or a version, as numbers that compare from the left. */
class Comparable {
  readonly parts: readonly number[];

  constructor(parts: readonly number[]) {
    this.parts = parts;
  }

  compareTo({ parts }: Comparable): number {
    return Math.sign(
      this.parts.map((part, index) => part - (parts[index] ?? 0)).find((difference) => difference !== 0) ?? 0,
    );
  }
}

const quantityOf = (text: string) => new Comparable([parseQuantity('memory', text) ?? Number.NaN]);
const versionOf = (text: string) =>
  new Comparable(
    text
      .split('.')
      .slice(0, 3)
      .map((part) => Number.parseInt(part, 10)),
  );

const environment = once(() =>
  new Environment({ enableOptionalTypes: true })
    .registerVariable('device', 'map')
    .registerType('Comparable', Comparable)
    .registerFunction('quantity(string): Comparable', quantityOf)
    .registerFunction('semver(string): Comparable', versionOf)
    .registerFunction('Comparable.compareTo(Comparable): int', (a, b) => BigInt(a.compareTo(b)))
    .registerFunction('Comparable.isGreaterThan(Comparable): bool', (a, b) => a.compareTo(b) > 0)
    .registerFunction('Comparable.isLessThan(Comparable): bool', (a, b) => a.compareTo(b) < 0)
    .registerFunction('Comparable.major(): int', ({ parts }) => BigInt(parts[0]))
    .registerFunction('Comparable.minor(): int', ({ parts }) => BigInt(parts[1]))
    .registerFunction('Comparable.patch(): int', ({ parts }) => BigInt(parts[2]))
    .registerFunction('Comparable.asInteger(): int', ({ parts }) => BigInt(parts[0]))
    .registerOperator('Comparable == Comparable', (a, b) => a.compareTo(b) === 0),
);

function byDomain<Raw>(driver: string, values: Readonly<Record<string, Raw>>, read: (raw: Raw) => unknown): object {
  const domains: Record<string, Record<string, unknown>> = {};
  for (const [key, raw] of Object.entries(values)) {
    const [name = '', domain = driver] = key.split('/').reverse();
    domains[domain] = { ...domains[domain], [name]: read(raw) };
  }
  return domains;
}

/** The library's `has` takes no index, and every attribute is behind one. */
const withoutHas = (expression: string): string =>
  expression.replaceAll(/\bhas\(\s*(device\.\w+\[[^\]]*\])\.(\w+)\s*\)/g, "('$2' in $1)");

function compile(expression: string): (device: Device) => boolean {
  const evaluate = environment().parse(withoutHas(expression));
  // Kubernetes gives an empty map for a domain that a device lacks.
  const named = Object.fromEntries(
    [...expression.matchAll(/\[\s*['"]([\w.-]+)['"]\s*\]/g)].map(([, domain]) => [domain, {}]),
  );
  return ({ driver, attributes, capacity }) => {
    const ofAttributes = byDomain(driver, attributes, ({ string, int, bool, version }) =>
      version ? versionOf(version) : int === undefined ? (string ?? bool) : BigInt(int),
    );
    const ofCapacity = byDomain(driver, capacity, ({ value }) => quantityOf(value));
    try {
      return (
        evaluate({
          device: { driver, attributes: { ...named, ...ofAttributes }, capacity: { ...named, ...ofCapacity } },
        }) === true
      );
    } catch {
      // It asks for something that is not known of this device.
      return false;
    }
  };
}

/** Why the expression cannot be evaluated for any device. */
export function faultInSelector(expression: string): string | undefined {
  const { valid, error } = environment().check(withoutHas(expression));
  return valid ? undefined : error?.message.split('\n')[0];
}

const MATCHERS = new WeakMap<DeviceAlternative, (device: Device) => boolean>();

/** Each selector is parsed once, and each device judged once. */
export const matcherOf = (alternative: DeviceAlternative): ((device: Device) => boolean) =>
  memo(MATCHERS, alternative, () => {
    const tests = alternative.selectors.map(compile);
    const verdicts = new WeakMap<Device, boolean>();
    return (device) => memo(verdicts, device, () => tests.every((test) => test(device)));
  });
