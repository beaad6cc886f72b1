import { z } from 'zod';
import type { Machine, MachineFault } from '../../model/machine.ts';
import { CAPACITY_TYPES } from '../../model/market.ts';
import { CAPI, type GroupObject, type MachineObject } from './objects.ts';

const LEDGER = 'joiner.sh/ledger';
const LAUNCH_ID = 'joiner.sh/launch-id';
const PURCHASE = 'joiner.sh/purchase';
export const CLAIM_NAME = 'joiner.sh/nodeclaim';
/** The value of Cluster API's delete-machine annotation when Joiner has set it, which it does only after the drain. */
export const DRAINED = 'joiner';

const purchase = z.object({
  clusterUid: z.string(),
  instanceType: z.string(),
  zone: z.string(),
  capacityType: z.enum(CAPACITY_TYPES),
  traits: z.record(z.string(), z.string()),
});

const openLaunch = z.object({
  id: z.string(),
  count: z.int(),
  /** The Machines that were there before it, which are never its own. */
  before: z.array(z.string()),
  /** The Machines that are its own. Each is named here before it is marked, and stays here if it is deleted. */
  taken: z.array(z.string()).default([]),
  purchase,
});
export type OpenLaunch = z.infer<typeof openLaunch>;

/** On a group. It changes in the same write as `replicas`, so it says exactly which changes have been made. */
const ledger = z.object({
  launch: openLaunch.optional(),
  /** The latest launch ids that are over. */
  closed: z.array(z.string()).default([]),
  /** Machines for which `replicas` has been lowered. */
  lowered: z.array(z.string()).default([]),
});
export type Ledger = z.infer<typeof ledger>;

function read<Value>(schema: z.ZodType<Value>, text: string | undefined): Value | undefined {
  try {
    return text === undefined ? undefined : schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

const write = (value: object): string => JSON.stringify({ version: 1, ...value });

export const ledgerOf = ({ metadata }: GroupObject): Ledger =>
  read(ledger, metadata.annotations[LEDGER]) ?? ledger.parse({});

export const ledgerPatch = (value: Ledger, replicas?: number): object => ({
  metadata: { annotations: { [LEDGER]: write(value) } },
  ...(replicas !== undefined && { spec: { replicas } }),
});

export const launchMarks = ({
  id,
  purchase,
}: Pick<OpenLaunch, 'id' | 'purchase'>): Record<'labels' | 'annotations', Record<string, string>> => ({
  labels: { [LAUNCH_ID]: id },
  annotations: { [PURCHASE]: write(purchase) },
});

export const launchIdOf = ({ metadata }: MachineObject): string | undefined => metadata.labels[LAUNCH_ID];
export const isGoing = ({ metadata }: MachineObject): boolean => metadata.deletionTimestamp !== undefined;
export const isDrained = ({ metadata }: MachineObject): boolean => metadata.annotations[CAPI.deleteMachine] === DRAINED;

/** One that someone else deleted is still running: Cluster API is draining it, and PDBs stand. */
function stateOf(object: MachineObject): Machine['state'] {
  if (isGoing(object) && isDrained(object)) return 'terminating';
  if (object.spec.providerID) return 'running';
  return object.status.phase === 'Failed' ? 'stopped' : 'starting';
}

/** A provider's verdict of Failed does not stop the kubelet, so whether PDBs stand is left to what the Node says. */
export function faultOf({ metadata, spec: { providerID }, status }: MachineObject): MachineFault[] {
  if (status.phase !== 'Failed' || !providerID) return [];
  const at = Date.parse(status.lastUpdated ?? metadata.creationTimestamp ?? '');
  return [{ providerId: providerID, kind: 'failing-checks', at, message: `Machine ${metadata.name} has Failed.` }];
}

export function asMachine(object: MachineObject, launchId: string, bought: OpenLaunch['purchase']): Machine {
  const { name, labels, annotations, creationTimestamp = '' } = object.metadata;
  return {
    ...bought,
    id: name,
    providerId: object.spec.providerID || undefined,
    launchId,
    claimName: annotations[CLAIM_NAME],
    state: stateOf(object),
    launchedAt: Date.parse(creationTimestamp),
    origin: `${CAPI.poolName in labels ? 'MachinePool' : 'MachineDeployment'} ${bought.instanceType}, Machine ${name}`,
    labels: {},
  };
}

/** Nothing, for a Machine that Joiner has neither asked for nor adopted. */
export function toMachine(object: MachineObject): Machine[] {
  const bought = read(purchase, object.metadata.annotations[PURCHASE]);
  const launchId = launchIdOf(object);
  return bought && launchId !== undefined ? [asMachine(object, launchId, bought)] : [];
}
