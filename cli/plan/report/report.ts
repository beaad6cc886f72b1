import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import type { Market } from '../../../shared/model/market.ts';
import { type EpochMs, toTimestamp } from '../../../shared/model/time.ts';
import { embeddedJson, html, type Markup } from '../../page/markup.ts';
import { pageOf, readAsset } from '../../page.ts';
import type { LookAhead } from '../decide/look-ahead.ts';
import type { Savings } from '../decide/savings.ts';
import type { PlanReport } from '../table.ts';
import { costsOf, SPLITS } from './costs.ts';
import { drawnNodesOf } from './drawn-nodes.ts';
import { pageDataOf } from './page-data.ts';
import { costTable, headline, reasons } from './sections.ts';

export interface ReportInput {
  /** What the plan is of: a context, or files. */
  readonly cluster: string;
  readonly view: ClusterView;
  readonly market: Market;
  readonly now: EpochMs;
  readonly savings: Savings;
  readonly future: LookAhead;
}

const column = (side: string, title: string): Markup =>
  html`<section id="${side}"><h3>${title} <span class="count" role="status"></span></h3><div class="nodes"></div><button type="button" hidden>Show more</button></section>`;

export function reportPage(plan: PlanReport, { cluster, view, market, now, savings, future }: ReportInput): string {
  const sides = { before: drawnNodesOf(view, market), after: drawnNodesOf(future.view, market) };
  const script = readAsset(new URL('./page/nodes.js', import.meta.url));
  const body = html`
${headline(savings)}
<h2>Cost a month</h2>
<div class="cards">${Object.entries(SPLITS).map(([title, split]) => costTable(title, costsOf(sides, split)))}</div>
<h2>Nodes</h2>
<div class="controls">
<label>Filter <input id="filter" type="search" placeholder="node, type, pool or workload"></label>
<label>Order <select id="order"><option value="unused">Most unused room</option><option value="price">Dearest</option><option value="name">Name</option></select></label>
<p class="key">Bars show CPU above memory: <i class="daemon"></i> daemons, <i class="unused"></i> unused, <span id="key"></span></p>
</div>
<noscript><p class="caveat">Drawing the nodes needs JavaScript.</p></noscript>
<div class="sides">${column('before', 'Today')}${column('after', 'With Joiner')}</div>
<h2>Reasons</h2>
<div class="cards wide">${reasons(plan, savings, future)}</div>
<footer><ul>${plan.assumptions.map((sentence) => html`<li>${sentence}</li>`)}<li>A month is 730 hours. A namespace pays for the mean of its pods' shares of each node's CPU, memory and GPUs.</li></ul></footer>
<script type="application/json" id="data">${embeddedJson(pageDataOf(sides.before, sides.after, future))}</script>
`;
  return pageOf({ title: `Joiner plan for ${cluster}`, time: toTimestamp(now), body, script });
}
