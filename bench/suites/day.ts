import { simulate } from '../../sandbox/memory/world.ts';
import { sumBy } from '../../shared/model/ranking.ts';
import { totalOf } from '../../shared/status/bill.ts';
import { busyDay } from '../busy-day.ts';
import { freshPlan, marketOf } from '../fresh-plan.ts';
import { type BenchOptions, type Figures, isChosen, printTable } from '../suite.ts';

const NODES = 30;
const VARIANTS = [{ name: 'defaults' }, { name: 'no spot to spot', spotToSpotConsolidation: false }];

async function playDay({ name, ...cluster }: (typeof VARIANTS)[number], length?: number) {
  const { objects, play } = busyDay(NODES);
  const world = simulate(objects, { instanceTypes: 'all', settings: cluster });
  const market = marketOf(world);
  await world.settle();
  const hours: { bill: number; fresh: number }[] = [];
  function onHour(): void {
    const hour = { bill: world.ec2.pricePerHour, fresh: totalOf(freshPlan(world, market)) };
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
