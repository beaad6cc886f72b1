import { GROUP_LABEL } from '../../cluster-api/groups.ts';
import type { Cluster } from '../../memory/cluster.ts';
import { valueAt } from '../../memory/kube/merge-patch.ts';
import { isDeleting, type Stored } from '../../memory/kube/objects.ts';
import type { Change } from '../../memory/kube/table.ts';
import type { Infrastructure, SeenMachine, Witness } from './witness.ts';

export const DELETE_MACHINE = 'cluster.x-k8s.io/delete-machine';

export const launchIdOf = (machine?: Stored): string | undefined => machine?.metadata.labels?.['joiner.sh/launch-id'];
export const replicasOf = (group?: Stored): number => Number(valueAt(group, ['spec', 'replicas']) ?? 0);
export const groupNameOf = ({ metadata }: Stored): string =>
  Object.values(GROUP_LABEL).flatMap((label) => metadata.labels?.[label] ?? [])[0] ?? '';
const isMarked = (machine?: Stored): boolean => machine?.metadata.annotations?.[DELETE_MACHINE] !== undefined;
const beginsToGo = ({ object, before }: Change): boolean => isDeleting(object) && !!before && !isDeleting(before);

const onKinds = ({ store }: Cluster, kinds: readonly string[], listener: (change: Change) => void): void =>
  void store.onChange(({ resource }, change) => kinds.includes(resource.kind) && listener(change));

export function clusterApiMachines(management: Cluster): Infrastructure {
  const when = (test: (change: Change) => unknown) => (listener: (machine: SeenMachine) => void) =>
    onKinds(management, ['Machine'], (change) => {
      if (!management.hub.network.landing || !test(change)) return;
      const launchId = launchIdOf(change.object);
      listener({ id: change.object.metadata.name, launchId, isOurs: launchId !== undefined });
    });
  return {
    stateOf(id) {
      const machine = management.get('Machine', id);
      if (!machine) return 'gone';
      if (isDeleting(machine)) return 'ending';
      return valueAt(machine, ['spec', 'providerID']) ? 'running' : 'starting';
    },
    // Whoever deletes a Machine, Cluster API drains it within its PDBs. Only once it has gone are its pods dead.
    isDoomed: (id) => !management.get('Machine', id),
    onLaunch: when(
      ({ object, before }) => launchIdOf(object) !== launchIdOf(before) && !launchIdOf(object)?.startsWith('found-'),
    ),
    onTermination: when((change) => beginsToGo(change) || (isMarked(change.object) && !isMarked(change.before))),
  };
}

/**
 * `replicas` is a bare number that others write too, so what shows a doubled or a wrong change is the count: a Machine
 * that nobody chose goes only as far as other people's changes explain, or for Cluster API's own reasons.
 */
export function replicasAddUp(witness: Witness, management: Cluster, isUnhealthy: (name: string) => boolean): void {
  const books = new Map<string, { othersTook: number; unchosen: number }>();
  const booksOf = (group: string) => {
    const entry = books.get(group) ?? { othersTook: 0, unchosen: 0 };
    books.set(group, entry);
    return entry;
  };
  const raisedFor = new Set<string>();
  onKinds(management, Object.keys(GROUP_LABEL), ({ object, before }) => {
    const change = replicasOf(object) - replicasOf(before);
    if (!witness.cause) booksOf(object.metadata.name).othersTook += Math.max(0, -change);
    else if (change > 0) {
      const { id } = JSON.parse(object.metadata.annotations?.['joiner.sh/ledger'] ?? '{}').launch ?? {};
      witness.require(!raisedFor.has(id), 'One claim, one instance', () => `launch ${id} raised replicas twice.`);
      raisedFor.add(id);
    }
  });
  onKinds(management, ['Machine'], (change) => {
    const { object, before } = change;
    const { name } = object.metadata;
    const earlier = launchIdOf(before) ?? launchIdOf(object);
    witness.require(earlier === launchIdOf(object), 'One claim, one instance', () => `${name} changed launches.`);
    const template = valueAt(management.get('MachineDeployment', groupNameOf(object)), [
      'spec',
      'template',
      'spec',
      'version',
    ]);
    const strategy = JSON.stringify(management.get('MachineDeployment', groupNameOf(object))?.spec ?? '');
    const isRolled = strategy.includes('RollingUpdate') && template !== valueAt(object, ['spec', 'version']);
    if (!beginsToGo(change) || isMarked(object) || isRolled || isUnhealthy(name)) return;
    const entry = booksOf(groupNameOf(object));
    entry.unchosen++;
    witness.require(entry.unchosen <= entry.othersTook, 'No innocent Machine goes', () => `${name} was removed.`);
  });
}
