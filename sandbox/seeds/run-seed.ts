import { messageOf } from '../../shared/kube/kube.ts';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import { Random } from '../memory/random.ts';
import type { World } from '../memory/world.ts';
import { CLUSTER_API_STORY } from './cluster-api-story.ts';
import { EC2_STORY } from './ec2-story.ts';
import { unleash } from './faults.ts';
import { SABOTAGE } from './sabotage.ts';
import { leftovers, type Say, type SeedOptions, type SeedResult } from './seed.ts';
import type { Story } from './story.ts';

export const STORIES = { ec2: EC2_STORY, 'cluster-api': CLUSTER_API_STORY };

const LONG_ENOUGH_TO_COLLECT_MS = 8 * MINUTE_MS;
/** The share of seeds whose storm breaks over a move. The others' breaks over a cluster that is starting from nothing. */
const MOVE_SHARE = 0.3;
/** The share of seeds that have each of a story's terms. */
const TERM_SHARE = 0.08;

/** Users stop protecting, and mend what they broke by hand, since Joiner rightly waits for both. */
function tidyUp(world: World): void {
  if (world.get('Deployment', 'batch')) world.scale('batch', 0);
  world.hub.clock.after(LONG_ENOUGH_TO_COLLECT_MS, () => {
    const claimed = new Set(world.claims.map(({ status }) => status?.providerID));
    const unclaimed = world.nodes.filter(({ metadata, spec }) => metadata.finalizers && !claimed.has(spec?.providerID));
    for (const { metadata } of unclaimed) world.delete('Node', metadata.name);
  });
}

/** A cluster whose controllers have not caught up only seems to be at rest. */
function unrest(world: World, story: Story): string[] {
  const web = world.pods.filter(({ metadata }) => metadata.labels?.app === 'web').length;
  const replicas = world.store.deployments.get({ name: 'web' })?.spec.replicas;
  return [
    ...(web === replicas ? [] : [`Deployment web has ${web} pods for ${replicas} replicas.`]),
    ...world.clusters.filter(({ endpoint }) => endpoint.isDown).map(({ name }) => `The API server of ${name} is down.`),
    ...(story.unrest?.(world) ?? []),
  ];
}

/** Sets the faults and the happenings going, and gives the seconds that they last and the faults' names. */
function brewStorm(world: World, story: Story, random: Random, forced: readonly string[], say: Say) {
  const seconds = random.between(15, 40);
  const at = (fromSecond: number, act: () => string | undefined) =>
    world.hub.clock.after(random.between(fromSecond * SECOND_MS, seconds * SECOND_MS), () => {
      const what = act();
      if (what) say(what);
    });
  const sometime = (what: string, act: () => void) =>
    at(0, () => {
      act();
      return what;
    });
  const faults = unleash({ world, random, seconds, sometime }, forced);
  say(`a storm of ${seconds}s: ${faults.join(', ') || 'no faults'}`);

  const all = Object.entries(story.happenings);
  const weighted = all.flatMap(([, [happening, weight]]) => Array.from({ length: weight }, () => happening));
  const count = random.between(0, 1) + (world.now === world.startedAt ? 1 : 0);
  const drawn = Array.from({ length: count }, () => random.pick(weighted));
  for (const happening of drawn) at(3, () => happening(world, random));
  for (const [name, [happening]] of all) if (forced.includes(name)) at(seconds - 1, () => happening(world, random));
  return { seconds, faults };
}

/** A storm of faults over a small cluster's life, then calm, in which everything must come right unaided. */
export async function runSeed(seed: number, options: SeedOptions = {}): Promise<SeedResult> {
  const { provider = 'ec2', sabotage, with: forced = [] } = options;
  // The lease is taken away by editing the table's requests, and the shortcut writes none.
  const shortcut = options.shortcut && sabotage !== 'no-lease';
  const story = STORIES[provider];
  const random = new Random(seed).fork().fork();
  const nodes = { registerMs: random.between(1, 6) * SECOND_MS, readyMs: random.pick([0, 2]) * SECOND_MS };
  const world = story.begin(random, { seed, shortcut, nodes, relay: random.chance(0.95), volumeDetachSeconds: 5 });
  const say = options.narrate?.(world) ?? (() => {});
  const preludes = Object.keys(story.preludes);
  const prelude =
    preludes.find((name) => forced.includes(name)) ?? (random.chance(MOVE_SHARE) ? random.pick(preludes) : undefined);
  say(`the relay is ${world.hub.relayOn ? 'on' : 'off'}${prelude ? `, and the stage is set for ${prelude}` : ''}`);
  const chance = new Random(seed).fork().fork().fork();
  const drawn = Object.entries(story.terms ?? {}).filter(
    ([name]) => chance.chance(TERM_SHARE) || forced.includes(name),
  );
  const terms = drawn.map(([, term]) => term);
  if (drawn.length > 0) say(`its owner asks for ${drawn.map(([name]) => name).join(', ')}`);
  if (sabotage) SABOTAGE[sabotage](world);
  try {
    for (const term of terms) await term.begin?.(world, chance);
    await story.preludes[prelude ?? '']?.(world, random);
    for (const { inStorm } of terms) {
      if (inStorm) world.hub.clock.after(chance.between(0, 10) * SECOND_MS, () => say(inStorm(world, chance) ?? ''));
    }
    const { seconds, faults } = brewStorm(world, story, random, forced, say);
    await world.advance({ seconds });
    say('the storm is over');
    tidyUp(world);
    story.tidyUp?.(world);
    // An emptied table holds orphans for an hour.
    const withinMinutes = faults.includes('an emptied table') ? 80 : 20;
    await world.settle({
      withinMinutes,
      quietSeconds: 3,
      also: () => [...unrest(world, story), ...terms.flatMap((term) => term.unrest?.(world) ?? [])],
    });
    return { world, failure: leftovers(world)[0] };
  } catch (error) {
    return { world, failure: messageOf(error) };
  }
}
