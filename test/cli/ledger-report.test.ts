import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { afterAll, describe, expect, it } from 'vitest';
import { VirtualClock } from '../../sandbox/memory/virtual-clock.ts';
import { executablePath, pageOpener } from './chromium.ts';
import { runJoiner } from './run-joiner.ts';

const HOSTILE = '=HYPERLINK("x"),</script><img src=x onerror=document.title=1>';
const outside = { clock: new VirtualClock(Date.parse('2026-07-31T00:10:00Z')) };
const top = mkdtempSync(join(tmpdir(), 'joiner-ledger-'));
afterAll(() => rmSync(top, { recursive: true }));

/** One hour, in dollars and counts. */
const HOUR = [
  ['general', 'cost', '', 10],
  ['general', 'namespace', 'shop', 5],
  ['general', 'namespace', HOSTILE, 2],
  ['general', 'idle', '', 3],
  ['general', 'held', 'PodDisruptionBudget', 3],
  ['general', 'idle-node', 'ip-10-0-1-17.ec2.internal', 3],
  ['general', 'saved', '', 1.5],
  ['general', 'removed', 'Underutilized', 1],
  ['general', 'evicted', 'Underutilized', 4],
  ['general', 'removed', 'SpotInterrupted', 2],
  ['general', 'evicted', 'SpotInterrupted', 9],
] as const;

function put(folder, key, bytes) {
  const path = join(top, folder, key);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, bytes);
}

/** Written by hand in version 1's layout, so this also holds the format still. Cluster n costs n + 1 times `HOUR`. */
function fleetOf(clusters: number, days: number): string {
  const folder = `${clusters}-${days}`;
  for (let index = 0; index < clusters; index++) {
    const cluster = `prod-${index}`;
    for (let day = 31 - days; day <= 30; day++) {
      const date = `2026-07-${String(day).padStart(2, '0')}`;
      const lines = ['03', '15'].flatMap((hour) =>
        HOUR.map(([pool, measure, name, amount]) =>
          JSON.stringify({
            version: 1,
            hour: `${date}T${hour}:00:00Z`,
            cluster,
            pool,
            measure,
            name,
            amount: amount * (index + 1),
          }),
        ),
      );
      put(folder, `ledger/v1/day=${date}/${cluster}.jsonl.gz`, gzipSync(lines.join('\n')));
    }
  }
  return join(top, folder);
}

const report = (folder, ...args) => runJoiner(['report', '--from', folder, ...args], { outside });

describe('joiner report', () => {
  const folder = fleetOf(2, 3);

  it('gives the same figures as CSV and as JSON, and keeps a formula as text', async () => {
    const { clusters, totals } = (await report(folder, '-o', 'json')).json();
    expect(totals).toMatchObject({
      cost: 180,
      idle: 54,
      saved: 27,
      consolidated: 18,
      consolidationEvictions: 72,
      interrupted: 36,
    });
    const expected = clusters.flatMap(({ cluster, rows }) =>
      rows.map((row) => ({
        cluster,
        ...row,
        amount: String(row.amount),
        name: row.name === HOSTILE ? `'${HOSTILE}` : row.name,
      })),
    );
    expect(expected).toHaveLength(2 * 3 * HOUR.length);
    expect(parse((await report(folder, '-o', 'csv')).stdout, { columns: true })).toEqual(expected);
  });

  it('takes whole hours of one cluster', async () => {
    const span = ['--since', '2026-07-29T15:30', '--until', '2026-07-30T15:30'];
    const { clusters } = (await report(folder, '--cluster', 'prod-1', ...span, '-o', 'json')).json();
    expect(
      clusters[0].rows.filter(({ measure }) => measure === 'cost').map(({ period, amount }) => [period, amount]),
    ).toEqual([
      ['2026-07-29T15:00:00Z', 20],
      ['2026-07-30T03:00:00Z', 20],
    ]);
  });

  it('names a damaged file, and reports the rest', async () => {
    const damaged = fleetOf(1, 2);
    put('1-2', 'ledger/v1/day=2026-07-30/prod-0.jsonl.gz', 'half a file');
    const { stderr, json } = await report(damaged, '-o', 'json');
    expect([stderr, json().totals.cost]).toEqual([
      expect.stringContaining('day=2026-07-30/prod-0.jsonl.gz cannot be read'),
      20,
    ]);
  });

  it.each([
    [['--cluster', 'prod-3'], 'Did you mean "prod-0"?'],
    [['--since', '30'], 'Write an age such as'],
    [['--since', '1h'], 'An hour is entered a few minutes after it ends'],
    [['--since', '1d', '--until', '2d'], 'Give an earlier --since'],
    [['--since', '90d', '--step', 'hour'], 'at most 1,000 hours'],
    [['--from', join(top, 'missing')], 'no "history" or "ledger" folder'],
  ])('fails for %j, with the fix', async (args, fix) => {
    expect(await report(folder, ...args)).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(fix) });
  });
});

