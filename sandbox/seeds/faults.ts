import { FUNCTION_NAMES } from '../../shared/deployment/functions.ts';
import { SECOND_MS } from '../../shared/model/time.ts';
import type { Call, Mishap } from '../memory/network.ts';
import type { Random } from '../memory/random.ts';
import type { World } from '../memory/world.ts';

export interface Weather {
  readonly world: World;
  readonly random: Random;
  /** How long the storm lasts. */
  readonly seconds: number;
  /** Does something once, at a random moment of the storm. */
  sometime(what: string, act: () => void): void;
}

const isRead = ({ action }: Call): boolean => /:(get|list|watch|Get|Query|Describe)/.test(action);

/** The few calls that start and end machines are where a fault can do most harm, so they get far more than their share. */
function exposure(call: Call): number {
  if (
    /CreateFleet|StartInstances|TerminateInstances|create nodeclaims|machinedeployments/.test(call.action) &&
    !isRead(call)
  )
    return 0.35;
  if (isRead(call)) return 0.003;
  return call.action.startsWith('kube:') ? 0.03 : 0.008;
}

/** Strikes calls at random while the storm lasts. */
const onCalls =
  (mishap: (call: Call, random: Random) => Mishap, often = 1) =>
  ({ world, random, seconds }: Weather): void =>
    void world.inject('*', (call) => (random.chance(often * exposure(call)) ? mishap(call, random) : undefined), {
      seconds,
    });

function throttle({ action }: Call): Mishap {
  if (action.startsWith('kube:')) return { refuse: { status: 429, code: 'TooManyRequests' } };
  if (action.startsWith('ec2:')) return { refuse: { status: 503, code: 'RequestLimitExceeded' } };
  return { refuse: { status: 400, code: 'ThrottlingException' } };
}

/** Changes what becomes of each message. A notice from AWS has no second chance, so some of those are lost too. */
const onMessages =
  (change: (copies: readonly number[], random: Random) => readonly number[]) =>
  ({ world, random, seconds }: Weather): void => {
    const { sqs } = world.hub;
    const [before, endsAt] = [sqs.copiesOf, world.now + seconds * SECOND_MS];
    sqs.copiesOf = (message) => (world.now < endsAt ? change(before(message), random) : before(message));
  };

type Faults = Readonly<Record<string, (weather: Weather) => void>>;

const GUSTS: Faults = {
  'crashes before calls': onCalls(() => ({ crash: 'before' })),
  'crashes after calls': onCalls(() => ({ crash: 'after' })),
  'lost replies': onCalls(() => ({ lose: 'reply' }), 2),
  'lost requests': onCalls((_, random) => ({ lose: random.pick(['request', 'request', 'hang'] as const) })),
  'slow calls': onCalls((_, random) => ({ delayMs: random.between(100, 2000) }), 3),
  'server errors': onCalls(() => ({ refuse: { status: 500, code: 'InternalError' } }), 2),
  throttling: onCalls(throttle, 2),
  'lost messages': onMessages((copies, random) => (random.chance(0.2) ? [] : copies)),
  'late and reordered messages': onMessages((copies, random) =>
    copies.map((ms) => ms + (random.chance(0.3) ? random.between(0, 20_000) : 0)),
  ),
  'repeated messages': onMessages((copies, random) =>
    random.chance(0.1) ? [...copies, random.between(0, 30_000)] : copies,
  ),
  // Too late for the first copy's batch, and soon enough to find it still at work.
  'overlapping invocations': onMessages((copies, random) =>
    random.chance(0.15) ? [...copies, random.between(16, 60)] : copies,
  ),

  'stale reads': ({ world, random, seconds }) => {
    world.ec2.behaviour.lagMs = random.between(2, 40) * SECOND_MS;
    for (const { endpoint } of world.clusters) endpoint.watchLagMs = random.between(1, 10) * SECOND_MS;
    world.hub.clock.after(seconds * SECOND_MS, () => {
      for (const { endpoint } of world.clusters) endpoint.watchLagMs = 0;
    });
  },
};

const CALAMITIES: Faults = {
  'an emptied table': ({ world, sometime }) => sometime('the table is emptied', () => world.emptyTable()),
  'an API server outage': ({ world, random, sometime }) => {
    const [cluster, seconds, how] = [
      random.pick(world.clusters),
      random.between(3, 30),
      random.pick(['refuses', 'hangs'] as const),
    ];
    sometime(`the API server of ${cluster.name} ${how} for ${seconds}s`, () => cluster.apiOutage({ seconds, how }));
  },
  'an AWS outage': ({ world, random, sometime }) => {
    const [service, seconds] = [random.pick(['ec2', 'ec2', 'dynamodb', 's3', 'sqs']), random.between(3, 20)];
    sometime(`${service} is down for ${seconds}s`, () => world.fail(`${service}:*`, { status: 503, seconds }));
  },
  'a killed function': ({ world, random, sometime }) => {
    const name = random.pick([...FUNCTION_NAMES, 'relay', 'relay'] as const);
    sometime(`${name} is killed`, () => world.restart(name));
  },
};

export const FAULT_NAMES: readonly string[] = Object.keys({ ...GUSTS, ...CALAMITIES });

/** Draws some faults, and names them. With all at once, little would get far enough to go wrong in a subtle way. */
export function unleash(weather: Weather, forced: readonly string[]): string[] {
  const { random } = weather;
  const some = (faults: Faults, probability: number) =>
    Object.entries(faults).filter(([name]) => random.chance(probability) || forced.includes(name));
  const drawn = [...some(GUSTS, 0.2), ...some(CALAMITIES, 0.1)];
  for (const [, fault] of drawn) fault({ ...weather, random: random.fork() });
  return drawn.map(([name]) => name);
}
