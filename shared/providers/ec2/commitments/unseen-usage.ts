import { CostExplorerClient, GetSavingsPlansUtilizationCommand } from '@aws-sdk/client-cost-explorer';
import { z } from 'zod';
import { DAY_MS, type EpochMs } from '../../../model/time.ts';
import { recordType } from '../../../state/store.ts';
import type { Account } from '../account.ts';
import { datedRecord, recent } from '../recent.ts';

const DAYS_KEPT = 5;
/** Cost Explorer has all of a day by then. */
const LAG_DAYS = 2;

/** The dollars an hour that this account and region took of its plans: when first seen, and summed for each of the last days. */
export const PLAN_USE = recordType(
  'savings-plan-use',
  z.object({ first: z.number(), days: z.record(z.string(), z.object({ sum: z.number(), count: z.int() })) }),
);
export const UNSEEN_USE = datedRecord('savings-plan-unseen-use', z.number());

const dayOf = (at: EpochMs): string => new Date(at).toISOString().slice(0, 10);

export async function notePlanUse({ store, scope, clock }: Account, dollars: number): Promise<void> {
  await store.update(PLAN_USE, scope, (before) => {
    const { first = dollars, days = {} } = before ?? {};
    const today = dayOf(clock.now());
    const { sum = 0, count = 0 } = days[today] ?? {};
    return {
      first,
      days: Object.fromEntries(
        Object.entries({ ...days, [today]: { sum: sum + dollars, count: count + 1 } }).slice(-DAYS_KEPT),
      ),
    };
  });
}

/**
 * A Compute plan also covers other regions and accounts, Fargate and Lambda. What those take in an hour is what Cost
 * Explorer says was used on a past day, less what was seen here on that day. The call costs a cent, so it is made daily.
 */
export function unseenUse(account: Account): Promise<number> {
  const { aws, target, store, scope, clock } = account;
  return recent(account, UNSEEN_USE, DAY_MS, async () => {
    const at = clock.now() - LAG_DAYS * DAY_MS;
    const command = new GetSavingsPlansUtilizationCommand({
      TimePeriod: { Start: dayOf(at), End: dayOf(at + DAY_MS) },
    });
    const { Total } = await aws.client(CostExplorerClient, target).send(command);
    const seen = await store.get(PLAN_USE, scope);
    const day = seen?.days[dayOf(at)];
    return Math.max(
      0,
      Number(Total?.Utilization?.UsedCommitment) / 24 - (day ? day.sum / day.count : (seen?.first ?? 0)),
    );
  });
}
