import { spotPriceOf } from '../../sandbox/aws/ec2/market.ts';
import { simulate, type World } from '../../sandbox/memory/world.ts';
import { decideLaunches } from '../../shared/demand/launch-plan.ts';
import type { Market } from '../../shared/model/market.ts';
import { sumBy } from '../../shared/model/ranking.ts';
import { DEFAULT_SETTINGS as settings } from '../../shared/model/settings.ts';
import { bundledCatalog } from '../../shared/providers/ec2/catalog/bundled.ts';
import { offlineMarket } from '../../shared/providers/ec2/catalog/offline-market.ts';
import { totalOf } from '../../shared/status/bill.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { busyDay } from '../busy-day.ts';
import { type BenchOptions, type Figures, isChosen, printTable } from '../suite.ts';

const NODES = 30;
const VARIANTS = [
  { name: 'defaults', spotToSpotConsolidation: false },
  { name: 'spot to spot', spotToSpotConsolidation: true },
];

/** At the prices that the world's EC2 charges. */
function marketOf(world: World): Market {
  const bundled = bundledCatalog();
  const pricesOf = (type: string) => world.ec2.zones.map(({ id, name }) => [id, spotPriceOf(world.ec2, type, name)]);
  const spotPrices = Object.fromEntries(bundled.specs.map(({ name }) => [name, Object.fromEntries(pricesOf(name))]));
  return offlineMarket(world.list('EC2NodeClass'), settings, { catalog: { ...bundled, spotPrices } }).market;
}

/** What the pods that are there now would cost in a cluster with no nodes. */
function freshPrice(world: World, market: Market): number {
  const objects = ['NodePool', 'EC2NodeClass', 'DaemonSet', 'Pod'].flatMap((kind) => world.list(kind));
  const view = viewOf(objects, world.now);
  const pods = view.pods.map((pod) => ({ ...pod, nodeName: undefined }));
  return totalOf(decideLaunches({ ...view, pods }, market, { now: world.now, settings, untried: true }).launch);
}

async function playDay({ name, ...cluster }: (typeof VARIANTS)[number], length?: number) {
  const { objects, play } = busyDay(NODES);
  const world = simulate(objects, { instanceTypes: 'all', settings: cluster });
  const market = marketOf(world);
  await world.settle();
  const hours: { bill: number; fresh: number }[] = [];
  function onHour(): void {
    const hour = { bill: world.ec2.pricePerHour, fresh: freshPrice(world, market) };
    hours.push(hour);
    console.error(`${name}, hour ${hours.length}: $${hour.bill.toFixed(3)} against $${hour.fresh.toFixed(3)}.`);
  }
  await play(world, { hours: length, onHour });
  const moves = world.reports('DisruptionTerminating');
  return {
    name,
    bill: sumBy(hours, ({ bill }) => bill),
    fresh: sumBy(hours, ({ fresh }) => fresh),
    worst: Math.max(...hours.map(({ bill, fresh }) => bill / fresh)),
    moves: moves.length,
    evictions: sumBy(moves, ({ facts }) => Number(Object(facts).evictions)),
    undone: world.reports('DisruptionUndone').length,
  };
}

export async function run(options: BenchOptions): Promise<Figures> {
  const days = [];
  for (const variant of VARIANTS.filter(({ name }) => isChosen(options, name)))
    days.push(await playDay(variant, options.hours));
  printTable(
    "A simulated day: the bill at the end of each hour, against a fresh plan for that hour's pods",
    ['Settings', 'Bill', 'Fresh', '÷ fresh', 'Worst hour', 'Moves', 'Evictions', 'Undone'],
    days.map(({ name, bill, fresh, worst, moves, evictions, undone }) => [
      name,
      ...[bill, fresh, bill / fresh, worst].map((value) => value.toFixed(3)),
      ...[moves, evictions, undone].map(String),
    ]),
  );
  return Object.fromEntries(days.map(({ name, bill, fresh }) => [`day ÷ fresh plans: ${name}`, bill / fresh]));
}
