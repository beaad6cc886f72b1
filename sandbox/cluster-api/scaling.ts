import { sumBy } from '../../shared/model/ranking.ts';

/** One Machine, as the controller of its group sees it. */
export interface Member {
  readonly name: string;
  readonly set: string;
  readonly deleting: boolean;
  readonly markedForDeletion: boolean;
  readonly ready: boolean;
}

/** A MachineSet. Its Machines include those that are being deleted, which are never available. */
export interface MachineSet {
  readonly name: string;
  replicas: number;
  readonly machines: readonly Member[];
}

export interface DeploymentSpec {
  readonly replicas: number;
  readonly onDelete: boolean;
  readonly maxSurge: number;
  readonly maxUnavailable: number;
}

const availableIn = ({ machines }: MachineSet): number =>
  machines.filter(({ ready, deleting }) => ready && !deleting).length;

/** Those already going count first, so one of them absorbs a decrement. Then the marked, the unready, and the rest by name. */
export function surplusOf({ machines, replicas }: MachineSet): string[] {
  const rank = ({ deleting, markedForDeletion, ready }: Member) =>
    deleting ? 0 : markedForDeletion ? 1 : ready ? 3 : 2;
  return machines
    .toSorted((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name))
    .slice(0, Math.max(0, machines.length - replicas))
    .filter(({ deleting }) => !deleting)
    .map(({ name }) => name);
}

/** Takes up to `count` from the sets in turn, and no more from each than `most` allows. Gives what is left to take. */
function shrink(sets: readonly MachineSet[], count: number, most = (set: MachineSet) => set.replicas): number {
  let left = Math.max(0, count);
  for (const set of sets) {
    const taken = Math.max(0, Math.min(left, most(set)));
    set.replicas -= taken;
    left -= taken;
  }
  return left;
}

function rollForward(
  old: readonly MachineSet[],
  current: MachineSet,
  { replicas, maxUnavailable }: DeploymentSpec,
): void {
  const all = [...old, current];
  const leastAvailable = Math.max(0, replicas - maxUnavailable);
  const going = sumBy(all, (set) => Math.max(0, set.machines.length - set.replicas));
  const awaited = Math.max(0, current.replicas - availableIn(current));
  const allowed = sumBy(all, (set) => set.replicas) - going - awaited - leastAvailable;
  const left = shrink(old, allowed, (set) => set.replicas - availableIn(set));
  shrink(old, Math.min(left, sumBy(all, (set) => Math.min(set.replicas, availableIn(set))) - leastAvailable));
}

/** One pass of the MachineDeployment controller, which sets its MachineSets' replicas. `old` has the oldest first. */
export function scaleSets(old: readonly MachineSet[], current: MachineSet, wanted: DeploymentSpec): void {
  const { replicas, onDelete, maxSurge } = wanted;
  const inAll = sumBy([...old, current], (set) => Math.max(set.replicas, set.machines.length));
  current.replicas = Math.min(replicas, current.replicas + Math.max(0, replicas + (onDelete ? 0 : maxSurge) - inAll));
  const inOld = () => sumBy(old, (set) => set.replicas);
  if (onDelete) {
    for (const set of old) set.replicas = Math.min(set.replicas, set.machines.length);
    shrink(old, inOld() + current.replicas - replicas);
  } else rollForward(old, current, wanted);
}
