import { z } from 'zod';
import type { Commitment, Commitments } from '../../shared/model/commitments.ts';
import { InputError } from '../../shared/model/input-error.ts';
import { LABEL } from '../../shared/model/labels.ts';
import type { ClassOffer, Market } from '../../shared/model/market.ts';
import type { EpochMs } from '../../shared/model/time.ts';
import {
  commitmentsIn,
  type Purchased,
  planRate,
  reservedInstances,
  savingsPlan,
} from '../../shared/providers/ec2/catalog/commitments.ts';
import type { Catalog } from '../../shared/providers/ec2/catalog/instance-spec.ts';
import { listed } from '../../shared/scheduling/filters/describe.ts';
import type { Host } from '../host.ts';
import { documentsIn } from './documents.ts';
import type { Remarks } from './manifests.ts';
import { readSources } from './sources.ts';

const answer = z.object({
  ReservedInstances: z.array(reservedInstances).optional(),
  savingsPlans: z.array(savingsPlan).optional(),
  savingsPlanId: z.string().optional(),
  searchResults: z.array(planRate).optional(),
});

const COMMANDS = 'describe-reserved-instances, describe-savings-plans or describe-savings-plan-rates';

/** Files that hold the AWS CLI's own JSON. */
export async function readPurchased(host: Host, filename: readonly string[], { warn }: Remarks): Promise<Purchased> {
  const answers: z.infer<typeof answer>[] = [];
  for await (const source of readSources(host, { filename }, warn)) {
    const documents = [...documentsIn(source, warn)].filter(({ value }) => value !== null);
    for (const value of documents.length > 0 ? documents.map((each) => each.value) : [{}]) {
      const { data, error } = answer.safeParse(value);
      if (data?.ReservedInstances || data?.savingsPlans || (data?.savingsPlanId && data.searchResults)) {
        answers.push(data);
        continue;
      }
      const [issue] = error?.issues ?? [];
      const where = issue?.path.length ? `${source.name}: ${issue.path.join('.')}` : source.name;
      throw new InputError({
        where,
        problem: `This is not what the AWS CLI prints${issue ? ` (${issue.message})` : ''}.`,
        fix: `Give the whole JSON of ${COMMANDS}.`,
      });
    }
  }
  const distinct = <Item>(items: Item[], idOf: (item: Item) => string) => [
    ...new Map(items.map((item) => [idOf(item), item])).values(),
  ];
  const byPlan = Map.groupBy(answers, ({ savingsPlanId = '' }) => savingsPlanId);
  return {
    instances: distinct(
      answers.flatMap(({ ReservedInstances = [] }) => ReservedInstances),
      (each) => each.ReservedInstancesId,
    ),
    plans: distinct(
      answers.flatMap(({ savingsPlans = [] }) => savingsPlans),
      (each) => each.savingsPlanId,
    ),
    rates: new Map([...byPlan].map(([id, pages]) => [id, pages.flatMap(({ searchResults = [] }) => searchResults)])),
  };
}

/** Of those in the files, the ones that bear on this region's nodes. */
export function givenCommitments(purchased: Purchased, catalog: Catalog, { warn }: Remarks): Commitment[] {
  const items = commitmentsIn(purchased, catalog);
  const ids = [
    ...purchased.instances.map((each) => each.ReservedInstancesId),
    ...purchased.plans.map((each) => each.savingsPlanId),
  ];
  const others = ids.filter((id) => !items.some((item) => item.id === id));
  if (others.length > 0)
    warn(
      `${listed(new Set(others))}: Left out, as not active, or not for Linux on shared hardware in ${catalog.region}.`,
    );
  return items;
}

/** The market with these commitments on every class in the cluster's own account. */
export function committedMarket(
  market: Market,
  found: Pick<Commitments, 'items' | 'others'>,
  now: EpochMs,
  { warn }: Remarks,
): Market {
  const current = found.items.filter(({ endsAt = Infinity }) => endsAt > now);
  const items = current.filter(({ id, rates }) => {
    if (Object.keys(rates).length > 0) return true;
    warn(
      `Savings Plan ${id}: No rates for this region were given, so it is left out. Add the output of "aws savingsplans describe-savings-plan-rates --savings-plan-id ${id}".`,
    );
    return false;
  });
  if (items.length === 0) return market;
  const isHome = ({ types: [type] }: ClassOffer) =>
    type?.labels[LABEL.region] !== undefined && !(LABEL.account in type.labels);
  return new Map(
    [...market].map(([key, offer]) => [
      key,
      isHome(offer) ? { ...offer, commitments: { scope: 'ec2', items, others: found.others } } : offer,
    ]),
  );
}