describe.skipIf(!executablePath)('the page of joiner report, in Chromium', () => {
  const openPage = pageOpener();

  async function open(folder) {
    const { stdout, stderr } = await report(folder);
    expect(stderr).toBe('');
    const { page, troubles } = await openPage(stdout);
    /** At a phone's width and a desktop's, nothing runs off the side and the chart fills its place. */
    async function expectToFit(chart) {
      for (const width of [360, 1280]) {
        await page.setViewportSize({ width, height: 800 });
        expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
        expect((await chart.boundingBox()).width).toBeGreaterThan(0.75 * width);
      }
    }
    return { page, troubles, expectToFit };
  }

  it('draws one cluster by name, with a key, and keeps markup as text', async () => {
    const { page, troubles, expectToFit } = await open(fleetOf(1, 30));
    expect(await page.title()).toBe('Joiner report for prod-0');
    expect(await page.locator('.figure strong').allTextContents()).toEqual(['$600.00', '$180.00', '$90.00', '120']);
    const row = (name) => page.locator('tr', { hasText: name }).locator('td').allTextContents();
    expect(await row(HOSTILE)).toEqual(['$120.00']);
    expect(await row('ip-10-0-1-17')).toEqual(['$180.00']);
    expect(await row('Underutilized')).toEqual(['60', '240']);

    const bill = page.locator('figure').first();
    expect(await bill.locator('.key span').allTextContents()).toEqual(['pods', 'idle room', 'tallest $20.00']);
    const [pods, idle] = await Promise.all(
      ['pods', 'idle'].map((style) => bill.locator(`path.${style}`).boundingBox()),
    );
    expect(idle.height / (idle.height + pods.height)).toBeCloseTo(0.3, 1);
    const paint = (where, property) =>
      bill.locator(where).evaluate((each, name) => getComputedStyle(each)[name], property);
    expect(await paint('path.idle', 'fill')).toBe(await paint('i.idle', 'backgroundColor'));
    await expectToFit(bill.locator('svg'));
    expect([await page.locator('img').count(), troubles]).toEqual([0, []]);
  });

  it('draws the fleet and then 1,000 clusters, any of which can be found and opened by keyboard', async () => {
    const { page, troubles, expectToFit } = await open(fleetOf(1000, 3));
    expect(await page.title()).toBe('Joiner report for 1,000 clusters');
    expect(await page.locator('#fleet .figure strong').first().textContent()).toBe('$30,030,000.00');
    expect(await page.locator('[data-cluster]').first().getAttribute('data-cluster')).toBe('prod-999');
    await expectToFit(page.locator('#fleet svg').first());

    await page.locator('#filter').fill('PROD-432');
    expect(await page.locator('.count').textContent()).toBe('1 of 1,000');
    for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
    const opened = page.locator('[data-cluster][open]');
    expect(await opened.locator('.figure strong').first().textContent()).toBe('$25,980.00');
    await expectToFit(opened.locator('svg').first());
    expect(troubles).toEqual([]);
  });
});
