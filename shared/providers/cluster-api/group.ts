import { digest } from '../../model/digest.ts';
import type { Traits } from '../../model/market.ts';
import { CAPI, type ClusterObject, type GroupObject, type MachineObject } from './objects.ts';
import { isDrained, isGoing, type Ledger, ledgerOf } from './records.ts';

/** A MachineDeployment or MachinePool with its Machines: one instance type. */
export interface Group {
  readonly name: string;
  /** `MachineDeployment general`, for messages. */
  readonly title: string;
  readonly object: GroupObject;
  readonly ledger: Ledger;
  readonly replicas: number;
  readonly minSize: number;
  readonly maxSize: number;
  /** Oldest first, those that are being deleted included. */
  readonly machines: readonly MachineObject[];
  /** Those that are not being deleted. */
  readonly active: readonly MachineObject[];
  /** Its outdated Machines stay until something deletes them, so Joiner replaces them as drifted. */
  readonly rollsOnDelete: boolean;
  /** Why its `replicas` must be left alone, as a sentence. */
  readonly blocker?: string;
  /** Cluster API is replacing its Machines. It may grow meanwhile, but a decrement would not take the chosen Machine. */
  readonly isRolling: boolean;
}

export const setOf = ({ metadata }: MachineObject): string | undefined => metadata.labels[CAPI.setName];

/** Changes when its Machines must be replaced. It leaves out API versions, which an upgrade of Cluster API changes. */
export function templateHashOf({ object }: Group): string {
  const { version, failureDomain, infrastructureRef, bootstrap } = object.spec.template.spec;
  return digest([
    version,
    failureDomain,
    infrastructureRef.name,
    bootstrap?.configRef?.name ?? bootstrap?.dataSecretName,
  ]);
}

/** Cluster API has caught up with the group's spec, so that the next change of `replicas` does just what it says. */
export function isSteady({ object: { metadata, status }, active, replicas, rollsOnDelete }: Group): boolean {
  const upToDate = status.upToDateReplicas ?? status.updatedReplicas ?? replicas;
  return (
    active.length === replicas &&
    status.observedGeneration === metadata.generation &&
    (rollsOnDelete || upToDate >= replicas)
  );
}

const isDrainedByOthers = (machine: MachineObject): boolean => isGoing(machine) && !isDrained(machine);

/**
 * The `replicas` above which each one more brings a new Machine at once, or undefined while Cluster API is catching up.
 * A Machine that it is draining still counts in its MachineSet, and that drain may be waiting for the very node that is
 * wanted. Any surplus that is left when the drain ends is adopted and consolidated.
 */
export function baseForGrowth(group: Group): number | undefined {
  const { object, machines, replicas, isRolling } = group;
  if (object.status.observedGeneration !== object.metadata.generation) return undefined;
  if (!isSteady(group) && !isRolling && !machines.some(isDrainedByOthers)) return undefined;
  const newest = machines.at(-1);
  const counted = isRolling && newest ? machines.filter((each) => setOf(each) === setOf(newest)) : machines;
  return Math.max(replicas, counted.filter((each) => !isGoing(each) || isDrainedByOthers(each)).length);
}

/** Only the Machines of a group that is not rolled for them can be outdated for long. */
export function groupTraits(group: Group, machine?: MachineObject): Traits {
  const { conditions = [] } = machine?.status.v1beta2 ?? machine?.status ?? {};
  const isOutdated =
    conditions.some(({ type, status }) => type === 'UpToDate' && status === 'False') ||
    (machine !== undefined && machine.spec.version !== group.object.spec.template.spec.version);
  return {
    MachineGroupDrift: group.name,
    ...(group.rollsOnDelete && { MachineTemplateDrift: isOutdated ? 'an earlier template' : templateHashOf(group) }),
  };
}

function topologyReplicas(
  { kind, metadata }: GroupObject,
  { spec }: ClusterObject,
): { name: string; replicas?: number } | undefined {
  const { machineDeployments, machinePools } = spec.topology?.workers ?? {};
  const [workers, label] =
    kind === 'MachinePool' ? [machinePools, CAPI.topologyPool] : [machineDeployments, CAPI.topologyDeployment];
  return workers?.find(({ name, replicas }) => name === metadata.labels[label] && replicas !== undefined);
}

function blockerOf(group: Omit<Group, 'blocker' | 'isRolling'>, cluster: ClusterObject): string | undefined {
  const { title, object, minSize, maxSize } = group;
  const { metadata, spec } = object;
  const worker = topologyReplicas(object, cluster);
  if (metadata.deletionTimestamp) return `${title} is being deleted.`;
  if (spec.paused || cluster.spec.paused || CAPI.paused in metadata.annotations) return `${title} is paused.`;
  if (worker) {
    return `The topology of Cluster ${spec.clusterName} sets replicas for ${title}, and would undo any change. Remove replicas from its worker "${worker.name}" in spec.topology.workers.`;
  }
  if (CAPI.replicasManagedBy in metadata.annotations)
    return `${title} is annotated ${CAPI.replicasManagedBy}, so something else scales it.`;
  if (spec.replicas === undefined) return `${title} has no spec.replicas. Set it to 0.`;
  if (Number.isNaN(minSize + maxSize))
    return `The min-size or max-size annotation of ${title} is not a whole number. Write one such as "0" or "10".`;
  return undefined;
}

const sizeOf = (text: string | undefined, fallback: number): number =>
  text === undefined ? fallback : /^\d+$/.test(text.trim()) ? Number(text) : Number.NaN;

const age = ({ metadata }: MachineObject): string => `${metadata.creationTimestamp} ${metadata.name}`;

export function groupOf(object: GroupObject, all: readonly MachineObject[], cluster: ClusterObject): Group {
  const { kind, metadata, spec } = object;
  const label = kind === 'MachinePool' ? CAPI.poolName : CAPI.deploymentName;
  const machines = all
    .filter((each) => each.metadata.labels[label] === metadata.name)
    .sort((a, b) => (age(a) < age(b) ? -1 : 1));
  const group = {
    name: metadata.name,
    title: `${kind} ${metadata.name}`,
    object,
    ledger: ledgerOf(object),
    replicas: spec.replicas ?? 0,
    minSize: sizeOf(metadata.annotations[CAPI.minSize], 0),
    maxSize: sizeOf(metadata.annotations[CAPI.maxSize], Infinity),
    machines,
    active: machines.filter((each) => !isGoing(each)),
    rollsOnDelete: (spec.rollout?.strategy ?? spec.strategy)?.type === 'OnDelete',
  };
  const isRolling = !group.rollsOnDelete && new Set(machines.map(setOf)).size > 1;
  return { ...group, isRolling, blocker: blockerOf(group, cluster) };
}
