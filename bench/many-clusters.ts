import { SHIFT_MS } from '../functions/relay/handler.ts';
import type { Cluster } from '../sandbox/memory/cluster.ts';
import { simulate, type World } from '../sandbox/memory/world.ts';
import { type EpochMs, HOUR_MS, MINUTE_MS, SECOND_MS } from '../shared/model/time.ts';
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

const WORLD = { instanceTypes: ['c6i.large', 'c6i.xlarge', 'm6i.large'], shortcut: true };

export interface Latencies {
  readonly medianSeconds: number;
  readonly p99Seconds: number;
}

/** Each cluster gets one more pod at some moment of a round. Gives the simulated seconds from there to its instance. */
async function launchSeconds(
  world: World,
  clusters: readonly Cluster[],
  replicas: number,
  roundSeconds = ROUND_SECONDS,
): Promise<number[]> {
  const { clock, random } = world.hub;
  const asked = clusters.map((cluster) => {
    const afterMs = random.between(0, roundSeconds * SECOND_MS);
    clock.after(afterMs, () => cluster.scale('web', replicas));
    return { cluster, at: world.now + afterMs };
  });
  await world.advance({ seconds: roundSeconds + GRACE_SECONDS });

  return asked.map(
    ({ cluster, at }) =>
      ((cluster.everLaunched[replicas - 1]?.launchedAt ?? Number.POSITIVE_INFINITY) - at) / SECOND_MS,
  );
}

function latenciesOf(unsorted: readonly number[]): Latencies {
  const seconds = unsorted.toSorted((a, b) => a - b);
  const quantile = (share: number) => seconds[Math.ceil(share * seconds.length) - 1] ?? Number.NaN;
  return { medianSeconds: quantile(0.5), p99Seconds: quantile(0.99) };
}

const round = async (world: World, clusters: readonly Cluster[], replicas: number): Promise<Latencies> =>
  latenciesOf(await launchSeconds(world, clusters, replicas));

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
  const world = simulate(OBJECTS, WORLD);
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

const SAMPLES = 100;
/** Long enough to meet the wakes that every cluster gets each five minutes. */
const FLEET_ROUND_SECONDS = 330;

/** A pending pod's launch when its cluster is the deployment's only one. */
export async function launchAlone(): Promise<Latencies> {
  const seconds: number[] = [];
  for (let seed = 1; seed <= SAMPLES / 10; seed++) {
    const world = simulate(OBJECTS, { ...WORLD, seed, nodes: NEVER_BOOTING });
    await world.advance({ seconds: 15 });
    await launchSeconds(world, [world], 1);
    for (let replicas = 2; replicas <= 11; replicas++) seconds.push(...(await launchSeconds(world, [world], replicas)));
  }
  return latenciesOf(seconds);
}

export interface FleetLaunch extends Latencies {
  readonly relays: number;
  /** The most invocations that ran at once, relays included. */
  readonly concurrency: number;
}

function mostAtOnce({ invocations, now }: World, since: EpochMs): number {
  const steps = invocations.flatMap(({ startedAt, endedAt = now }) =>
    endedAt > since
      ? ([
          [startedAt, 1],
          [endedAt, -1],
        ] as const)
      : [],
  );
  let [running, most] = [0, 0];
  for (const [, step] of steps.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    running += step;
    most = Math.max(most, running);
  }
  return most;
}

/** The same in a fleet with 100 clusters to an account, of which every twentieth has just begun to hang every call. */
export async function launchInFleet(count: number): Promise<FleetLaunch> {
  // The relays hand over in the middle of the round.
  const startAt = Math.ceil(Date.UTC(2026, 6, 20) / SHIFT_MS) * SHIFT_MS - 5 * MINUTE_MS;
  const world = simulate(OBJECTS, { ...WORLD, startAt, listed: true, nodes: NEVER_BOOTING });
  for (let index = 1; index < count; index++) {
    const accountId = `${111111111111 + Math.floor(index / 100)}`;
    world.addCluster(`cluster-${String(index).padStart(4, '0')}`, OBJECTS, { accountId, nodes: NEVER_BOOTING });
  }
  const sampled = world.clusters.filter((_, index) => index % 10 === 0);
  await world.advance({ seconds: 90 });
  await launchSeconds(world, sampled, 1);

  const since = world.now;
  for (const cluster of world.clusters.filter((_, index) => index % 20 === 1)) cluster.apiOutage({ how: 'hangs' });
  const latencies = latenciesOf(await launchSeconds(world, sampled, 2, FLEET_ROUND_SECONDS));
  const relays = world.invocations.filter(({ functionName, endedAt }) => functionName === 'relay' && !endedAt).length;
  return { ...latencies, relays, concurrency: mostAtOnce(world, since) };
}
