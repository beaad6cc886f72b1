import type { Kube } from '../../kube/kube.ts';
import { MACHINE } from '../../model/records/claims.ts';
import type { Settings } from '../../model/settings.ts';
import { MINUTE_MS } from '../../model/time.ts';
import type { ConnectProvider, Provider } from '../provider.ts';
import { adoptionIn } from './adoption.ts';
import { type Api, createApi } from './api.ts';
import type { MachineObject } from './objects.ts';
import { CLAIM_NAME, faultOf, launchIdOf, toMachine } from './records.ts';
import { resolveClass } from './resolve.ts';
import { scaleDown } from './scale-down.ts';
import { markNewMachines, SCOPE, scaleUp } from './scale-up.ts';

/** Each that a list leaves out is asked for by name, so that its absence is the server's own word. */
async function named(api: Api, names: readonly string[]): Promise<MachineObject[]> {
  const listed = new Map((names.length > 0 ? await api.machines() : []).map((each) => [each.metadata.name, each]));
  const found = await Promise.all(names.map((name) => listed.get(name) ?? api.machine(name)));
  return found.filter((each) => each !== undefined);
}

/** The Machines of a launch are known as its own only once they are marked, and its claims may all have been deleted. */
async function launchedBy(api: Api, launchIds: readonly string[]): Promise<MachineObject[]> {
  const found: MachineObject[] = [];
  for (const group of await api.groups()) {
    const open = group.ledger.launch?.id;
    const others = launchIds.filter((id) => id !== open);
    if (others.length < launchIds.length) found.push(...(await markNewMachines(api, group)).machines);
    found.push(...group.machines.filter((machine) => others.includes(launchIdOf(machine) ?? '')));
  }
  return found;
}

/** MachineDeployments and MachinePools are the instance types. Every change goes through Cluster API's own objects. */
export function createClusterApiProvider(
  kube: Kube,
  place: { readonly namespace: string; readonly clusterName: string },
  settings: Settings,
): Provider {
  const api = createApi(kube, place);
  return {
    scope: SCOPE,
    lagMs: 0,
    startLagMs: MINUTE_MS,
    owedLaunches: async () => (await api.groups()).flatMap(({ ledger }) => ledger.launch?.id ?? []),
    resolve: (nodeClass) => resolveClass(api, nodeClass, settings),
    release: async () => {},
    adoption: adoptionIn(api),
    launch: (request) => scaleUp(api, request),
    machineIdOf: (claim) => MACHINE.read(claim)?.id,
    terminate: (names) => scaleDown(api, names),
    faults: async (names) => (await named(api, names)).flatMap(faultOf),

    async list(query) {
      if (!query) return (await api.machines()).flatMap(toMachine);
      return ('ids' in query ? await named(api, query.ids) : await launchedBy(api, query.launchIds)).flatMap(toMachine);
    },

    async tag(name, { claimName }) {
      const [machine] = await named(api, [name]);
      if (machine && launchIdOf(machine)) await api.markMachine(machine, { annotations: { [CLAIM_NAME]: claimName } });
    },

    /** Machines that came after their claims had gone are marked here, so that collect can see them. */
    async sweep() {
      for (const group of await api.groups()) await markNewMachines(api, group);
      return [];
    },
  };
}

export const connect: ConnectProvider = ({ kube, cluster: { clusterApi, settings } }) =>
  clusterApi ? [createClusterApiProvider(kube, clusterApi, settings)] : [];
