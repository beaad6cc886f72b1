import { KEPT_CODES } from '../../functions/disrupt/decide/kept.ts';
import { type LedgerAmount, MEASURES, type Measure, totalIn } from '../../shared/history/formats.ts';
import { toTimestamp } from '../../shared/model/time.ts';
import { counted } from '../host.ts';
import { html, type Markup } from '../page/markup.ts';
import { pageOf, readAsset } from '../page.ts';
import { chartOf } from './chart.ts';
import { fleetFiguresOf, type LedgerFigures, type LedgerTotals, periodsOf, type ReportSpan } from './decide/figures.ts';

const ROWS_SHOWN = 8;
const CLUSTERS_WITH_HINTS = 20;

const DOLLARS = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' });
const WHOLE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const money = (amount: number): string => DOLLARS.format(Math.abs(amount) < 0.005 ? 0 : amount);
const whole = (amount: number): string => WHOLE.format(amount);
const toMinute = (timestamp: string): string => timestamp.slice(0, 16).replace('T', ' ');
const share = (part: number, of: number): string => `${Math.round((100 * part) / (of || 1))}%`;

function headline({
  cost,
  idle,
  saved,
  covered,
  consolidated,
  consolidationEvictions,
  interrupted,
}: LedgerTotals): Markup {
  const figure = (title: string, amount: string, note: string, tone = '') =>
    html`<div class="figure ${tone}"><dt>${title}</dt><dd><strong>${amount}</strong></dd><dd>${note}</dd></div>`;
  return html`<dl class="figures">${[
    figure(
      'Bill',
      money(cost),
      covered > 0 ? `at list prices, ${money(cost - covered)} with commitments` : 'at list prices',
    ),
    figure('Idle room', money(idle), `${share(idle, cost)} of the bill`),
    figure(
      'Moves saved',
      money(saved),
      `${counted(consolidated, 'node')} removed, for ${counted(consolidationEvictions, 'eviction')}`,
      saved > 0 ? 'good' : '',
    ),
    figure('Interruptions', whole(interrupted), 'nodes that the cloud took or broke'),
  ]}</dl>`;
}

function caveats({ unobserved, unpricedNodeHours }: LedgerTotals): Markup {
  return html`${unobserved > 0 && html`<p class="caveat">${money(unobserved)} is for time when Joiner could not see the cluster. Nodes that came and went in that time are missing.</p>`}
${unpricedNodeHours > 0 && html`<p class="caveat">The bill leaves out ${whole(Math.ceil(unpricedNodeHours))} hours of nodes whose price is not known.</p>`}`;
}

function charts(
  { series, totals }: LedgerFigures,
  { step }: ReportSpan,
  labels: readonly string[],
  hints: boolean,
): Markup {
  const layer = (style: string, title: string, of: (period: LedgerTotals) => number) => ({
    style,
    title,
    values: series.map(of),
  });
  const bill = [
    layer('pods', 'pods', ({ cost, idle, unobserved }) => cost - idle - unobserved),
    layer('idle', 'idle room', ({ idle }) => idle),
    layer('unobserved', 'out of sight', ({ unobserved }) => unobserved),
  ];
  const common = { labels, hints, format: money, low: true };
  return html`${chartOf({ ...common, title: `Bill each ${step}`, layers: bill, low: false })}
${totals.saved > 0 && chartOf({ ...common, title: `Saved each ${step}`, layers: [layer('saved', 'by moves', ({ saved }) => saved)] })}
${totals.interrupted > 0 && chartOf({ ...common, title: `Interruptions each ${step}`, format: whole, layers: [layer('interrupted', 'nodes', ({ interrupted }) => interrupted)] })}`;
}

interface Breakdown {
  readonly title: string;
  readonly by: 'pool' | 'name';
  /** Rows are in the order of the first. */
  readonly columns: readonly (readonly [title: string, measure: Measure])[];
}

const BREAKDOWNS: readonly Breakdown[] = [
  {
    title: 'Pool',
    by: 'pool',
    columns: [
      ['Bill', 'cost'],
      ['Saved', 'saved'],
    ],
  },
  { title: 'Namespace', by: 'name', columns: [['Bill', 'namespace']] },
  { title: 'Idle room held by', by: 'name', columns: [['Idle', 'held']] },
  { title: 'Idlest nodes', by: 'name', columns: [['At least', 'idle-node']] },
  {
    title: 'Why nodes went',
    by: 'name',
    columns: [
      ['Nodes', 'removed'],
      ['Evictions', 'evicted'],
    ],
  },
];

