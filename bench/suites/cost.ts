import { NAT_GATEWAY_A_MONTH, totalOf } from '../cost/bill.ts';
import { busyMonth, type Month, quietMonths } from '../cost/month.ts';
import { type BenchOptions, type Figures, isChosen, printTable } from '../suite.ts';

const dollars = (amount: number | undefined): string => (amount === undefined ? '' : amount.toFixed(2));

/** The monthly bill for Joiner itself, from what a simulated day uses. */
export async function run(options: BenchOptions): Promise<Figures> {
  const { hours = 24 } = options;
  const quiet = isChosen(options, 'idle') ? await quietMonths(hours) : undefined;
  const busy = isChosen(options, 'busy') ? await busyMonth(hours) : undefined;
  const cases = [
    ...(quiet
      ? [
          { name: 'one idle cluster', ...quiet.idle },
          { name: 'each further quiet cluster', ...quiet.further },
        ]
      : []),
    ...(busy ? [{ name: 'one busy cluster', ...busy }] : []),
  ];
  const row = (item: string, of: (month: Month) => number | undefined) => [
    item,
    ...cases.map((month) => dollars(of(month))),
  ];
  printTable(
    `Dollars a month, modelled from ${hours} simulated hours${busy ? ` (the busy cluster averaged ${Math.round(busy.nodes)} nodes)` : ''}`,
    ['', ...cases.map(({ name }) => name)],
    [
      ...Object.keys(cases[0]?.bill ?? {}).map((item) => row(item, ({ bill }) => bill[item])),
      row('TOTAL', ({ bill }) => totalOf(bill)),
      row('a private endpoint adds, in NAT traffic', ({ natTraffic }) => natTraffic),
    ],
  );
  console.log(`A VPC that has no NAT gateway yet also needs one, at $${dollars(NAT_GATEWAY_A_MONTH)} a zone.`);
  return Object.fromEntries(cases.map(({ name, bill }) => [`monthly bill: ${name}`, totalOf(bill)]));
}
