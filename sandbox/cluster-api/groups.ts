import { z } from 'zod';
import type { Kube } from '../../shared/kube/kube.ts';
import { objectMeta } from '../../shared/model/api/metadata.ts';
import { digest } from '../../shared/model/digest.ts';
import type { Kind } from '../../shared/model/kinds.ts';
import { nextScaling } from './scaling.ts';

export const MACHINE_FINALIZER = 'machine.cluster.x-k8s.io';
const SET_LABEL = 'cluster.x-k8s.io/set-name';

export const GROUP_LABEL: Readonly<Record<string, string>> = {
  MachineDeployment: 'cluster.x-k8s.io/deployment-name',
  MachinePool: 'cluster.x-k8s.io/pool-name',
};

const strategy = z.object({ type: z.string() }).optional();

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
}

/** The MachineDeployment and MachineSet controllers, or a MachinePool's provider. A MachineSet is only a label here. */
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
    ready: status.phase === 'Running',
  }));
  const onDelete = (spec.rollout?.strategy ?? spec.strategy)?.type === 'OnDelete';
  const { create, remove } = nextScaling(members, { replicas: spec.replicas, set, onDelete });

  const labels = {
    'cluster.x-k8s.io/cluster-name': clusterName,
    [groupLabel]: name,
    ...(!isPool && { [SET_LABEL]: set }),
  };
  for (let made = 0; made < create; made++) {
    const own = { namespace, name: `${name}-${world.nextSuffix()}`, labels, finalizers: [MACHINE_FINALIZER] };
    await kube.create(machineKind, { metadata: own, spec: spec.template.spec });
  }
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
