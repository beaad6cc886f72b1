import { existsSync } from 'node:fs';

import type { World } from '../../sandbox/memory/world.ts';
import { sumBy } from '../../shared/model/ranking.ts';
import type { Settings } from '../../shared/model/settings.ts';
import { demandIn, marketOf } from '../fresh-plan.ts';
import { type BenchOptions, type Figures, isChosen, printTable, show } from '../suite.ts';
import { bestHourOf } from '../week/best-hour.ts';
import { hourlyBills, paidIn, replayOf } from '../week/replay.ts';
import { TRACES, TRACES_FOLDER } from '../week/traces.ts';

/** The trace's 60 pods fill about 30 m6i.xlarge, so these cover 60% of its mean. */
const COVERED_NODES = 18;
const LIST_PRICE = 0.192;

const MIXES: Readonly<Record<string, readonly [reserved: number, familyPlan: number, computePlan: number]>> = {
  instances: [1, 0, 0],
  'EC2 Instance plan': [0, 1, 0],
  'Compute plan': [0, 0, 1],
  'all three': [1 / 3, 1 / 3, 1 / 3],
};

type Stated = Settings['commitments'];

function statedFor([reserved, familyPlan, computePlan]: (typeof MIXES)[string]): Stated {
  const dollars = (share: number, discount: number) => ({
    dollarsPerHour: share * COVERED_NODES * LIST_PRICE * (1 - discount),
    discount,
  });
  const all: Stated = [
    { type: 'Reserved', instanceType: 'm6i.xlarge', count: reserved * COVERED_NODES, discount: 0.38 },
    { type: 'EC2Instance', family: 'm6i', ...dollars(familyPlan, 0.35) },
    { type: 'Compute', ...dollars(computePlan, 0.27) },
  ];
  return all.filter((each) => (each.type === 'Reserved' ? each.count : each.dollarsPerHour) > 0);
}

function buy({ ec2, aws }: World, stated: Stated): void {
  for (const each of stated) {
    if (each.type === 'Reserved') {
      ec2.reservedInstances.push({ ...each, hourlyRate: LIST_PRICE * (1 - each.discount) });
      continue;
    }
    const family = each.type === 'EC2Instance' ? each.family : undefined;
    const covered = Object.entries(ec2.onDemandPrices).filter(([type]) => !family || type.startsWith(`${family}.`));
    aws.billing.plans.push({
      family,
      commitment: each.dollarsPerHour,
      rates: Object.fromEntries(covered.map(([type, price]) => [type, price * (1 - each.discount)])),
    });
  }
}

export async function run(options: BenchOptions): Promise<Figures> {
  const services = existsSync(TRACES_FOLDER) ? TRACES['snowflake-hourly']?.() : undefined;
  if (!services) {
    console.log('\nNo traces are beside the checkout, so commitments is left out.');
    return {};
  }
  const { hours = 168 } = options;
  // What Joiner buys at list prices does not depend on the commitments, so one run serves for every mix.
  const blind = replayOf(services, { commitmentShare: 0 });
  await blind.play(hours, () => {});
  const figures: Record<string, number> = {};
  const rows: string[][] = [];
  for (const [index, [name, mix]] of Object.entries(MIXES)
    .filter(([each]) => isChosen(options, each))
    .entries()) {
    const { world, play } = replayOf(services);
    const commitments = statedFor(mix);
    for (const list of [blind.world.ec2.reservedInstances, blind.world.aws.billing.plans]) list.length = 0;
    for (const each of [world, blind.world]) buy(each, commitments);
    const [reserved, familyPlan, computePlan] = mix;
    const covered = COVERED_NODES * LIST_PRICE;
    const cover = { family: 'm6i', inFamily: (reserved + familyPlan) * covered, anywhere: computePlan * covered };
    const market = marketOf(world);
    const beyond: number[] = [];
    await play(hours, () => beyond.push(bestHourOf(cover, demandIn(world), market)));

    // The first hour begins with no nodes.
    const bills = hourlyBills(world, hours).slice(1);
    const [paid = 0, atList = 0] = [bills, hourlyBills(blind.world, hours).slice(1)].map((each) => sumBy(each, paidIn));
    const best = sumBy(bills, ({ committed }) => committed) + sumBy(beyond.slice(1), (dollars) => dollars);
    const unused = Math.max(...bills.map((bill) => bill.unused / bill.committed));
    rows.push([name, show(paid, 2), show(paid / best), show(paid / atList), `${show(100 * (1 - unused), 1)}%`]);
    figures[`commitments: paid ÷ the best #${index}`] = paid / best;
    figures[`commitments: paid ÷ buying at list prices #${index}`] = paid / atList;
    figures[`commitments: unused in the worst hour #${index}`] = unused;
  }
  printTable(
    `${hours} hours of snowflake-hourly with commitments`,
    ['Mix', 'Paid', '÷ the best', '÷ buying at list', 'Used in the worst hour'],
    rows,
  );
  return figures;
}
