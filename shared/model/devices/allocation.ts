import { memo } from '../memo.ts';
import type { PodShape } from '../pod.ts';
import { sumResources } from '../resources.ts';
import type { Device, DeviceAlternative, DeviceClaim } from './device.ts';
import { matcherOf } from './selectors.ts';

/** Tries of one device for one pod. A claim that needs more of them counts as unmet. */
const MOST_TRIES = 20_000;
/** States of one node that are looked at. Beyond them, the orders that remain are taken to work. */
const MOST_STATES = 2000;

/** Indexes into a node's devices. */
type Taken = readonly number[];

interface Pick {
  readonly index: number;
  readonly alternative: DeviceAlternative;
}

function attributeOf({ driver, attributes }: Device, name: string): string | undefined {
  const value =
    attributes[name] ?? (name.startsWith(`${driver}/`) ? attributes[name.slice(driver.length + 1)] : undefined);
  return value && JSON.stringify(value);
}

function meetsConstraints({ constraints }: DeviceClaim, picks: readonly Pick[], devices: readonly Device[]): boolean {
  return constraints.every(({ requests, attribute }) => {
    const values = picks
      .filter(
        ({ alternative: { name } }) =>
          requests.length === 0 || requests.some((each) => `${name}/`.startsWith(`${each}/`)),
      )
      .map(({ index }) => devices[index] && attributeOf(devices[index], attribute));
    return values.every((value) => value !== undefined && value === values[0]);
  });
}

function isFree(index: number, taken: Taken, devices: readonly Device[]): boolean {
  if (taken.includes(index) || devices[index]?.isTaken) return false;
  if (!devices[index]?.counterShares) return true;
  const inUse = devices.filter(({ isTaken }, at) => isTaken || at === index || taken.includes(at));
  return Object.values(sumResources(inUse.map(({ counterShares = {} }) => counterShares))).every(
    (share) => share <= 1 + 1e-9,
  );
}

/** What is taken once one pod's claims are met as kube-scheduler meets them: by the first alternatives and devices that work. */
export function allocate(
  devices: readonly Device[],
  claims: readonly DeviceClaim[],
  before: Taken = [],
): Taken | undefined {
  let tries = 0;

  function* choices(
    claim: DeviceClaim,
    alternative: DeviceAlternative,
    picks: readonly Pick[],
    taken: Taken,
  ): Generator<[readonly Pick[], Taken]> {
    const matches = matcherOf(alternative);
    const matching = devices.flatMap((device, index) => (matches(device) ? index : []));
    if (matching.length === 0 && claim.isExtendedResource) yield [picks, taken];

    function* choose(
      left: number,
      from: readonly number[],
      picked: readonly Pick[],
      held: Taken,
    ): Generator<[readonly Pick[], Taken]> {
      if (left === 0) return yield [picked, held];
      for (const [at, index] of from.entries()) {
        if (from.length - at < left || tries++ > MOST_TRIES) return;
        const more = [...picked, { index, alternative }];
        if (!(alternative.isAdmin || isFree(index, held, devices)) || !meetsConstraints(claim, more, devices)) continue;
        yield* choose(left - 1, from.slice(at + 1), more, alternative.isAdmin ? held : [...held, index]);
      }
    }
    // The scheduler takes this for an error, and tries no other alternative.
    if (
      alternative.count === 'All' &&
      !meetsConstraints(claim, [...picks, ...matching.map((index) => ({ index, alternative }))], devices)
    )
      tries = Infinity;
    const count = alternative.count === 'All' ? Math.max(1, matching.length) : alternative.count;
    yield* choose(
      count,
      matching.filter((index) => alternative.isAdmin || isFree(index, taken, devices)),
      picks,
      taken,
    );
  }

  function meet(claimIndex: number, requestIndex: number, picks: readonly Pick[], taken: Taken): Taken | undefined {
    const claim = claims[claimIndex];
    if (!claim || claim.problem) return claim ? undefined : taken;
    const alternatives = claim.requests[requestIndex];
    if (!alternatives) return meet(claimIndex + 1, 0, [], taken);
    for (const alternative of alternatives) {
      for (const [picked, held] of choices(claim, alternative, picks, taken)) {
        const all = meet(claimIndex, requestIndex + 1, picked, held);
        if (all) return all;
      }
    }
    return undefined;
  }
  return meet(0, 0, [], before);
}

function worksInAnyOrder(devices: readonly Device[], shapes: readonly PodShape[]): boolean {
  const seen = new Set<string>();
  function works(waiting: readonly PodShape[], taken: Taken, shared: readonly string[]): boolean {
    const state = `${waiting.map(({ id }) => id)} ${taken.toSorted()}`;
    if (seen.has(state) || seen.size > MOST_STATES) return true;
    seen.add(state);
    return [...new Set(waiting)].every((shape) => {
      const claims = shape.devices?.filter(({ sharedAs }) => !sharedAs || !shared.includes(sharedAs)) ?? [];
      const after = allocate(devices, claims, taken);
      const met = [...shared, ...claims.flatMap(({ sharedAs }) => sharedAs ?? [])];
      return after !== undefined && works(waiting.toSpliced(waiting.indexOf(shape), 1), after, met);
    });
  }
  return works(shapes, [], []);
}

const NO_DEVICES: readonly Device[] = [];
const VERDICTS = new WeakMap<readonly Device[], WeakMap<object, Map<string, boolean>>>();

/** Whether all of these pods get their devices, in whatever order kube-scheduler takes them. It never undoes an allocation. */
export function holdsClaims(devices: readonly Device[] = NO_DEVICES, pods: readonly PodShape[]): boolean {
  const shapes = pods.filter((shape) => shape.devices).sort((a, b) => (a.id < b.id ? -1 : 1));
  const [first] = shapes;
  if (!first) return true;
  const known = memo(
    memo(VERDICTS, devices, () => new WeakMap()),
    first,
    () => new Map<string, boolean>(),
  );
  return memo(known, shapes.map(({ id }) => id).join(), () => worksInAnyOrder(devices, shapes));
}
