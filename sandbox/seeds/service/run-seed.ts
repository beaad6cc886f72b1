import { messageOf } from '../../../shared/kube/kube.ts';
import { type EpochMs, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../shared/model/time.ts';
import { Random } from '../../memory/random.ts';
import { simulate, type World } from '../../memory/world.ts';
import { CAPACITY_TERMS } from '../capacity-terms.ts';
import { unleash } from '../faults.ts';
import { SABOTAGE } from '../sabotage.ts';
import { leftovers, type Say, type SeedOptions, type SeedResult } from '../seed.ts';
import { holdToService } from './checks/index.ts';
import { overdueMachines } from './checks/machines.ts';
import type { Observer } from './checks/observer.ts';
import { RECOVERY_MS } from './checks/recovery.ts';
import { HAZARDS, type HazardContext, type HazardName } from './hazards.ts';
import { Injected } from './injected.ts';
import { INSTANCE_TYPES, type PoolDraw, poolOf } from './pools.ts';
import { drawSize, drawWorkloads, manifestsFor, TRAITS } from './workloads.ts';

/** Sleep and a ceiling leave pods without nodes on purpose, so only the other kind of seed draws them. */
const TERMS = ['a floor', 'a share of on-demand', 'a sized disk', 'standby'];
const HAZARD_NAMES = Object.keys(HAZARDS) as HazardName[];
export const SERVICE_INGREDIENTS: readonly string[] = [...HAZARD_NAMES, ...TRAITS, ...TERMS];

const SHORTEST_SEED_MS = 2 * HOUR_MS;
/** After the storm, the time that Joiner has to finish the moves that were asked of it. */
const FINISH_WITHIN_MS = 3 * HOUR_MS;
const MOST_UNDONE = 100;
const TRAIT_CHANCE = 0.3;
const TERM_CHANCE = 0.08;
const CALL_FAULTS_CHANCE = 0.6;

/** One to three. Those that are asked for take the place of the draw. */
function drawHazards(random: Random, forced: readonly string[]): HazardName[] {
  const drawn = Array.from({ length: random.pick([1, 1, 2, 2, 3]) }, () => random.pick(HAZARD_NAMES));
  const asked = HAZARD_NAMES.filter((name) => forced.includes(name));
  return asked.length > 0 ? asked : [...new Set(drawn)];
}

function drawPool(random: Random, hazards: readonly HazardName[]): PoolDraw {
  const hasSpot = random.chance(0.3) || hazards.includes('spot warnings');
  const expireAfter = `${random.between(80, 100)}m`;
  return {
    capacityTypes: hasSpot ? ['spot', 'on-demand'] : ['on-demand'],
    expireAfter: hazards.includes('nodes that expire together') ? expireAfter : undefined,
  };
}

/** Sets the hazards and the faults on calls going. Gives a function that says when the last of them is due. */
function startStorm(
  context: Omit<HazardContext, 'later'>,
  hazards: readonly HazardName[],
  forced: readonly string[],
  say: Say,
): () => EpochMs {
  const { world, random, injected, pool } = context;
  let endsAt = world.now;
  const later = (minutes: number, act: () => string) => {
    endsAt = Math.max(endsAt, world.now + minutes * MINUTE_MS);
    world.hub.clock.after(minutes * MINUTE_MS, () => {
      injected.lastFaultAt = world.now;
      say(act());
    });
  };
  // Hazards are to meet each other, so with expiry the rest wait for it.
  const firstMinute = pool.expireAfter ? random.between(45, 70) : 5;
  const minutes = hazards.map(() => firstMinute + 20 * random.next());
  for (const [index, name] of hazards.entries()) {
    const own = { ...context, random: random.fork(), later };
    later(name === 'nodes that expire together' ? 0 : (minutes[index] ?? 0), () => HAZARDS[name](own));
  }
  const seconds = random.between(30, 120);
  const sometime = (what: string, act: () => void) =>
    later((random.next() * seconds) / 60, () => {
      act();
      return what;
    });
  if (random.chance(CALL_FAULTS_CHANCE) || forced.some((name) => !SERVICE_INGREDIENTS.includes(name))) {
    later(random.pick(minutes) + 6 * random.next() ** 2, () => {
      later(seconds / 60, () => 'the faults on calls are over');
      return `for ${seconds}s: ${unleash({ world, random, seconds, sometime }, forced).join(', ') || 'no faults'}`;
    });
  }
  return () => endsAt;
}

async function finish(world: World, observer: Observer): Promise<void> {
  const giveUpAt = world.now + FINISH_WITHIN_MS;
  const endsAt = Math.max(world.now + RECOVERY_MS + MINUTE_MS, world.startedAt + SHORTEST_SEED_MS);
  await world.advance({ seconds: (endsAt - world.now) / SECOND_MS });
  for (let overdue = overdueMachines(observer); overdue.length > 0; overdue = overdueMachines(observer)) {
    if (world.now >= giveUpAt) throw new Error(`Moves finish: ${overdue[0]}\n${world.describe()}`);
    await world.advance({ minutes: 1 });
  }
}

/** Hours in the life of a cluster on default settings, in which Joiner's own choices must keep every workload serving. */
export async function runServiceSeed(seed: number, options: SeedOptions = {}): Promise<SeedResult> {
  const { sabotage, shortcut, with: forced = [] } = options;
  const random = new Random(seed).fork().fork();
  const { nodes, pods } = drawSize(random);
  const hazards = drawHazards(random, forced);
  const traits = TRAITS.filter((trait) => random.chance(TRAIT_CHANCE) || forced.includes(trait));
  const workloads = drawWorkloads(random, pods, traits);
  const pool = drawPool(random, hazards);
  const injected = new Injected();
  const world = simulate([poolOf('main', pool), ...manifestsFor(random, workloads, nodes)], {
    seed,
    shortcut,
    instanceTypes: INSTANCE_TYPES,
    nodes: { registerMs: random.between(15, 45) * SECOND_MS, quirks: (instance) => injected.quirksOf(instance) },
  });
  const say = options.narrate?.(world) ?? (() => {});
  const observer = holdToService(world, injected, workloads);
  if (sabotage) SABOTAGE[sabotage](world);
  try {
    const chance = new Random(seed).fork().fork().fork();
    const terms = TERMS.filter((name) => chance.chance(TERM_CHANCE) || forced.includes(name));
    for (const name of terms) await CAPACITY_TERMS[name]?.begin?.(world, chance);
    await world.advance({ minutes: 5 });
    say(
      `${world.pods.length} pods on ${world.nodes.length} nodes, with ${[...hazards, ...traits, ...terms].join(', ')}`,
    );
    const stormEndsAt = startStorm({ world, random, injected, workloads, pool }, hazards, forced, say);
    while (world.now <= stormEndsAt()) await world.advance({ minutes: 1 });
    say('the storm is over');
    await finish(world, observer);
    const undone = world.reports('DisruptionUndone').length;
    const churn = undone > MOST_UNDONE ? `No move is begun and undone without end: ${undone} were.` : undefined;
    return { world, failure: leftovers(world)[0] ?? churn };
  } catch (error) {
    return { world, failure: messageOf(error) };
  }
}
