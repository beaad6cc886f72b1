import { type EpochMs, HOUR_MS } from '../../shared/model/time.ts';
import { billHour, type HourlyBill, type SavingsPlan, type UsageLine } from './billing.ts';
import { AwsError, type Place, type Service } from './call.ts';
import type { Ec2 } from './ec2/ec2.ts';
import { jsonService } from './json-protocol.ts';

/** An account's Savings Plans, Cost Explorer's word on them, and its bill. */
export interface Billing {
  readonly plans: SavingsPlan[];
  /** What its Compute plans also cover: other regions, Fargate and Lambda. */
  readonly elsewhere: UsageLine[];
  /** The hour from this time. Instances are billed by the second, and spot apart from the rest. */
  billFrom(at: EpochMs): HourlyBill & { readonly spot: number };
  readonly services: Readonly<Record<string, Service>>;
}

const RATES_A_PAGE = 100;

export function createBilling({ region, clock }: Place, ec2: Ec2): Billing {
  const plans: SavingsPlan[] = [];
  const elsewhere: UsageLine[] = [];
  const activeAt = <Item extends { endsAt?: EpochMs }>(items: readonly Item[], at: EpochMs) =>
    items.filter(({ endsAt = Infinity }) => endsAt > at);

  function billFrom(at: EpochMs): ReturnType<Billing['billFrom']> {
    const lines = ec2.everLaunched.map(
      ({ spec, zone, launchedAt, endedAt = clock.now(), pricePerHour, capacityType }) => ({
        ...{ sku: spec.name, zone: zone.name, listRate: pricePerHour, isSpot: capacityType === 'spot' },
        hours: Math.max(0, Math.min(endedAt, at + HOUR_MS) - Math.max(launchedAt, at)) / HOUR_MS,
      }),
    );
    const bill = billHour(
      [...lines.filter(({ isSpot }) => !isSpot), ...elsewhere],
      activeAt(ec2.reservedInstances, at),
      activeAt(plans, at),
    );
    return {
      ...bill,
      spot: lines.reduce((sum, { isSpot, hours, listRate }) => sum + (isSpot ? hours * listRate : 0), 0),
    };
  }

  const described = jsonService({
    DescribeSavingsPlans({ states }: { states?: string[] }, call) {
      call.authorize('*');
      const all = plans.map(({ family, commitment, endsAt }, index) => ({
        savingsPlanId: `plan-${index}`,
        savingsPlanType: family ? 'EC2Instance' : 'Compute',
        ...(family && { region, ec2InstanceFamily: family }),
        commitment: commitment.toFixed(8),
        state: (endsAt ?? Infinity) > clock.now() ? 'active' : 'retired',
        end: endsAt && new Date(endsAt).toISOString(),
      }));
      return { savingsPlans: all.filter(({ state }) => states?.includes(state) ?? true) };
    },
    DescribeSavingsPlanRates({ savingsPlanId, nextToken = '0' }: { savingsPlanId: string; nextToken?: string }, call) {
      call.authorize('*');
      // Each type is also sold as an unused capacity reservation, under the same properties.
      const all = Object.entries(plans[Number(savingsPlanId.split('-')[1])]?.rates ?? {}).flatMap(
        ([instanceType, rate]) =>
          ['BoxUsage', 'UnusedBox'].map((usage) => ({
            rate: String(rate),
            usageType: `${usage}:${instanceType}`,
            operation: 'RunInstances',
            properties: Object.entries({
              instanceType,
              region,
              tenancy: 'shared',
              productDescription: 'Linux/UNIX',
            }).map(([name, value]) => ({ name, value })),
          })),
      );
      const end = Number(nextToken) + RATES_A_PAGE;
      return {
        savingsPlanId,
        searchResults: all.slice(Number(nextToken), end),
        nextToken: end < all.length ? String(end) : '',
      };
    },
  });

  const ce = jsonService({
    GetSavingsPlansUtilization({ TimePeriod }: { TimePeriod: { Start: string; End: string } }, call) {
      call.authorize('*');
      const [from, to] = [Date.parse(TimePeriod.Start), Date.parse(TimePeriod.End)];
      if (to > clock.now()) throw new AwsError('DataUnavailableException', 'There is no data for that time yet.');
      let used = 0;
      for (let at = from; at < to; at += HOUR_MS) {
        used += billFrom(at).plansUsed;
      }
      return { Total: { Utilization: { UsedCommitment: String(used) } } };
    },
  });

  // It names its operations in the path.
  const savingsplans: Service = {
    ...described,
    read: (request) =>
      described.read({ ...request, headers: { ...request.headers, 'x-amz-target': request.path.slice(1) } }),
  };
  return { plans, elsewhere, billFrom, services: { savingsplans, ce } };
}
