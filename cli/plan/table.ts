import { GIB, sumResources } from '../../shared/model/resources.ts';
import { totalOf } from '../../shared/status/bill.ts';
import { counted, type Paint, printable, table } from '../host.ts';
import type { Plan, PlannedLaunch, PlannedMove } from './decide/plan.ts';
import type { Savings, SettledBill } from './decide/savings.ts';
import { dollars, hourly, monthly } from './money.ts';

export interface PlanReport extends Plan {
  readonly savings?: Savings;
  readonly assumptions: readonly string[];
  readonly solveMs: number;
}

interface Style {
  readonly paint: Paint;
  /** Every node and pod by name, where the table groups them. */
  readonly wide: boolean;
}

const MOST_ROWS = 20;

const priced = (price: number): string => `${hourly(price)} an hour (${monthly(price)} a month)`;

function some(names: readonly string[], { wide }: Style, most = 3): string {
  const rest = names.length - most;
  return printable(wide || rest <= 1 ? names.join(', ') : `${names.slice(0, most).join(', ')} and ${rest} more`);
}

function section(title: string, lines: readonly string[], { paint, wide }: Style, linesPerRow = 1): string[] {
  const shown = wide ? lines : lines.slice(0, (MOST_ROWS + 1) * linesPerRow);
  const hidden = (lines.length - shown.length) / linesPerRow;
  const more = hidden > 0 ? [paint('dim', `... and ${hidden} more; -o wide shows all`)] : [];
  return [paint('bold', title), ...[...shown, ...more].map((line) => `  ${line}`), ''];
}

function launchRow(alike: readonly PlannedLaunch[], style: Style): string[] {
  const [first] = alike;
  if (!first) return [];
  const { cpu = 0, memory = 0 } = sumResources(alike.map(({ requests }) => requests));
  const pods = alike.flatMap((launch) => launch.pods);
  const zones = [...new Set(alike.map(({ zone }) => zone))].sort();
  return [
    ...[String(alike.length), first.instanceType, first.capacityType, printable(first.nodePool)],
    printable(zones.map((zone, index) => (index > 0 ? zone.replace(/^.*\d(?=[a-z]$)/, '') : zone)).join(',')),
    ...[String(pods.length), (cpu / 1000).toFixed(1), (memory / GIB).toFixed(1), hourly(totalOf(alike))],
    ...(style.wide ? [some(pods, style)] : []),
  ];
}

function launches({ launch, pricePerHour }: Plan, style: Style): string[] {
  if (launch.length === 0) return [];
  const groups = style.wide
    ? launch.map((each) => [each])
    : [...Map.groupBy(launch, (each) => `${each.nodePool} ${each.instanceType} ${each.capacityType}`).values()];
  const rows = groups.sort((a, b) => totalOf(b) - totalOf(a)).map((alike) => launchRow(alike, style));
  const header = [
    'NODES',
    'TYPE',
    'CAPACITY',
    'POOL',
    'ZONES',
    'PODS',
    'CPU',
    'MEMORY GiB',
    'PER HOUR',
    ...(style.wide ? ['FOR'] : []),
  ];
  const pods = launch.reduce((sum, each) => sum + each.pods.length, 0);
  const title = `Launch ${counted(launch.length, 'node')} for ${counted(pods, 'pod')}, at ${priced(pricePerHour)}`;
  return section(title, table(header, rows, style.paint), style);
}

function placements({ existing }: Plan, style: Style): string[] {
  if (existing.length === 0) return [];
  const rows = existing.map(({ node, pods }) => [printable(node), some(pods, style)]);
  const pods = existing.reduce((sum, each) => sum + each.pods.length, 0);
  return section(
    `Room for ${counted(pods, 'pod')} on nodes that are there`,
    table(['NODE', 'PODS'], rows, style.paint),
    style,
  );
}

/** Two lines for each cause: its code with those that it holds, then the sentence. */
function causes(
  items: readonly { name: string; code: string; reason: string }[],
  colour: 'red' | 'yellow',
  style: Style,
): string[] {
  return [...Map.groupBy(items, ({ code, reason }) => code + reason).values()].flatMap((alike) => [
    `${style.paint(colour, alike[0]?.code ?? '')}  ${some(
      alike.map(({ name }) => name),
      style,
    )}`,
    `  ${printable(alike[0]?.reason ?? '')}`,
  ]);
}

function refusals({ unschedulable }: Plan, style: Style): string[] {
  if (unschedulable.length === 0) return [];
  const named = unschedulable.map((each) => ({ ...each, name: each.pod }));
  const lines = causes(named, 'red', style);
  return section(`No place for ${counted(unschedulable.length, 'pod')}`, lines, style, 2);
}

function moveRow({ nodes, reason, replacements, evictions, savingPerHour }: PlannedMove, style: Style): string[] {
  const types = [...Map.groupBy(replacements, ({ instanceType }) => instanceType)].map(([type, alike]) =>
    alike.length > 1 ? `${alike.length} x ${type}` : type,
  );
  const saving = (savingPerHour < 0 ? '-' : '') + hourly(Math.abs(savingPerHour));
  return [reason, some(nodes, style, 2), some(types, style) || '-', String(evictions), saving];
}

