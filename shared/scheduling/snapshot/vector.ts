import { memo } from '../../model/memo.ts';
import type { Resources } from '../../model/resources.ts';
import { driverOf } from './volumes.ts';

/** Amounts in the order of some `Axes`. CPU is first and memory second. */
export type Vector = readonly number[];

export const CPU = 0;
export const MEMORY = 1;
export const PODS = 2;

/** Stands for the attach limit of a driver that states none. Infinity would spoil every ratio. */
const NO_ATTACH_LIMIT = 1e6;

/** The resources that one set of pods asks for. */
export class Axes {
  readonly names: readonly string[];
  readonly #rooms = new WeakMap<Resources, Vector>();

  constructor(names: readonly string[]) {
    this.names = names;
  }

  static namesIn(all: Iterable<Resources>): string[] {
    const extra = new Set<string>();
    for (const requests of all) for (const name in requests) if (requests[name]) extra.add(name);
    return [...new Set(['cpu', 'memory', 'pods', ...[...extra].sort()])];
  }

  ofRequests(requests: Resources): Vector {
    return this.names.map((name) => requests[name] ?? 0);
  }

  /** An overcommitted resource has no room, which still suits a pod that asks for none. */
  ofRoom(room: Resources): Vector {
    const amountOf = (name: string) => Math.max(0, room[name] ?? (driverOf(name) ? NO_ATTACH_LIMIT : 0));
    return memo(this.#rooms, room, () => this.names.map(amountOf));
  }
}

export function fits(wanted: Vector, room: Vector): boolean {
  for (let axis = 0; axis < wanted.length; axis++) if ((wanted[axis] ?? 0) > (room[axis] ?? 0)) return false;
  return true;
}

/** `base + times * step`. */
export function plus(base: Vector, step: Vector, times = 1): Vector {
  const sum = base.slice();
  for (let axis = 0; axis < sum.length; axis++) sum[axis] = (base[axis] ?? 0) + times * (step[axis] ?? 0);
  return sum;
}

/** The largest fraction of any one resource of `room` that `wanted` takes. */
export function dominantShare(wanted: Vector, room: Vector): number {
  let largest = 0;
  for (let axis = 0; axis < wanted.length; axis++) {
    const amount = wanted[axis] ?? 0;
    if (amount > 0) largest = Math.max(largest, amount / (room[axis] ?? 0));
  }
  return largest;
}
