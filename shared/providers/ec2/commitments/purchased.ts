import { DescribeReservedInstancesCommand } from '@aws-sdk/client-ec2';
import {
  DescribeSavingsPlanRatesCommand,
  DescribeSavingsPlansCommand,
  SavingsplansClient,
} from '@aws-sdk/client-savingsplans';
import { ec2Of, everyItem, type RegionAccess } from '../account.ts';
import { appliesIn, type Purchased, planRate, reservedInstances, savingsPlan } from '../catalog/commitments.ts';

/** This service has no paginators. */
async function* pagesOf<Page extends { nextToken?: string }>(
  ask: (nextToken?: string) => Promise<Page>,
): AsyncGenerator<Page> {
  for (let page = await ask(); ; page = await ask(page.nextToken)) {
    yield page;
    if (!page.nextToken) return;
  }
}

/** The account's own purchases. These calls are free. A payer's plans do not show in a member's account. */
export async function fetchPurchased(access: RegionAccess, asksPlans = true): Promise<Purchased> {
  const { aws, target } = access;
  const active = new DescribeReservedInstancesCommand({ Filters: [{ Name: 'state', Values: ['active'] }] });
  const instances = reservedInstances.array().parse((await ec2Of(access).send(active)).ReservedInstances ?? []);
  if (!asksPlans) return { instances, plans: [], rates: new Map() };

  const client = aws.client(SavingsplansClient, target);
  const listed = pagesOf((nextToken) =>
    client.send(new DescribeSavingsPlansCommand({ states: ['active'], nextToken })),
  );
  const plans = savingsPlan
    .array()
    .parse(await everyItem(listed, (page) => page.savingsPlans))
    .filter((plan) => appliesIn(plan, target.region));
  const filters = [
    { name: 'region' as const, values: [target.region] },
    { name: 'productDescription' as const, values: ['Linux/UNIX'] },
    { name: 'tenancy' as const, values: ['shared'] },
  ];
  const rates = await Promise.all(
    plans.map(async ({ savingsPlanId }) => {
      const pages = pagesOf((nextToken) =>
        client.send(new DescribeSavingsPlanRatesCommand({ savingsPlanId, filters, nextToken, maxResults: 1000 })),
      );
      return [savingsPlanId, planRate.array().parse(await everyItem(pages, (page) => page.searchResults))] as const;
    }),
  );
  return { instances, plans, rates: new Map(rates) };
}
