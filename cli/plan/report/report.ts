import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import type { Market } from '../../../shared/model/market.ts';
import { type EpochMs, toTimestamp } from '../../../shared/model/time.ts';
import type { LookAhead } from '../decide/look-ahead.ts';
import type { Savings } from '../decide/savings.ts';
import type { PlanReport } from '../table.ts';
import { costsOf, SPLITS } from './costs.ts';
import { drawnNodesOf } from './drawn-nodes.ts';
import { embeddedJson, html, Markup } from './markup.ts';
import { pageDataOf } from './page-data.ts';
import { costTable, headline, reasons } from './sections.ts';

export interface ReportInput {
  readonly view: ClusterView;
  readonly market: Market;
  readonly now: EpochMs;
  readonly savings: Savings;
  readonly future: LookAhead;
}

// An HTML parser drops carriage returns, which would break the script's hash on a Windows checkout.
const asset = (name: string): string =>
  readFileSync(new URL(`./page/${name}`, import.meta.url), 'utf8').replaceAll('\r', '');

const column = (side: string, title: string): Markup =>
  html`<section id="${side}"><h3>${title} <span class="count" role="status"></span></h3><div class="nodes"></div><button type="button" hidden>Show more</button></section>`;

/** One page that needs nothing else, and whose policy lets it load and run nothing else. */
export function reportPage(plan: PlanReport, { view, market, now, savings, future }: ReportInput): string {
  const sides = { before: drawnNodesOf(view, market), after: drawnNodesOf(future.view, market) };
  const script = asset('nodes.js');
  const scriptHash = createHash('sha256').update(script).digest('base64');
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${scriptHash}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Joiner plan</title>
<style>${new Markup(asset('page.css'))}</style>
</head>
<body>
<main>
<header><h1>Joiner plan</h1><time>${toTimestamp(now)}</time></header>
${headline(savings)}
<h2>Cost a month</h2>
<div class="cards">${Object.entries(SPLITS).map(([title, split]) => costTable(title, costsOf(sides, split)))}</div>
<h2>Nodes</h2>
<div class="controls">
<label>Filter <input id="filter" type="search" placeholder="node, type, pool or workload"></label>
<label>Order <select id="order"><option value="unused">Most unused room</option><option value="price">Dearest</option><option value="name">Name</option></select></label>
<p class="key">Bars show CPU above memory: a colour for each workload, <i class="daemon"></i> daemons, <i class="unused"></i> unused.</p>
</div>
<noscript><p class="caveat">Drawing the nodes needs JavaScript.</p></noscript>
<div class="sides">${column('before', 'Today')}${column('after', 'With Joiner')}</div>
<h2>Reasons</h2>
<div class="cards wide">${reasons(plan, savings, future)}</div>
<footer><ul>${plan.assumptions.map((sentence) => html`<li>${sentence}</li>`)}<li>A month is 730 hours. A namespace pays for the mean of its pods' shares of each node's CPU, memory and GPUs.</li></ul></footer>
</main>
<script type="application/json" id="data">${embeddedJson(pageDataOf(sides.before, sides.after, future))}</script>
<script type="module">${new Markup(script)}</script>
</body>
</html>
`.text;
}
