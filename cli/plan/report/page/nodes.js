// Runs in the report. It draws a page of nodes at a time, and every name goes in as text.
/** @import { PageData, PageNode, PageWorkload } from './data.ts' */

const FIRST_PAGE = 12;
const NEXT_PAGE = 100;
const COLOURS = 10;

/** @type {(selector: string) => HTMLInputElement} */
const find = (selector) => /** @type {HTMLInputElement} */ (document.querySelector(selector));

/** @type {PageData} */
const data = JSON.parse(find('#data').textContent);

/** @type {Record<string, (a: PageNode, b: PageNode) => number>} */
const ORDERS = {
  unused: (a, b) => b.unusedPerHour - a.unusedPerHour,
  price: (a, b) => (b.pricePerHour ?? 0) - (a.pricePerHour ?? 0),
  name: (a, b) => (a.name < b.name ? -1 : 1),
};

/** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** The workloads that ask for most CPU. Each has a colour of its own, and a place in the key. */
const keyed = largestWorkloads().slice(0, COLOURS);

function largestWorkloads() {
  const millicores = data.workloads.map(() => 0);
  for (const node of [...data.before, ...data.after]) {
    for (const [workload, , cpu] of node.workloads) millicores[workload] = (millicores[workload] ?? 0) + cpu;
  }
  const others = [...data.workloads.keys()].filter((workload) => !data.workloads[workload]?.[1]);
  return others.sort((a, b) => (millicores[b] ?? 0) - (millicores[a] ?? 0));
}

/** @type {(workload: number) => string} */
const nameOf = (workload) => data.workloads[workload]?.[0] ?? '';
/** @type {(workload: number) => string} */
function colourOf(workload) {
  if (data.workloads[workload]?.[1]) return 'daemon';
  return keyed.includes(workload) ? `colour-${keyed.indexOf(workload)}` : 'other';
}
/** @type {(node: PageNode, column: 2 | 3) => number} */
const used = (node, column) => node.workloads.reduce((sum, workload) => sum + workload[column], 0);

/** @type {(node: PageNode, label: string, column: 2 | 3, whole: number) => HTMLElement[]} */
function bar(node, label, column, whole) {
  const segments = node.workloads.map((workload) => {
    const segment = element('i', colourOf(workload[0]));
    segment.style.width = `${(100 * workload[column]) / (whole || 1)}%`;
    segment.title = `${nameOf(workload[0])} × ${workload[1]}`;
    return segment;
  });
  const percent = element('span', 'percent', `${Math.round((100 * used(node, column)) / (whole || 1))}% ${label}`);
  return [element('span', 'bar unused', ...segments), percent];
}

/** @type {(node: PageNode) => HTMLElement} */
function podTable(node) {
  /** @type {(colour: string, name: string, pods: string, millicores: number, memoryMib: number) => HTMLElement} */
  const row = (colour, name, pods, millicores, memoryMib) => {
    const amounts = [pods, (millicores / 1000).toFixed(2), (memoryMib / 1024).toFixed(2)];
    return element(
      'tr',
      '',
      element('th', '', element('i', colour), name),
      ...amounts.map((each) => element('td', '', each)),
    );
  };
  const head = element('tr', '', ...['Workload', 'Pods', 'CPU', 'GiB'].map((title) => element('th', '', title)));
  const rows = node.workloads.map(([workload, pods, ...amounts]) =>
    row(colourOf(workload), nameOf(workload), `${pods}`, ...amounts),
  );
  const unused = row('unused', 'unused', '', node.millicores - used(node, 2), node.memoryMib - used(node, 3));
  return element('table', '', element('thead', '', head), element('tbody', '', ...rows, unused));
}

/** @type {(node: PageNode) => HTMLElement} */
function card(node) {
  const price = node.pricePerHour === undefined ? 'no price' : `$${node.pricePerHour.toFixed(4)}/h`;
  const fate = node.fate ? [element('span', `fate ${node.fate}`, node.fate)] : [];
  const summary = element(
    'summary',
    '',
    element('span', 'name', element('b', '', node.name), ...fate, element('span', 'facts', node.facts.join(' · '))),
    element('span', 'price', price),
    ...bar(node, 'CPU', 2, node.millicores),
    ...bar(node, 'memory', 3, node.memoryMib),
  );
  const details = element('details', 'node', summary);
  const fill = () => details.append(element('p', '', data.reasons[node.reason] ?? ''), podTable(node));
  details.addEventListener('toggle', fill, { once: true });
  return details;
}

/** @type {(words: string[]) => (node: PageNode) => boolean} */
const matching = (words) => (node) => {
  const texts = [node.name, node.fate ?? '', ...node.facts, ...node.workloads.map(([workload]) => nameOf(workload))];
  return words.every((word) => texts.some((text) => text.toLowerCase().includes(word)));
};

/** @type {(side: 'before' | 'after') => void} */
function draw(side) {
  const words = find('#filter').value.toLowerCase().split(/\s+/).filter(Boolean);
  const nodes = data[side].filter(matching(words)).sort(ORDERS[find('#order').value]);
  const [list, more] = [find(`#${side} .nodes`), find(`#${side} button`)];
  /** @type {(count: number) => HTMLElement[]} */
  const show = (count) => {
    const cards = nodes.slice(list.childElementCount, list.childElementCount + count).map(card);
    list.append(...cards);
    more.hidden = list.childElementCount === nodes.length;
    const [shown, all] = [list.childElementCount, nodes.length].map((number) => number.toLocaleString('en-US'));
    find(`#${side} .count`).textContent =
      `${more.hidden ? '' : `${shown} of `}${all} node${nodes.length === 1 ? '' : 's'}`;
    return cards;
  };
  list.replaceChildren();
  show(FIRST_PAGE);
  // Focus follows, so that the keyboard carries on from the first new node.
  more.onclick = () => show(NEXT_PAGE)[0]?.querySelector('summary')?.focus();
}

function drawBoth() {
  draw('before');
  draw('after');
}

for (const workload of keyed) find('#key').append(element('i', colourOf(workload)), `${nameOf(workload)}, `);
find('#key').append(element('i', 'other'), 'other workloads.');
find('.controls').addEventListener('input', drawBoth);
drawBoth();
