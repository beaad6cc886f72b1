import type { Api } from './api.ts';
import { type Group, isSteady, setOf } from './group.ts';
import { CAPI, type MachineObject } from './objects.ts';
import { DRAINED, isDrained, isGoing, launchIdOf, ledgerPatch } from './records.ts';
import { markNewMachines } from './scale-up.ts';

/** Joiner's drain is over. A second one by Cluster API would know no deadline, and wait for ever on a dead kubelet. */
const TO_GO = {
  annotations: { [CAPI.deleteMachine]: DRAINED, [CAPI.skipDrain]: 'true', [CAPI.skipVolumeWait]: 'true' },
};

const nameOf = ({ metadata }: MachineObject): string => metadata.name;

/** Gives a sentence if the Machines must wait for something that will not pass by itself in a moment. */
async function shrink(api: Api, group: Group, wanted: readonly MachineObject[]): Promise<string | undefined> {
  const { ledger, replicas, minSize, active, machines } = group;
  if (group.blocker) return group.blocker;
  if (ledger.launch) await markNewMachines(api, group);
  if (group.isRolling) return `${group.title} is rolling out.`;
  if (ledger.launch || !isSteady(group)) return undefined;

  // Steady, and yet still here: another deletion absorbed the decrement, or someone raised `replicas` again. A second
  // decrement would take an innocent Machine. Deleting this one leaves the count as the others meant it to be.
  const passedOver = wanted.filter((machine) => ledger.lowered.includes(nameOf(machine)));
  const room = Math.max(0, replicas - minSize);
  if (passedOver.length > 0 || room === 0) {
    for (const machine of passedOver.length > 0 ? passedOver : wanted) {
      if (await api.markMachine(machine, TO_GO)) await api.deleteMachine(machine);
    }
    return undefined;
  }

  // While several MachineSets have Machines, a decrement always comes out of the oldest.
  const oldestSet = active[0] && setOf(active[0]);
  const next = wanted.filter((machine) => setOf(machine) === oldestSet).slice(0, room);
  if (next.length === 0) return `${group.title} must lose its outdated Machines before any newer one.`;
  const marked = await Promise.all(next.map((machine) => api.markMachine(machine, TO_GO)));
  if (marked.some((machine) => !machine || machine.metadata.deletionTimestamp)) return undefined;
  const stillThere = ledger.lowered.filter((name) => machines.some((machine) => nameOf(machine) === name));
  const lowered = [...stillThere, ...next.map(nameOf)];
  await api.patchGroup(group.object, ledgerPatch({ ...ledger, lowered }, replicas - next.length));
  return undefined;
}

/**
 * Marks Machines for deletion and lowers `replicas` by as many, once. Gives those that Cluster API had not begun to
 * delete: a decrement may have to wait, conflict or be swallowed, so call it until there are none.
 */
export async function scaleDown(api: Api, names: readonly string[]): Promise<string[]> {
  const asked = new Set(names);
  const obstacles: string[] = [];
  const running: string[] = [];
  for (const group of await api.groups()) {
    // One that an earlier call marked is next in line for any decrement, so it must be counted in this one.
    const isWanted = (machine: MachineObject) =>
      launchIdOf(machine) !== undefined && (asked.has(nameOf(machine)) || isDrained(machine));
    const deletedByOthers = group.machines.filter((each) => isWanted(each) && isGoing(each) && !isDrained(each));
    await Promise.all(deletedByOthers.map((machine) => api.markMachine(machine, TO_GO)));
    const wanted = group.active.filter(isWanted);
    const obstacle = wanted.length > 0 ? await shrink(api, group, wanted) : undefined;
    if (obstacle) obstacles.push(obstacle);
    running.push(...wanted.map(nameOf).filter((name) => asked.has(name)));
  }
  if (obstacles.length > 0) throw new Error(`A Machine cannot be removed yet. ${obstacles.join(' ')}`);
  return running;
}