function moves({ disrupt }: Plan, style: Style): string[] {
  if (disrupt.length === 0) return [];
  const saving = totalOf(disrupt.map(({ savingPerHour }) => ({ pricePerHour: savingPerHour })));
  const count = disrupt.reduce((sum, move) => sum + move.nodes.length, 0);
  const nodes = counted(count, 'node');
  const header = ['REASON', 'NODES', 'REPLACED BY', 'EVICTIONS', 'SAVES PER HOUR'];
  const rows = disrupt.map((move) => moveRow(move, style));
  const lines = table(header, rows, style.paint);
  return section(`Remove ${nodes} now, ${saving < 0 ? 'adding' : 'saving'} ${priced(Math.abs(saving))}`, lines, style);
}

function stays({ kept }: Plan, style: Style): string[] {
  if (kept.length === 0) return [];
  const named = kept.map((each) => ({ ...each, name: each.node }));
  const lines = causes(named, 'yellow', style);
  return section(`Keep ${counted(kept.length, 'node')}`, lines, style, 2);
}

function bills({ today, after, ifAllManaged }: Savings, style: Style): string[] {
  const change = ({ savingPerHour }: SettledBill): string =>
    today.pricePerHour > 0
      ? `${savingPerHour > 0 ? '-' : '+'}${Math.abs((100 * savingPerHour) / today.pricePerHour).toFixed(0)}%`
      : '-';
  const row = (title: string, bill: SettledBill): string[] => [
    title + (bill.atRest ? '' : ' (still moving)'),
    ...[
      String(bill.nodes),
      hourly(bill.pricePerHour),
      monthly(bill.pricePerHour),
      change(bill),
      String(bill.evictions),
    ],
  ];
  const rows = [
    ['Today', String(today.nodes), hourly(today.pricePerHour), monthly(today.pricePerHour)],
    row("After all of Joiner's moves", after),
    ...(ifAllManaged ? [row('If it ran the other nodes too', ifAllManaged)] : []),
  ];
  const unpriced = `Not in these sums, for want of a price: ${some(today.unpriced, style, 10)}.`;
  const lines = table(['', 'NODES', 'PER HOUR', 'PER MONTH', 'CHANGE', 'EVICTIONS'], rows, style.paint);
  const caveat = today.unpriced.length > 0 ? [style.paint('yellow', unpriced)] : [];
  return section('The bill', [...lines, ...caveat], style);
}

function commitments({ commitments: now, savings }: PlanReport, style: Style): string[] {
  const bills = savings
    ? { Today: savings.today.commitments, 'After all moves': savings.after.commitments }
    : { 'With these launches': now };
  const rows = Object.entries(bills).flatMap(([title, bill]) =>
    bill ? [[title, ...[bill.listPerHour, bill.paidPerHour, bill.unusedPerHour].map(hourly)]] : [],
  );
  return rows.length > 0
    ? section(
        'With commitments, by the hour',
        table(['', 'LIST PRICE', 'PAID', 'COMMITTED, UNUSED'], rows, style.paint),
        style,
      )
    : [];
}

function capacity({ capacity: { notes, sleep, standby } }: Plan, style: Style): string[] {
  const lines = [
    ...notes.map(printable),
    ...sleep.flatMap(({ nodePools, hoursAMonth, savingPerMonth, awake }) => [
      `Sleep saves ${dollars(savingPerMonth, 2)} a month in ${some(nodePools, style)}, over ${counted(hoursAMonth, 'hour')}.`,
      ...causes(
        awake.map((each) => ({ ...each, name: `${each.node} would stay awake` })),
        'yellow',
        style,
      ).map((line) => `  ${line}`),
    ]),
    ...standby.map(({ nodePool, nodes, instanceType, costPerMonth }) =>
      printable(
        `Standby costs ${dollars(costPerMonth, 2)} a month in ${nodePool}, for the disks of ${nodes} stopped ${instanceType}.`,
      ),
    ),
  ];
  return lines.length > 0 ? section('Capacity', lines, style) : [];
}

function blockers({ blockers: all }: Savings, style: Style): string[] {
  const lines = all.flatMap(({ code, nodes, pricePerHour, reason, fix }) => [
    `${style.paint('yellow', code)}  ${counted(nodes.length, 'node')}, ${hourly(pricePerHour)} an hour`,
    printable(`  ${nodes[0]}: ${reason}`),
    `  ${style.paint('dim', fix)}`,
  ]);
  return lines.length > 0 ? section('What holds the rest', lines, style, 3) : [];
}

/** The plan for a person to read. Its warnings go to standard error, and are not here. */
export function planTable(plan: PlanReport, style: Style): string {
  const { savings, assumptions } = plan;
  // Beside the causes that outlast every move, those of the moment would only repeat them.
  const parts = [launches, placements, refusals, moves, ...(savings && !style.wide ? [] : [stays])];
  const lines = [
    ...parts.flatMap((part) => part(plan, style)),
    ...(savings ? [...bills(savings, style), ...blockers(savings, style)] : []),
    ...commitments(plan, style),
    ...capacity(plan, style),
  ];
  if (lines.length === 0) lines.push('Nothing to do: no pod is waiting, and there are no nodes.', '');
  const assumed =
    assumptions.length > 0 ? ['Assumed', ...assumptions.map((sentence) => `  ${printable(sentence)}`)] : [];
  return `${[...lines, ...assumed.map((line) => style.paint('dim', line))].join('\n').trimEnd()}\n`;
}
