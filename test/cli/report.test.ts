import { describe, expect, it } from 'vitest';
import { ec2NodeClass, managedNode, node, nodePool, pod } from '../builders/index.ts';
import { executablePath, pageOpener } from './chromium.ts';
import { runJoiner } from './run-joiner.ts';

const NOW = Date.parse('2026-07-20T12:00:00Z');
const createdAt = NOW - 3_600_000;
const MARKUP = '</script><img src=x onerror=document.title=1>';

const running = (name, nodeName, options = {}) =>
  pod(name, { nodeName, cpu: '500m', memory: '1Gi', createdAt, ...options });

/** One node that is held, one that is empty, and one of a type that has no price. */
const small = [
  nodePool('default', { budgets: [{ nodes: '100%' }] }),
  ec2NodeClass(),
  ...managedNode('held', { createdAt }),
  running('ledger', 'held', { namespace: 'finance', annotations: { 'karpenter.sh/do-not-disrupt': 'true' } }),
  ...managedNode('empty', { createdAt }),
  node('rack-7', { instanceType: MARKUP, providerId: 'metal://7' }),
  running('tape', 'rack-7'),
  // A name with markup is refused, as an API server would refuse it. A selector's text reaches the page in the reason.
  pod('waiting', { nodeSelector: { rack: MARKUP } }),
];

describe.skipIf(!executablePath)('joiner plan -o html, in Chromium', () => {
  const openPage = pageOpener();

  async function open(objects) {
    const { stdout, stderr } = await runJoiner(
      ['plan', '-f', '-', '-o', 'html', '--now', new Date(NOW).toISOString()],
      { stdin: objects },
    );
    expect(stderr).toBe('');
    const { page, troubles } = await openPage(stdout);
    await page.locator('.node').first().waitFor();
    return { page, troubles, names: (side) => page.locator(`#${side} .node b`).allTextContents() };
  }

  it('draws the nodes before and after, with costs and reasons, and keeps markup in labels as text', async () => {
    const { page, troubles, names } = await open(small);

    expect(await names('before')).toEqual(['empty', 'held', 'rack-7']);
    expect(await names('after')).toEqual(['held', 'rack-7']);
    // Two m5.large at $0.096 an hour, then one.
    expect(await page.locator('.figure strong').allTextContents()).toEqual(['$140', '$70', '$70']);
    expect(await page.locator('.caveat').first().textContent()).toContain('No price is known for rack-7');
    const row = (table, payer) =>
      page.locator(`[data-costs=${table}] tr`, { hasText: payer }).locator('td').allTextContents();
    expect(await row('Pool', 'default')).toEqual(['$140', '$70']);
    expect(await row('Account', "cluster's own")).toEqual(['$140', '$70']);
    // The mean of 500 in 1,930 millicores and 1,024 in 6,903 MiB is 20% of one node.
    expect(await row('Namespace', 'finance')).toEqual(['$14', '$14']);
    expect(await row('Namespace', 'unused room')).toEqual(['$126', '$56']);

    for (const summary of await page.locator('#before summary').all()) await summary.click();
    await page.locator('#before table').nth(2).waitFor();
    const [, held, rack] = await page.locator('#before .node').allTextContents();
    expect(held).toMatch(/26% CPU.*finance\/ledger.*do-not-disrupt/);
    expect(rack).toContain(MARKUP);
    expect(await page.locator('section', { hasText: 'Pods with no place' }).textContent()).toContain(MARKUP);
    expect([await page.locator('img').count(), await page.title(), troubles]).toEqual([
      0,
      'Joiner plan for standard input',
      [],
    ]);

    expect(await page.locator('#key').textContent()).toContain('finance/ledger');
    const colourOf = (where) =>
      page
        .locator(where)
        .first()
        .evaluate((each) => getComputedStyle(each).backgroundColor);
    expect(await colourOf('.bar [title^="finance/ledger"]')).toBe(await colourOf('#key i'));
    for (const width of [360, 1280]) {
      await page.setViewportSize({ width, height: 800 });
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
    }

    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    expect(await background()).toBe('rgb(246, 245, 241)');
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await background()).toBe('rgb(21, 23, 26)');
  });

  it('draws 5,000 nodes a page at a time, and can be worked by keyboard alone', async () => {
    const nodes = Array.from({ length: 5000 }, (_, index) => `node-${index}`);
    const pool = nodePool('default', { consolidateAfter: 'Never' });
    const { page, troubles, names } = await open([
      pool,
      ec2NodeClass(),
      ...nodes.flatMap((name) => managedNode(name, { createdAt })),
      running('needle', 'node-4321'),
    ]);
    expect(await page.locator('#before .count').textContent()).toBe('12 of 5,000 nodes');

    for (let tabs = 0; tabs < 15; tabs++) await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    expect(await page.locator('#before .count').textContent()).toBe('112 of 5,000 nodes');
    expect(await page.locator(':focus b').textContent()).toBe((await names('before'))[12]);

    for (let tabs = 0; tabs < 14; tabs++) await page.keyboard.press('Shift+Tab');
    await page.keyboard.type('needle');
    expect(await names('before')).toEqual(['node-4321']);
    for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
    expect(await page.locator('#before .node[open] tbody').textContent()).toContain('default/needle');
    expect(troubles).toEqual([]);
  });
});
