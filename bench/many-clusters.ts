import type { Cluster } from '../sandbox/memory/cluster.ts';
import { simulate, type World } from '../sandbox/memory/world.ts';
import { HOUR_MS, SECOND_MS } from '../shared/model/time.ts';
import { deployment, nodePool } from '../test/builders/index.ts';

const ACCOUNTS = 10;
const ROUND_SECONDS = 30;
/** A launch that takes longer than this after its round counts as never. */
const GRACE_SECONDS = 10;
const FLOOD_PODS = 100;
const FLOOD_WAKES_A_SECOND = 50;

const OBJECTS = [nodePool('general'), deployment('web', { replicas: 0, cpu: '1', onePer: 'kubernetes.io/hostname' })];

/** The figures end at the launch, and booting the others' nodes would be most of the run. */
const NEVER_BOOTING = { registerMs: HOUR_MS };

export interface Latencies {
  readonly medianSeconds: number;
  readonly p99Seconds: number;
}

/** Each cluster gets one more pod at some moment of a round. Gives the simulated time from there to its instance. */
async function round(world: World, clusters: readonly Cluster[], replicas: number): Promise<Latencies> {
  const { clock, random } = world.hub;
  const asked = clusters.map((cluster) => {
    const afterMs = random.between(0, ROUND_SECONDS * SECOND_MS);
    clock.after(afterMs, () => cluster.scale('web', replicas));
    return { cluster, at: world.now + afterMs };
  });
  await world.advance({ seconds: ROUND_SECONDS + GRACE_SECONDS });
  const seconds = asked
    .map(
      ({ cluster, at }) =>
        ((cluster.everLaunched[replicas - 1]?.launchedAt ?? Number.POSITIVE_INFINITY) - at) / SECOND_MS,
    )
    .sort((a, b) => a - b);
  const quantile = (share: number) => seconds[Math.ceil(share * seconds.length) - 1] ?? Number.NaN;
  return { medianSeconds: quantile(0.5), p99Seconds: quantile(0.99) };
}

/** A hundred nodes come and go, and every loop's queue fills with wakes. */
function flood(world: World): void {
  for (let second = 0; second < ROUND_SECONDS + GRACE_SECONDS; second++) {
    world.hub.clock.after(second * SECOND_MS, () => {
      if (second % 10 === 0) world.scale('web', second % 20 === 0 && second < ROUND_SECONDS ? FLOOD_PODS : 0);
      for (let wake = 0; wake < FLOOD_WAKES_A_SECOND; wake++) {
        const body = JSON.stringify({ version: 1, type: 'wake', cluster: world.name });
        world.hub.sqs.send(wake % 2 ? 'provision' : 'launch', body, (wake * SECOND_MS) / FLOOD_WAKES_A_SECOND);
      }
    });
  }
}

/** One deployment, with clusters in 10 accounts: how the others fare while the first is quiet, unreachable, and flooded. */
export async function manyClusters(count: number): Promise<Record<'calm' | 'unreachable' | 'flooded', Latencies>> {
  const world = simulate(OBJECTS, { instanceTypes: ['c6i.large', 'c6i.xlarge', 'm6i.large'], shortcut: true });
  const others = Array.from({ length: count - 1 }, (_, index) =>
    world.addCluster(`cluster-${index + 1}`, OBJECTS, {
      accountId: `11111111111${(index + 2) % ACCOUNTS}`,
      nodes: NEVER_BOOTING,
    }),
  );
  await world.advance({ seconds: 15 });
  // A first launch also makes a launch template and fills the caches, which would flatter the later rounds.
  await round(world, others, 1);
  const calm = await round(world, others, 2);
  const restart = world.apiOutage({ how: 'hangs' });
  for (const loop of ['provision', 'launch'] as const)
    world.send(loop, { version: 1, type: 'wake', cluster: world.name });
  const unreachable = await round(world, others, 3);
  restart();
  await world.advance({ seconds: 15 });
  flood(world);
  return { calm, unreachable, flooded: await round(world, others, 4) };
}
