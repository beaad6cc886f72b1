import { digest } from '../../model/digest.ts';
import type { Machine } from '../../model/machine.ts';
import type { Provider } from '../provider.ts';
import type { Api } from './api.ts';
import { type Group, groupTraits } from './group.ts';
import type { MachineObject } from './objects.ts';
import { asMachine, isDrained, isGoing, launchIdOf, launchMarks, toMachine } from './records.ts';
import { selectedBy } from './resolve.ts';

/** A Machine that no launch asked for gets a launch id of its own, which says so. */
const foundId = ({ metadata }: MachineObject): string => `found-${digest(metadata.uid).slice(0, 16)}`;

function candidatesIn(group: Group): Machine[] {
  const { launch } = group.ledger;
  return group.active
    .filter((machine) => !isDrained(machine))
    .flatMap((machine) => {
      if (launchIdOf(machine) !== undefined) return toMachine(machine);
      // An open launch may yet take any that is newer than itself.
      if (launch && !launch.before.includes(machine.metadata.name)) return [];
      const traits = groupTraits(group, machine);
      // The group's offering gives the zone and the capacity type.
      return asMachine(machine, foundId(machine), {
        clusterUid: '',
        instanceType: group.name,
        zone: '',
        capacityType: 'on-demand',
        traits,
      });
    });
}

export const adoptionIn = (api: Api): NonNullable<Provider['adoption']> => ({
  candidates: async (nodeClass) => selectedBy(nodeClass, await api.groups()).flatMap(candidatesIn),

  async mark({ id, launchId = '', clusterUid = '', instanceType, zone, capacityType, traits }) {
    const machine = await api.machine(id);
    if (!machine || isGoing(machine)) return false;
    const marks = launchMarks({ id: launchId, purchase: { clusterUid, instanceType, zone, capacityType, traits } });
    return (await api.markMachine(machine, marks)) !== undefined;
  },
});
