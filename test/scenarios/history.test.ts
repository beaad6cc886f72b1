import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { beforeAll, describe, expect, it } from 'vitest';
import type { LedgerRow } from '../../cli/report/decide/figures.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { sumBy } from '../../shared/model/ranking.ts';
import { toResources } from '../../shared/model/resources.ts';
import { HOUR_MS } from '../../shared/model/time.ts';
import { deployment, nodePool } from '../builders/index.ts';
import { FEW_TYPES, nameOf } from './disruption-world.ts';
import { runJoinerIn } from './operator-world.ts';

const HOST = 'kubernetes.io/hostname';
const pools = (webTypes) => [
  nodePool('general', { instanceTypes: webTypes, budgets: [{ nodes: '100%' }] }),
  nodePool('batch', {
    capacityTypes: ['spot'],
    taints: [{ key: 'batch', effect: 'NoSchedule' }],
    budgets: [{ nodes: '100%' }],
  }),
];
const batch = (replicas) =>
  deployment('crunch', {
    namespace: 'jobs',
    replicas,
    cpu: '1',
    onePer: HOST,
    nodeSelector: { 'karpenter.sh/nodepool': 'batch' },
    tolerations: [{ operator: 'Exists' }],
  });
const start = () =>
  simulate([...pools(['c6i.2xlarge']), deployment('web', { cpu: '1' }), batch(2)], {
    instanceTypes: FEW_TYPES,
    shortcut: true,
  });

const joiner = (world, ...args) => runJoinerIn(world, args, { aws: true });
const interruptOne = (world) =>
  world.ec2.reclaim(world.instances.find(({ capacityType }) => capacityType === 'spot').id);
const forgetEvents = (world) => {
  for (const { metadata } of world.list('Event')) world.delete('Event', `${metadata.namespace}/${metadata.name}`);
};

function standInBill(world, hours) {
  const bills = Array.from({ length: hours }, (_, hour) =>
    world.aws.billing.billFrom(world.startedAt + hour * HOUR_MS),
  );
  return sumBy(bills, ({ onDemand, spot }) => onDemand + spot);
}
const total = (rows, wanted, more = {}) =>
  sumBy(rows, (row) =>
    Object.entries({ measure: wanted, ...more }).every(([key, value]) => row[key] === value) ? row.amount : 0,
  );
const linesUnder = (world, prefix) =>
  [...world.hub.bucket.objects]
    .filter(([path]) => path.startsWith(`/joiner/${prefix}`))
    .flatMap(([, bytes]) => gunzipSync(bytes).toString().trim().split('\n'))
    .map((line) => JSON.parse(line));