function breakdown(amounts: readonly LedgerAmount[], { title, by, columns }: Breakdown): Markup | false {
  const own = amounts.filter(({ measure }) => columns.some(([, wanted]) => wanted === measure));
  const sums = (some: readonly LedgerAmount[]) => columns.map(([, measure]) => totalIn(some, measure));
  const groups = [...Map.groupBy(own, (each) => each[by])]
    .map(([name, some]) => ({ name: name || '(no pool)', some, values: sums(some) }))
    .filter(({ values }) => values.some((value) => Math.abs(value) >= 0.005))
    .sort((a, b) => (b.values[0] ?? 0) - (a.values[0] ?? 0));
  const rest = groups.length > ROWS_SHOWN + 1 ? groups.splice(ROWS_SHOWN) : [];
  const rows =
    rest.length > 0
      ? [...groups, { name: `${whole(rest.length)} more`, values: sums(rest.flatMap(({ some }) => some)) }]
      : groups;
  const cells = (values: readonly number[]) =>
    columns.map(
      ([, measure], index) => html`<td>${(MEASURES[measure] === 'dollars' ? money : whole)(values[index] ?? 0)}</td>`,
    );
  return (
    rows.length > 0 &&
    html`<div class="card"><table><thead><tr><th>${title}</th>${columns.map(([name]) => html`<th>${name}</th>`)}</tr></thead><tbody>${rows.map(({ name, values }) => html`<tr><th>${name}</th>${cells(values)}</tr>`)}</tbody></table></div>`
  );
}

/** What would free the room, for each code that the page shows. */
function remedies({ amounts }: LedgerFigures): Markup | false {
  const held = new Set(amounts.flatMap(({ measure, name }) => (measure === 'held' ? name : [])));
  const known = Object.entries(KEPT_CODES).filter(([code]) => held.has(code));
  return (
    known.length > 0 &&
    html`<details class="more"><summary>What would free the idle room</summary><ul>${known.map(([code, remedy]) => html`<li><b>${code}</b> ${remedy}</li>`)}</ul></details>`
  );
}

/** The fleet first, and then each cluster, the dearest first. */
export function ledgerPage(span: ReportSpan, byName: ReadonlyMap<string, LedgerFigures>): string {
  const periods = periodsOf(span);
  const labels = periods.map((period) => (span.step === 'day' ? period.slice(0, 10) : toMinute(period)));
  const clusters = [...byName].sort(([, a], [, b]) => b.totals.cost - a.totals.cost);
  const fleet = fleetFiguresOf([...byName.values()], periods);
  const dearest = clusters[0]?.[1].totals.cost || 1;
  const only = clusters.length === 1 ? clusters[0] : undefined;

  const section = (figures: LedgerFigures, hints: boolean) =>
    html`${headline(figures.totals)}${caveats(figures.totals)}${charts(figures, span, labels, hints)}<div class="cards">${BREAKDOWNS.map((each) => breakdown(figures.amounts, each))}</div>`;
  function clusterCard([name, figures]: (typeof clusters)[number], rank: number): Markup {
    const { cost, idle, saved } = figures.totals;
    const part = (style: string, amount: number) =>
      html`<i class="${style}" style="width:${((100 * amount) / dearest).toFixed(1)}%"></i>`;
    return html`<details class="node" data-cluster="${name}"><summary><span class="name"><b>${name}</b><span class="facts">${share(idle, cost)} idle, ${money(saved)} saved</span></span><span class="price">${money(cost)}</span><span class="bar">${part('pods', cost - idle)}${part('idle', idle)}</span></summary>${section(figures, rank < CLUSTERS_WITH_HINTS)}</details>\n`;
  }

  const body = html`<div class="ledger"><section id="fleet">${section(only?.[1] ?? fleet, true)}${remedies(fleet)}</section>
${
  !only &&
  html`<h2>Clusters <span class="count" role="status"></span></h2>
<div class="controls"><label>Filter <input id="filter" type="search" placeholder="cluster"></label><p class="key"><span><i class="pods"></i>pods</span> <span><i class="idle"></i>idle room</span> Open a cluster for its own figures.</p></div>
${clusters.map(clusterCard)}`
}
<footer><ul><li>The bill is for instances alone, at list prices, in US dollars. Times are in UTC, and the first and last day may be partial.</li>
<li>A namespace pays for the mean of its pods' shares of each node's CPU, memory and GPUs. The rest is idle room.</li>
<li>A move saves the price of the nodes that it removed, less their replacements, until as much is bought again and for a day at most.</li></ul></footer></div>`;
  return pageOf({
    title: `Joiner report for ${only?.[0] ?? counted(clusters.length, 'cluster')}`,
    time: `${[span.since, span.until].map((at) => toMinute(toTimestamp(at))).join(' to ')} UTC`,
    body,
    script: only ? '' : readAsset(new URL('./page/filter.js', import.meta.url)),
  });
}
