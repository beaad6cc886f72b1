import { Environment } from '@marcbachmann/cel-js';
import { once } from '../memo.ts';
import { parseQuantity } from '../resources.ts';
import type { Device } from './objects.ts';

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
  new Environment()
    .registerVariable('device', 'map')
    .registerType('Comparable', Comparable)
    .registerFunction('quantity(string): Comparable', quantityOf)
    .registerFunction('semver(string): Comparable', versionOf)
    .registerFunction('Comparable.compareTo(Comparable): int', (a, b) => BigInt(a.compareTo(b)))
    .registerFunction('Comparable.isGreaterThan(Comparable): bool', (a, b) => a.compareTo(b) > 0)
    .registerFunction('Comparable.isLessThan(Comparable): bool', (a, b) => a.compareTo(b) < 0)
    .registerFunction('Comparable.major(): int', ({ parts }) => BigInt(parts[0]))
    .registerFunction('Comparable.minor(): int', ({ parts }) => BigInt(parts[1]))
    .registerOperator('Comparable == Comparable', (a, b) => a.compareTo(b) === 0),
);

function byDomain<Raw>(driver: string, values: Readonly<Record<string, Raw>>, read: (raw: Raw) => unknown): object {
  const domains: Record<string, Record<string, unknown>> = { [driver]: {} };
  for (const [key, raw] of Object.entries(values)) {
    const [name = '', domain = driver] = key.split('/').reverse();
    domains[domain] = { ...domains[domain], [name]: read(raw) };
  }
  return domains;
}

/** Whether a device meets a CEL selector. One that asks for what is not known of the device does not. */
export function selectsDevice(expression: string, { driver, attributes, capacity }: Device): boolean {
  const device = {
    driver,
    attributes: byDomain(driver, attributes, ({ string, int, bool, version }) =>
      version ? versionOf(version) : int === undefined ? (string ?? bool) : BigInt(int),
    ),
    capacity: byDomain(driver, capacity, ({ value }) => quantityOf(value)),
  };
  try {
    return environment().evaluate(expression, { device }) === true;
  } catch {
    return false;
  }
}
