import { z } from 'zod';
import type { Kube } from '../../shared/kube/kube.ts';
import { objectMeta } from '../../shared/model/api/metadata.ts';
import { digest } from '../../shared/model/digest.ts';
import type { Kind } from '../../shared/model/kinds.ts';
import { memo } from '../../shared/model/memo.ts';
import { type DeploymentSpec, scaleSets, surplusOf } from './scaling.ts';

export const MACHINE_FINALIZER = 'machine.cluster.x-k8s.io';
const SET_LABEL = 'cluster.x-k8s.io/set-name';

export const GROUP_LABEL: Readonly<Record<string, string>> = {
  MachineDeployment: 'cluster.x-k8s.io/deployment-name',
  MachinePool: 'cluster.x-k8s.io/pool-name',
};

const bound = z.union([z.int(), z.string()]).optional();
const strategy = z
  .object({ type: z.string(), rollingUpdate: z.object({ maxSurge: bound, maxUnavailable: bound }).optional() })
  .optional();

const groupSchema = z.object({
  metadata: objectMeta,
  spec: z.object({
    clusterName: z.string(),
    replicas: z.int(),
    paused: z.boolean().optional(),
    strategy,
    rollout: z.object({ strategy }).optional(),
    template: z.object({ spec: z.looseObject({}) }),
  }),
  status: z.looseObject({}).optional(),
});

export const machineSchema = z.object({
  metadata: objectMeta,
  spec: z.object({
    providerID: z.string().optional(),
    failureDomain: z.string().optional(),
    infrastructureRef: z.object({ name: z.string() }),
  }),
  status: z.object({ phase: z.string().optional() }).prefault({}),
});
export type SimulatedMachine = z.infer<typeof machineSchema>;

export interface GroupWorld {
  readonly kube: Kube;
  readonly namespace: string;
  readonly clusterName: string;
  readonly machineKind: Kind;
  /** Sorts after every earlier one. */
  nextSuffix(): string;
  /** Whether the Node of this Machine is Ready. */
  isReady(machineName: string): boolean;
  /** Names of the Machines that fail a MachineHealthCheck. */
  readonly unhealthy: Set<string>;
  /** By group, then by name, oldest first. They are kept here, since Joiner reads no MachineSet. */
  readonly sets: Map<string, Map<string, { replicas: number; readonly spec: object }>>;
}

function wantedBy({ replicas, rollout, strategy: older }: z.infer<typeof groupSchema>['spec']): DeploymentSpec {
  const { type, rollingUpdate: { maxSurge: surge = 1, maxUnavailable: unavailable = 0 } = {} } =
    rollout?.strategy ?? older ?? {};
  const countOf = (value: number | string) =>
    typeof value === 'number' ? value : (Number.parseInt(value, 10) * replicas) / 100;
  const [maxSurge, maxUnavailable] = [Math.ceil(countOf(surge)), Math.floor(countOf(unavailable))];
  return {
    replicas,
    onDelete: type === 'OnDelete',
    maxSurge,
    maxUnavailable: maxUnavailable || Number(maxSurge === 0),
  };
}

/** The MachineDeployment and MachineSet controllers, or a MachinePool's provider.  */
export async function reconcileGroup(world: GroupWorld, kind: Kind, name: string): Promise<void> {
  const { kube, namespace, clusterName, machineKind } = world;
  const group = groupSchema.safeParse(await kube.get(kind, { namespace, name })).data;
  if (group?.spec.clusterName !== clusterName || group.spec.paused) return;
  const { spec, metadata } = group;
  const isPool = kind.kind === 'MachinePool';
  const set = isPool ? '' : `${name}-${digest(spec.template.spec).slice(0, 5)}`;
  const groupLabel = GROUP_LABEL[kind.kind] ?? '';
  const machines = (await kube.list(machineKind, { namespace, labelSelector: `${groupLabel}=${name}` })).map((each) =>
    machineSchema.parse(each),
  );
  const members = machines.map(({ metadata: { name, labels, annotations, deletionTimestamp }, status }) => ({
    name,
    set: labels[SET_LABEL] ?? '',
    deleting: deletionTimestamp !== undefined,
    markedForDeletion: 'cluster.x-k8s.io/delete-machine' in annotations,
    ready: status.phase === 'Running' && world.isReady(name),
  }));
  const known = memo(world.sets, name, () => new Map());
  memo(known, set, () => ({ replicas: 0, spec: spec.template.spec }));
  const sets = [...known].map(([each, { replicas }]) => ({
    name: each,
    replicas,
    machines: members.filter((member) => member.set === each),
  }));
  const wanted = wantedBy(spec);
  for (const current of sets.filter((each) => each.name === set))
    scaleSets(
      sets.filter((each) => each !== current),
      current,
      wanted,
    );
  for (const each of sets) {
    const template = Object.assign(known.get(each.name) ?? { spec: {} }, { replicas: each.replicas }).spec;
    const labels = {
      'cluster.x-k8s.io/cluster-name': clusterName,
      [groupLabel]: name,
      ...(!isPool && { [SET_LABEL]: each.name }),
    };
    // During a rolling update, even an old MachineSet makes up for a Machine that it has lost.
    for (let count = each.machines.length; count < each.replicas; count++) {
      const own = { namespace, name: `${name}-${world.nextSuffix()}`, labels, finalizers: [MACHINE_FINALIZER] };
      await kube.create(machineKind, { metadata: own, spec: isPool ? spec.template.spec : template });
    }
  }
  // The MachineSet acts on a health check's verdict, and an old one leaves that to its rollout.
  const unhealthy = machines.filter(
    ({ metadata: own }) =>
      world.unhealthy.has(own.name) && !own.deletionTimestamp && (own.labels[SET_LABEL] ?? '') === set,
  );
  const remove = [...sets.flatMap(surplusOf), ...unhealthy.map((each) => each.metadata.name)];
  for (const machine of machines.filter((each) => remove.includes(each.metadata.name))) {
    await kube.delete(machineKind, machine.metadata, { uid: machine.metadata.uid });
  }

  const upToDate = members.filter((member) => member.set === set).length;
  const status = {
    observedGeneration: metadata.generation,
    replicas: members.length,
    readyReplicas: members.filter(({ ready }) => ready).length,
    ...(kind.version === 'v1beta2' ? { upToDateReplicas: upToDate } : !isPool && { updatedReplicas: upToDate }),
  };
  if (Object.entries(status).some(([key, value]) => group.status?.[key] !== value))
    await kube.patch(kind, metadata, { status }, 'status');
}
