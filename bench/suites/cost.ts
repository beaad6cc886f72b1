import { NAT_GATEWAY_A_MONTH, totalOf } from '../cost/bill.ts';
import { busyMonth, furtherMonth, idleMonth, type Month } from '../cost/month.ts';
import { type BenchOptions, type Figures, isChosen, printTable } from '../suite.ts';

const dollars = (amount: number | undefined): string => (amount === undefined ? '' : amount.toFixed(2));

/** The monthly bill for Joiner itself, from what a simulated day uses. */
export async function run(options: BenchOptions): Promise<Figures> {
  const { hours = 24 } = options;
  const idle = isChosen(options, 'idle') ? await idleMonth(hours) : undefined;
  const further = isChosen(options, 'further') ? await furtherMonth(hours) : undefined;
  const busy = isChosen(options, 'busy') ? await busyMonth(hours) : undefined;
  const cases = [
    ...(idle ? [{ name: 'one idle cluster', ...idle }] : []),
    ...(further ? [{ name: 'each further quiet cluster', ...further }] : []),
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
      ...[...new Set(cases.flatMap(({ bill }) => Object.keys(bill)))].map((item) =>
        row(item, ({ bill }) => bill[item]),
      ),
      row('TOTAL', ({ bill }) => totalOf(bill)),
      row('a private endpoint adds, in NAT traffic', ({ natTraffic }) => natTraffic),
    ],
  );
  if (further) console.log(`The further cluster has ${further.objects} objects.`);
  console.log(`A VPC that has no NAT gateway yet also needs one, at $${dollars(NAT_GATEWAY_A_MONTH)} a zone.`);
  return Object.fromEntries(cases.map(({ name, bill }) => [`monthly bill: ${name}`, totalOf(bill)]));
}
