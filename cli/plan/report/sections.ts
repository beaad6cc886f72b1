import type { Bill } from '../../../shared/status/bill.ts';
import { counted } from '../../host.ts';
import { html, type Markup } from '../../page/markup.ts';
import type { LookAhead } from '../decide/look-ahead.ts';
import type { Plan } from '../decide/plan.ts';
import type { Savings } from '../decide/savings.ts';
import { hourly, monthly } from '../money.ts';
import type { Cost } from './costs.ts';

const ROWS_IN_SIGHT = 6;

/** The first few, and the rest behind a disclosure. */
function folded<Item>(items: readonly Item[], draw: (some: readonly Item[]) => Markup): Markup {
  const rest = items.length > ROWS_IN_SIGHT + 1 ? items.slice(ROWS_IN_SIGHT) : [];
  const more =
    rest.length > 0 &&
    html`<details class="more"><summary>${rest.length.toLocaleString('en-US')} more</summary>${draw(rest)}</details>`;
  return html`${draw(items.slice(0, items.length - rest.length))}${more}`;
}

const figure = (title: string, amount: string, note: string, tone = ''): Markup =>
  html`<div class="figure ${tone}"><dt>${title}</dt><dd><strong>${amount}</strong> a month</dd><dd>${note}</dd></div>`;

export function headline({ today, after, ifAllManaged }: Savings): Markup {
  const bill = (title: string, { pricePerHour, nodes }: Bill) =>
    figure(title, monthly(pricePerHour), `${counted(nodes, 'node')}, ${hourly(pricePerHour)} an hour`);
  const { savingPerHour, moves, evictions } = after;
  const percent =
    today.pricePerHour > 0 ? `${Math.round((100 * Math.abs(savingPerHour)) / today.pricePerHour)}%, ` : '';
  const effort = `${percent}${counted(moves, 'move')}, ${counted(evictions, 'eviction')}`;
  const change =
    savingPerHour >= 0
      ? figure('Saving', monthly(savingPerHour), effort, 'good')
      : figure('Added, for waiting pods', monthly(-savingPerHour), effort);
  return html`<dl class="figures">${bill('Today', today)}${bill('With Joiner', after)}${change}${ifAllManaged && bill('If it managed every node', ifAllManaged)}</dl>
${today.commitments && after.commitments && html`<p>These are what is paid, with Savings Plans and Reserved Instances. At list prices, which the rest of this page uses, the claims cost ${monthly(today.commitments.listPerHour)} a month today and ${monthly(after.commitments.listPerHour)} with Joiner. Committed but unused: ${monthly(today.commitments.unusedPerHour)} and ${monthly(after.commitments.unusedPerHour)}.</p>`}
${today.unpriced.length > 0 && html`<p class="caveat">No price is known for ${today.unpriced.join(', ')}, so the bills leave ${today.unpriced.length === 1 ? 'it' : 'them'} out.</p>`}
${!after.atRest && html`<p class="caveat">Nodes were still moving when the look ahead ended, so the bill would fall further.</p>`}`;
}

export function costTable(title: string, costs: readonly Cost[]): Markup {
  const row = ({ payer, before, after }: Cost) =>
    html`<tr><th scope="row">${payer}</th><td>${monthly(before)}</td><td>${monthly(after)}</td></tr>`;
  const head = html`<thead><tr><th scope="col">${title}</th><th scope="col">Today</th><th scope="col">With Joiner</th></tr></thead>`;
  return html`<div class="card" data-costs="${title}">${folded(costs, (some) => html`<table>${head}<tbody>${some.map(row)}</tbody></table>`)}</div>`;
}

function list(title: string, items: readonly (readonly [lead: string, sentence: string])[]): Markup | undefined {
  if (items.length === 0) return undefined;
  const draw = (some: typeof items) =>
    html`<ul>${some.map(([lead, sentence]) => html`<li>${lead && html`<b>${lead}</b> `}${sentence}</li>`)}</ul>`;
  return html`<section class="card"><h3>${title}</h3>${folded(items, draw)}</section>`;
}

export function reasons(plan: Plan, { blockers }: Savings, { moves }: LookAhead): Markup {
  const going = moves.map(({ reason, message }) => [reason, message] as const);
  const warnings = plan.warnings.map((sentence) => ['', sentence] as const);
  const waiting = [...Map.groupBy(plan.unschedulable, ({ reason }) => reason)];
  return html`${[
    list(
      'Pods with no place',
      waiting.map(([reason, pods]) => [pods[0]?.pod + (pods.length > 1 ? ` and ${pods.length - 1} more` : ''), reason]),
    ),
    list('Why nodes go', going),
    list(
      'Why the rest stay',
      blockers.map(({ nodes, pricePerHour, reason, fix }) => [
        `${counted(nodes.length, 'node')}, ${monthly(pricePerHour)} a month.`,
        `${reason} ${fix}`,
      ]),
    ),
    list('Warnings', warnings),
  ]}`;
}
