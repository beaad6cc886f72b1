import { messageOf } from '../../shared/cluster/kube-error.ts';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import { Random } from '../memory/random.ts';
import type { World } from '../memory/world.ts';
import { EC2_STORY } from './ec2-story.ts';
import { unleash } from './faults.ts';
import { holdToInvariants } from './invariants/index.ts';
import { SABOTAGE, type Sabotage } from './sabotage.ts';
import type { Story } from './story.ts';

export const STORIES = { ec2: EC2_STORY };

const LONG_ENOUGH_TO_COLLECT_MS = 8 * MINUTE_MS;
const BUG = /"name":"(TypeError|ReferenceError|RangeError|SyntaxError|ZodError)"/;

export interface SeedOptions {
  /** @default 'ec2' */
  readonly provider?: keyof typeof STORIES;
  readonly sabotage?: Sabotage;
  readonly shortcut?: boolean;
  /** Called with the world before time starts, and gives the function that hears what is done to it. */
  readonly narrate?: (world: World) => (what: string) => void;
}

export interface SeedResult {
  readonly world: World;
  readonly faults: readonly string[];
  readonly failure?: string;
}

/** Users stop protecting, and mend what they broke by hand, since Joiner rightly waits for both. */
function tidyUp(world: World): void {
  if (world.get('Deployment', 'batch')) world.scale('batch', 0);
  world.hub.clock.after(LONG_ENOUGH_TO_COLLECT_MS, () => {
    const claimed = new Set(world.claims.map(({ status }) => status?.providerID));
    const unclaimed = world.nodes.filter(({ metadata, spec }) => metadata.finalizers && !claimed.has(spec?.providerID));
    for (const { metadata } of unclaimed) world.delete('Node', metadata.name);
  });
}

function leftovers(world: World, story: Story): string[] {
  return [
    ...world.deadLetters.map(({ queue, body }) => `A message for ${queue} was dead-lettered: ${body}`),
    ...world.hub.logs.filter((line) => BUG.test(line)).map((line) => `A function hit a bug: ${line}`),
    ...(story.atRest?.(world) ?? []),
  ];
}

/** A storm of faults over a small cluster's life, then calm, in which everything must come right unaided. */
export async function runSeed(
  seed: number,
  { provider = 'ec2', sabotage, shortcut, narrate }: SeedOptions = {},
): Promise<SeedResult> {
  const story = STORIES[provider];
  const random = new Random(seed).fork().fork();
  const world = story.begin(random, {
    seed,
    shortcut,
    relay: random.chance(0.95),
    nodes: { registerMs: random.between(1, 6) * SECOND_MS, readyMs: random.pick([0, 2]) * SECOND_MS },
    volumeDetachSeconds: 5,
  });
  const say = narrate?.(world);
  const seconds = random.between(15, 45);
  const at = (fromSecond: number, act: () => string | undefined) =>
    world.hub.clock.after(random.between(fromSecond * SECOND_MS, seconds * SECOND_MS), () => {
      const what = act();
      if (what) say?.(what);
    });
  const sometime = (what: string, act: () => void) =>
    at(0, () => {
      act();
      return what;
    });

  holdToInvariants(world);
  const faults = unleash({ world, random, seconds, sometime });
  if (sabotage) SABOTAGE[sabotage](world);
  for (let left = random.between(1, 2); left > 0; left--) at(4, () => random.pick(story.happenings)(world, random));
  say?.(`for ${seconds}s, with the relay ${world.hub.relayOn ? 'on' : 'off'}: ${faults.join(', ') || 'no faults'}`);

  try {
    await world.advance({ seconds });
    tidyUp(world);
    say?.('the storm is over');
    // An emptied table holds orphans for an hour.
    await world.settle({ withinMinutes: 80, quietSeconds: 3 });
    return { world, faults, failure: leftovers(world, story)[0] };
  } catch (error) {
    return { world, faults, failure: messageOf(error) };
  }
}
