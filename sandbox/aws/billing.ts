import type { EpochMs } from '../../shared/model/time.ts';

/** Hours of one thing that AWS sells, within one clock hour. */
export interface UsageLine {
  /** An instance type, or something else that a Compute plan covers. */
  readonly sku: string;
  readonly hours: number;
  readonly listRate: number;
  readonly zone?: string;
  readonly account?: string;
}

export interface ReservedInstance {
  readonly instanceType: string;
  readonly count: number;
  /** For each instance. */
  readonly hourlyRate: number;
  readonly zone?: string;
  readonly account?: string;
  readonly endsAt?: EpochMs;
}

export interface SavingsPlan {
  /** Absent for a Compute plan. */
  readonly family?: string;
  readonly commitment: number;
  readonly rates: Readonly<Record<string, number>>;
  readonly endsAt?: EpochMs;
}

export interface HourlyBill {
  readonly onDemand: number;
  /** Paid whether or not it is used. */
  readonly committed: number;
  readonly unused: number;
  /** Dollars of the Savings Plans. */
  readonly plansUsed: number;
  /** For each line, the hours that were billed on demand. */
  readonly uncovered: readonly number[];
}

function normalizationFactor(instanceType: string): number {
  const size = instanceType.split('.')[1] ?? '';
  const small = ['nano', 'micro', 'small', 'medium', 'large', 'xlarge'].indexOf(size);
  return small >= 0 ? 2 ** (small - 2) : 8 * Number.parseInt(size, 10);
}

/** One hour of an organization's bill, by the rules in the user guides of EC2 and of Savings Plans. */
export function billHour(
  lines: readonly UsageLine[],
  reserved: readonly ReservedInstance[],
  plans: readonly SavingsPlan[],
): HourlyBill {
  const open = lines.map((line) => ({ line, hours: line.hours }));
  let [unused, plansUsed] = [0, 0];

  for (const each of [...reserved.filter(({ zone }) => zone), ...reserved.filter(({ zone }) => !zone)]) {
    const [family] = each.instanceType.split('.');
    const matching = open
      .filter(({ line }) =>
        each.zone ? line.sku === each.instanceType && line.zone === each.zone : line.sku.startsWith(`${family}.`),
      )
      .sort(
        (a, b) =>
          Number(b.line.account === each.account) - Number(a.line.account === each.account) ||
          normalizationFactor(a.line.sku) - normalizationFactor(b.line.sku),
      );
    let units = each.count * normalizationFactor(each.instanceType);
    for (const entry of matching) {
      const taken = Math.min(units, entry.hours * normalizationFactor(entry.line.sku));
      entry.hours -= taken / normalizationFactor(entry.line.sku);
      units -= taken;
    }
    unused += (units / normalizationFactor(each.instanceType)) * each.hourlyRate;
  }

  for (const { commitment, rates } of [
    ...plans.filter(({ family }) => family),
    ...plans.filter(({ family }) => !family),
  ]) {
    const rateOf = ({ line }: (typeof open)[number]) => rates[line.sku] ?? 0;
    const saved = (entry: (typeof open)[number]) => 1 - rateOf(entry) / entry.line.listRate;
    let dollars = commitment;
    for (const entry of open.filter(rateOf).sort((a, b) => saved(b) - saved(a) || rateOf(a) - rateOf(b))) {
      const spent = Math.min(dollars, entry.hours * rateOf(entry));
      entry.hours -= spent / rateOf(entry);
      dollars -= spent;
      plansUsed += spent;
    }
    unused += dollars;
  }

  return {
    onDemand: open.reduce((sum, { line, hours }) => sum + hours * line.listRate, 0),
    committed: [
      ...reserved.map(({ count, hourlyRate }) => count * hourlyRate),
      ...plans.map(({ commitment }) => commitment),
    ].reduce((a, b) => a + b, 0),
    unused,
    plansUsed,
    uncovered: open.map(({ hours }) => hours),
  };
}
