import { z } from 'zod';
import type { Commitment } from '../../../model/commitments.ts';
import { sumBy } from '../../../model/ranking.ts';
import type { Settings } from '../../../model/settings.ts';
import type { Catalog, InstanceSpec } from './instance-spec.ts';
import { partsOfName } from './type-labels.ts';

/** The SDK gives a date, and the AWS CLI text. */
const time = z.coerce.date().transform((date) => date.getTime());

export const reservedInstances = z.object({
  ReservedInstancesId: z.string(),
  InstanceType: z.string(),
  InstanceCount: z.number(),
  State: z.string(),
  Scope: z.string().optional(),
  AvailabilityZone: z.string().optional(),
  ProductDescription: z.string(),
  InstanceTenancy: z.string().default('default'),
  End: time.optional(),
  /** Seconds. */
  Duration: z
    .number()
    .positive()
    .default(365 * 24 * 3600),
  FixedPrice: z.number().default(0),
  UsagePrice: z.number().default(0),
  RecurringCharges: z.array(z.object({ Amount: z.number() })).default([]),
});

export const savingsPlan = z.object({
  savingsPlanId: z.string(),
  savingsPlanType: z.string(),
  state: z.string(),
  commitment: z.coerce.number(),
  region: z.string().optional(),
  end: time.optional(),
});

export const planRate = z.object({
  rate: z.coerce.number(),
  usageType: z.string().default(''),
  operation: z.string().default('RunInstances'),
  properties: z.array(z.object({ name: z.string(), value: z.string() })).default([]),
});

/** AWS's own answers. */
export interface Purchased {
  readonly instances: readonly z.infer<typeof reservedInstances>[];
  readonly plans: readonly z.infer<typeof savingsPlan>[];
  /** By plan id. */
  readonly rates: ReadonlyMap<string, readonly z.infer<typeof planRate>[]>;
}

const UNITS: Readonly<Record<string, number>> = { nano: 0.25, micro: 0.5, small: 1, medium: 2, large: 4, xlarge: 8 };
/** Their reservations cover only the size that was bought. */
const ONE_SIZE = /^(g4ad|g4dn|g5|g5g|g6|g6e|gr6|hpc7a|p5|inf1|inf2)$/;

const familyOf = (type: string): string => partsOfName(type).family;

/** Bare metal counts as the size that has as many vCPUs. */
function unitsOf({ name, vcpus }: InstanceSpec, family: readonly InstanceSpec[]): number | undefined {
  const { size } = partsOfName(name);
  const multiple = /(\d+)xl(arge)?$/.exec(size)?.[1];
  if (multiple || size in UNITS) return multiple ? 8 * Number(multiple) : UNITS[size];
  const equal = family.find((each) => each.vcpus === vcpus && !each.name.includes('metal'));
  return equal && unitsOf(equal, family);
}

function reservation(
  type: string,
  count: number,
  zone: string | undefined,
  { specs }: Catalog,
): Pick<Commitment, 'kind' | 'amount' | 'rates' | 'zone'> {
  const family = specs.filter(({ name }) => familyOf(name) === familyOf(type));
  const rates = Object.fromEntries(
    family.flatMap((spec) => {
      const units = unitsOf(spec, family);
      return units ? [[spec.name, units]] : [];
    }),
  );
  const units = rates[type] ?? 1;
  const isFlexible = zone === undefined && type in rates && !ONE_SIZE.test(familyOf(type));
  return {
    kind: zone === undefined ? 'regional' : 'zonal',
    zone,
    amount: count * units,
    rates: isFlexible ? rates : { [type]: units },
  };
}

/** The rates for Linux on shared hardware in this region, by instance type. */
function ratesIn(rates: readonly z.infer<typeof planRate>[], region: string): Record<string, number> {
  return Object.fromEntries(
    rates.flatMap(({ rate, usageType, operation, properties }) => {
      const said = Object.fromEntries(properties.map(({ name, value }) => [name, value]));
      const applies =
        operation === 'RunInstances' && !/Unused|Dedicated|Host/.test(usageType) && (said.region ?? region) === region;
      const isPlain =
        (said.tenancy ?? 'shared') === 'shared' && (said.productDescription ?? 'Linux/UNIX') === 'Linux/UNIX';
      return applies && isPlain && said.instanceType && rate > 0 ? [[said.instanceType, rate]] : [];
    }),
  );
}

/** Those that could cover this region's Linux nodes. */
export function commitmentsIn({ instances, plans, rates }: Purchased, catalog: Catalog): Commitment[] {
  const reserved = instances
    .filter(
      (each) =>
        each.State === 'active' &&
        each.InstanceTenancy === 'default' &&
        each.ProductDescription.startsWith('Linux/UNIX'),
    )
    .filter(({ AvailabilityZone = catalog.region }) => AvailabilityZone.startsWith(catalog.region))
    .map(
      ({
        ReservedInstancesId: id,
        InstanceType,
        InstanceCount: count,
        Scope,
        AvailabilityZone,
        End: endsAt,
        ...price
      }): Commitment => {
        const each =
          (price.FixedPrice * 3600) / price.Duration +
          price.UsagePrice +
          sumBy(price.RecurringCharges, ({ Amount }) => Amount);
        return {
          id,
          endsAt,
          costPerHour: count * each,
          ...reservation(InstanceType, count, Scope === 'Region' ? undefined : AvailabilityZone, catalog),
        };
      },
    );
  const planned = plans
    .filter((plan) => appliesIn(plan, catalog.region))
    .map(({ savingsPlanId: id, savingsPlanType, commitment: amount, end: endsAt }): Commitment => {
      const kind = savingsPlanType === 'Compute' ? 'compute-plan' : 'family-plan';
      return { id, kind, amount, costPerHour: amount, endsAt, rates: ratesIn(rates.get(id) ?? [], catalog.region) };
    });
  return [...reserved, ...planned];
}

export const appliesIn = (
  { state, savingsPlanType, region: own }: z.infer<typeof savingsPlan>,
  region: string,
): boolean =>
  state === 'active' && (savingsPlanType === 'Compute' || (savingsPlanType === 'EC2Instance' && own === region));

/** Those that `joiner.yaml` states. */
export function statedCommitments(
  { commitments: stated }: Pick<Settings, 'commitments'>,
  catalog: Catalog,
): Commitment[] {
  const prices = Object.entries(catalog.onDemandPrices);
  return stated.map((each, index): Commitment => {
    const id = `settings.commitments[${index}]`;
    if (each.type === 'Reserved') {
      const costPerHour = each.count * (catalog.onDemandPrices[each.instanceType] ?? 0) * (1 - each.discount);
      return { id, costPerHour, ...reservation(each.instanceType, each.count, each.zone, catalog) };
    }
    const covered = prices.filter(([type]) => each.type === 'Compute' || familyOf(type) === each.family);
    const rates = Object.fromEntries(covered.map(([type, price]) => [type, price * (1 - each.discount)]));
    return {
      id,
      kind: each.type === 'Compute' ? 'compute-plan' : 'family-plan',
      amount: each.dollarsPerHour,
      costPerHour: each.dollarsPerHour,
      rates,
    };
  });
}

export const shareOf = (item: Commitment, share: number): Commitment => ({
  ...item,
  amount: item.amount * share,
  costPerHour: item.costPerHour * share,
});
