import type { LaunchChoice } from '../../model/market.ts';
import { SECOND_MS } from '../../model/time.ts';
import type { LaunchFailure, LaunchOutcome, LaunchRequest } from '../provider.ts';
import type { Api } from './api.ts';
import { baseForGrowth, type Group, groupTraits, isSteady } from './group.ts';
import type { MachineObject } from './objects.ts';
import { launchIdOf, launchMarks, ledgerPatch, toMachine } from './records.ts';
import { selectedBy } from './resolve.ts';

export const SCOPE = 'cluster-api';

const CLOSED_IDS_KEPT = 20;
/** About as long as resolve takes to see the same for itself. */
const AVOID_FOR_MS = 60 * SECOND_MS;

const waiting = (message: string): LaunchFailure => ({ kind: 'wait', code: 'Scaling', message, shortages: [] });

/**
 * Marks the Machines that a group's open launch has brought, and closes it once no more will come. Machines of one
 * group are alike, so it takes the first that are new, and never more than it raised `replicas` by. Several loops call
 * this at once, and the ledger's version makes them agree on which.
 */
export async function markNewMachines(api: Api, group: Group): Promise<{ machines: MachineObject[]; over: boolean }> {
  const { launch, closed, lowered } = group.ledger;
  if (!launch) return { machines: [], over: true };
  const machines = group.machines.filter((machine) => launchIdOf(machine) === launch.id);
  const unmarked = group.active.filter((machine) => launchIdOf(machine) === undefined);
  const known = new Set([...launch.before, ...launch.taken]);
  const fresh = unmarked.map(({ metadata }) => metadata.name).filter((name) => !known.has(name));
  const taken = [...launch.taken, ...fresh].slice(0, launch.count);
  const object =
    taken.length > launch.taken.length
      ? await api.patchGroup(group.object, ledgerPatch({ ...group.ledger, launch: { ...launch, taken } }))
      : group.object;
  if (!object) return { machines, over: false };

  const own = unmarked.filter(({ metadata }) => taken.includes(metadata.name));
  const marked = await Promise.all(own.map((machine) => api.markMachine(machine, launchMarks(launch))));
  machines.push(...marked.filter((machine) => machine !== undefined));
  const filled = taken.length === launch.count;
  // Steady and yet short: someone else has lowered `replicas` meanwhile.
  if (!filled && !isSteady(group)) return { machines, over: false };
  const closing = ledgerPatch({ closed: [...closed, launch.id].slice(-CLOSED_IDS_KEPT), lowered });
  return { machines, over: (await api.patchGroup(object, closing)) !== undefined || filled };
}

async function resume(api: Api, group: Group, launchId: string): Promise<LaunchOutcome> {
  const { machines, over } =
    group.ledger.launch?.id === launchId
      ? await markNewMachines(api, group)
      : { machines: group.machines.filter((machine) => launchIdOf(machine) === launchId), over: true };
  const failure = waiting(over ? `${group.title} gave what it could.` : `${group.title} is making Machines.`);
  return { machines: machines.flatMap(toMachine), failures: [failure], spent: over };
}

async function raise(api: Api, group: Group, choice: LaunchChoice, request: LaunchRequest): Promise<LaunchOutcome> {
  const outcome = (message: string) => ({ machines: [], failures: [waiting(message)] });
  if (group.ledger.launch) await markNewMachines(api, group);
  const base = baseForGrowth(group);
  if (group.ledger.launch || base === undefined) return outcome(`${group.title} is still busy with an earlier change.`);
  const count = Math.min(request.count, group.maxSize - base);
  const { instanceType, zone, capacityType } = choice;
  const traits = groupTraits(group);
  const launch = {
    id: request.launchId,
    count,
    before: group.active.filter((machine) => launchIdOf(machine) === undefined).map(({ metadata }) => metadata.name),
    taken: [],
    purchase: { clusterUid: request.clusterUid, instanceType, zone, capacityType, traits },
  };
  const raised = await api.patchGroup(group.object, ledgerPatch({ ...group.ledger, launch }, base + count));
  return outcome(raised ? `${group.title} is making Machines.` : `${group.title} changed meanwhile.`);
}

function obstacleOf(group: Group | undefined, name: string): string | undefined {
  if (!group) return `The class no longer selects a group named ${name}.`;
  const { title, blocker, maxSize } = group;
  const replicas = baseForGrowth(group) ?? group.replicas;
  return blocker ?? (replicas < maxSize ? undefined : `${title} is at its maximum size of ${maxSize}.`);
}

/** One launch id raises one group's `replicas`, once. Later calls under it only gather its Machines. */
export async function scaleUp(api: Api, request: LaunchRequest): Promise<LaunchOutcome> {
  const { launchId, choices, nodeClass } = request;
  const groups = await api.groups();
  const earlier = groups.find(
    ({ ledger, machines }) =>
      ledger.launch?.id === launchId ||
      ledger.closed.includes(launchId) ||
      machines.some((machine) => launchIdOf(machine) === launchId),
  );
  if (earlier) return resume(api, earlier, launchId);

  const selected = selectedBy(nodeClass, groups);
  const failures: LaunchFailure[] = [];
  for (const choice of choices) {
    const { instanceType } = choice;
    const group = selected.find(({ name }) => name === instanceType);
    const message = obstacleOf(group, instanceType);
    if (group && message === undefined) return raise(api, group, choice, request);
    const shortages = [{ scope: SCOPE, instanceType, reason: message ?? '', forMs: AVOID_FOR_MS }];
    failures.push({ kind: 'capacity', code: 'GroupUnavailable', message: message ?? '', shortages });
  }
  return { machines: [], failures, spent: true };
}
