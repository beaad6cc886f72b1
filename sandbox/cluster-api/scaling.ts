/** One Machine, as the controller of its group sees it. */
export interface Member {
  readonly name: string;
  readonly set: string;
  readonly deleting: boolean;
  readonly markedForDeletion: boolean;
  readonly ready: boolean;
}

export interface Wanted {
  readonly replicas: number;
  /** The MachineSet of the present template. */
  readonly set: string;
  readonly onDelete: boolean;
}

/** Those already going count first, so one of them absorbs a decrement. Then the marked, the unready and the newest. */
function victims(oldestFirst: readonly Member[], count: number): string[] {
  const rank = ({ deleting, markedForDeletion, ready }: Member) =>
    deleting ? 0 : markedForDeletion ? 1 : ready ? 3 : 2;
  return oldestFirst
    .toReversed()
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, Math.max(0, count))
    .filter(({ deleting }) => !deleting)
    .map(({ name }) => name);
}

/** What a MachineDeployment and its MachineSets do next, between them. */
export function nextScaling(
  oldestFirst: readonly Member[],
  { replicas, set, onDelete }: Wanted,
): { create: number; remove: string[] } {
  const current = oldestFirst.filter((member) => member.set === set);
  const outdated = oldestFirst.filter((member) => member.set !== set && !member.deleting);
  const surplus = current.length + outdated.length - replicas;
  if (outdated.length === 0) return { create: Math.max(0, -surplus), remove: victims(current, surplus) };
  if (onDelete) {
    const oldestSet = outdated.filter((member) => member.set === outdated[0]?.set);
    return { create: Math.max(0, -surplus), remove: victims(oldestSet, surplus) };
  }
  // A rolling update with the default surge of one, and none unavailable.
  const spare = current.filter(({ ready, deleting }) => ready && !deleting).length + outdated.length - replicas;
  return { create: Math.max(0, Math.min(replicas - current.length, 1 - surplus)), remove: victims(outdated, spare) };
}