describe('a busy hour, an emptied table and a quiet hour', () => {
  const world = start();
  let first: { node: string; pod: string; instance };
  let quietWrites: number;
  let report: { totals: Record<string, number>; clusters: { rows: LedgerRow[] }[] };

  beforeAll(async () => {
    await world.settle();
    const web = world.pods.find((pod) => nameOf(pod).startsWith('web-'));
    first = {
      node: web.spec.nodeName,
      pod: nameOf(web),
      instance: world.instances.find(({ capacityType }) => capacityType !== 'spot'),
    };
    interruptOne(world);
    await world.advance({ minutes: 10 });
    world.apply(...pools(['c6i.large', 'c6i.2xlarge']));
    await world.advance({ minutes: 25 });
    world.emptyTable();
    await world.advance({ minutes: 35 });
    const before = world.calls('s3:PutObject').length;
    await world.advance({ minutes: 60 });
    quietWrites = world
      .calls('s3:PutObject')
      .slice(before)
      .filter(({ by }) => by === 'disrupt').length;
    world.emptyTable();
    forgetEvents(world);
    const printed = await joiner(world, 'report', '-o', 'json', '--since', '1d');
    expect(printed.stderr).toBe('');
    report = printed.json();
  });

  it("has a ledger within 1% of the stand-in's bill, whose parts add up", () => {
    const { rows } = report.clusters[0];
    expect(Math.abs(report.totals.cost / standInBill(world, 2) - 1)).toBeLessThan(0.01);
    expect(total(rows, 'namespace') + total(rows, 'idle')).toBeCloseTo(report.totals.cost, 4);
    expect(total(rows, 'held')).toBeCloseTo(report.totals.idle, 4);
    expect(total(rows, 'namespace', { name: 'jobs', pool: 'batch' })).toBeGreaterThan(0);
    expect(total(rows, 'namespace', { name: 'jobs', pool: 'general' })).toBe(0);
    expect(world.errors).toEqual([]);
  });

  it("charges a namespace for its pod's share from when the pod runs", () => {
    const { allocatable } = world.nodes.find(
      ({ metadata }) => metadata.labels['karpenter.sh/nodepool'] === 'batch',
    ).status;
    const asked = world.pods.find((pod) => nameOf(pod).startsWith('crunch-')).spec.containers[0].resources.requests;
    const [whole, part] = [allocatable, asked].map((each) => toResources(each));
    const { rows } = report.clusters[0];
    const share = total(rows, 'namespace', { name: 'jobs' }) / total(rows, 'cost', { pool: 'batch' });
    expect(Math.abs(share / ((part.cpu / whole.cpu + (part.memory ?? 0) / whole.memory) / 2) - 1)).toBeLessThan(0.02);
  });

  it('credits the move with what keeping the old node would have cost more, and counts its eviction', () => {
    const end = world.startedAt + 2 * HOUR_MS;
    const small = world.instances.find(({ capacityType }) => capacityType !== 'spot');
    const saved =
      (first.instance.pricePerHour * (end - first.instance.endedAt) - small.pricePerHour * (end - small.launchedAt)) /
      HOUR_MS;
    expect(Math.abs(report.totals.saved / saved - 1)).toBeLessThan(0.01);
    expect(report.totals).toMatchObject({ consolidated: 1, consolidationEvictions: 1, interrupted: 1 });
  });

  it('advises on a commitment from the on-demand spending of the hours that it has', async () => {
    const { stderr, json } = await joiner(world, 'advise', '--discount', '28%', '-o', 'json');
    const spent = [0, 1].map((hour) => world.aws.billing.billFrom(world.startedAt + hour * HOUR_MS).onDemand);
    expect(json()).toMatchObject({
      hours: 2,
      listCost: expect.closeTo(spent[0] + spent[1], 2),
      cover: expect.closeTo(spent[1], 3),
    });
    expect(stderr).toContain('only 2 hours');
  });

  it('sends each hour as a metric of the deployment', () => {
    const sent = world.hub.logs.filter((line) => line.includes('"Cost"')).map((line) => JSON.parse(line));
    expect(sent.map(({ _aws }) => _aws.CloudWatchMetrics[0].Dimensions)).toEqual([[['Deployment']], [['Deployment']]]);
    expect(sumBy(sent, ({ Cost }) => Cost)).toBeCloseTo(report.totals.cost, 4);
  });

  it('writes to the bucket a few times in a quiet hour', () => {
    expect(quietWrites).toBeGreaterThan(0);
    expect(quietWrites).toBeLessThanOrEqual(5);
  });

  it('has every report in its history once, packed or not', async () => {
    const { records } = (await joiner(world, 'history', '-o', 'json')).json();
    const told = (all) => all.map(({ time, message }) => `${time} ${message}`).sort();
    expect(told(records)).toEqual(told(world.reports()));
    expect(linesUnder(world, 'history/packed/').length).toBeGreaterThan(10);
  });

  it('finds the life of a node, and what touched a pool or a workload', async () => {
    const search = async (...args) => (await joiner(world, 'history', '-o', 'json', ...args)).json().records;
    const life = (await search('--node', first.node)).map(({ reason }) => reason);
    expect([life[0], life[1], life.at(-1)]).toEqual(['Nominated', 'Launched', 'Terminated']);
    expect((await search('--pool', 'batch', '--reason', 'Terminated')).map(({ facts }) => facts.cause)).toEqual([
      'SpotInterrupted',
    ]);
    expect((await search('--workload', 'deploy/web')).map(({ reason }) => reason)).toEqual(
      expect.arrayContaining(['DisruptionLaunching', 'DisruptionTerminating']),
    );
    expect(await search('--workload', 'jobs/web')).toEqual([]);
    expect(await search('--cluster', 'other')).toEqual([]);
  });

  it('explains a node and a pod that have gone, with no Event left', async () => {
    const node = (await joiner(world, 'why', 'node', first.node, '--since', '2d', '--offline', '-o', 'json')).json();
    expect(node).toMatchObject({ code: 'Gone', reason: expect.stringMatching(/Underutilized.*c6i\.large/) });
    expect(node.history[0].reason).toBe('Nominated');
    const pod = (await joiner(world, 'why', 'pod', first.pod, '--since', '2d', '--offline', '-o', 'json')).json();
    expect(pod).toMatchObject({
      code: 'Gone',
      reason: expect.stringContaining('Evicted'),
      change: expect.stringContaining(first.node),
    });
    expect(await joiner(world, 'why', 'node', 'never-was', '--since', '2d', '--offline')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('history since 2d'),
    });
  });

  it("writes the columns of the manual's Athena tables", () => {
    const tables = [
      ...readFileSync('docs/history.md', 'utf8').matchAll(/CREATE EXTERNAL TABLE(.*?)LOCATION 's3:..BUCKET.(.*?)'/gs),
    ];
    expect(tables).toHaveLength(2);
    for (const [, definition, location] of tables) {
      const columns = [...definition.matchAll(/`(\w+)`/g)].map(([, name]) => name);
      expect(new Set(linesUnder(world, `${location}day=2026-07-20/`).flatMap(Object.keys))).toEqual(new Set(columns));
    }
  });
});

it('keeps a week within 1% of the bill, and explains a node of the first day', {
  tags: 'slow',
  timeout: 1_200_000,
}, async () => {
  const world = start();
  await world.settle();
  const firstNode = world.pods.find((pod) => nameOf(pod).startsWith('web-')).spec.nodeName;
  world.apply(...pools(['c6i.large', 'c6i.2xlarge']));
  for (let day = 0; day < 7; day++) {
    for (const [web, jobs] of [
      [6, 3],
      [2, 4],
      [9, 1],
      [1, 2],
    ]) {
      world.scale('web', web + (day % 3));
      world.apply(batch(jobs));
      await world.advance({ hours: 3 });
      interruptOne(world);
      await world.advance({ hours: 3 });
    }
    world.emptyTable();
    forgetEvents(world);
  }
  await world.advance({ minutes: 10 });

  const { totals } = (await joiner(world, 'report', '--since', '8d', '-o', 'json')).json();
  const bill = standInBill(world, 7 * 24);
  console.info({ ledger: totals.cost, bill, machines: world.everLaunched.length });
  expect(Math.abs(totals.cost / bill - 1)).toBeLessThan(0.01);
  expect(totals.interrupted).toBe(28);
  const { code, history } = (await joiner(world, 'why', 'node', firstNode, '--offline', '-o', 'json')).json();
  expect([code, history.at(-1).reason]).toEqual(['Gone', 'Terminated']);
  expect(Date.parse(history.at(-1).time) - world.startedAt).toBeLessThan(24 * HOUR_MS);
});
