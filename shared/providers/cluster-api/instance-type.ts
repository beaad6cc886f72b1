import { InputError } from '../../model/input-error.ts';
import { LABEL, type Labels, NEUTRAL_LABEL } from '../../model/labels.ts';
import type { InstanceType, Offering } from '../../model/market.ts';
import { GIB, MIB, parseQuantity, type Resources, toResources } from '../../model/resources.ts';
import type { Settings } from '../../model/settings.ts';
import { parseTaint, sameTaint, type Taint } from '../../model/taints.ts';
import { type Group, templateHashOf } from './group.ts';
import type { Infrastructure } from './objects.ts';

const CAPACITY = 'capacity.cluster-autoscaler.kubernetes.io/';
const PRICE = 'joiner.sh/price-per-hour';

/** Close to a public cloud's, so that a group with no price still costs more the larger it is. */
const DEFAULT_PRICE = { perCore: 0.03, perGib: 0.004, perGpu: 1 };
const DEFAULT_CAPACITY = { pods: 110, 'ephemeral-storage': 20 * GIB };
/** The kubelet's own hard eviction thresholds. The first real node corrects the whole estimate. */
const EVICTION = { memory: 100 * MIB, storageShare: 0.1 };
/** Cluster API copies only these from a Machine to its Node. */
const PASSED_TO_NODES =
  /^(node-role\.kubernetes\.io|([^/]+\.)?(node-restriction\.kubernetes\.io|node\.cluster\.x-k8s\.io))\//;

function refuse({ title, object }: Group, key: string, fix: string): never {
  const problem = `"${object.metadata.annotations[key]}" is not valid.`;
  const where = `${title}: metadata.annotations["${key}"]`;
  throw new InputError({ where, problem, effect: 'The group is not used.', fix });
}

const entriesOf = ({ object }: Group, key: string): string[] =>
  (object.metadata.annotations[key] ?? '')
    .split(',')
    .map((each) => each.trim())
    .filter(Boolean);

function capacityOf(group: Group, infrastructure: Infrastructure | undefined): Resources {
  const { annotations } = group.object.metadata;
  const gpu = annotations[`${CAPACITY}gpu-type`] ?? 'nvidia.com/gpu';
  const keys = {
    cpu: 'cpu',
    memory: 'memory',
    'ephemeral-disk': 'ephemeral-storage',
    maxPods: 'pods',
    'gpu-count': gpu,
  };
  const capacity: Record<string, number> = { ...DEFAULT_CAPACITY, ...toResources(infrastructure?.capacity) };
  for (const [key, resource] of Object.entries(keys)) {
    const text = annotations[CAPACITY + key];
    if (text === undefined) continue;
    const amount = parseQuantity(resource, text) ?? -1;
    capacity[resource] =
      amount >= 0 ? amount : refuse(group, CAPACITY + key, 'Write a quantity, such as "4" or "16Gi".');
  }
  if (capacity.cpu && capacity.memory) return capacity;
  throw new InputError({
    where: group.title,
    problem:
      "Nothing says how large its machines are: it has no capacity annotations, and its template's status no capacity.",
    effect: 'The group is not used.',
    fix: `Annotate it with ${CAPACITY}cpu and ${CAPACITY}memory.`,
  });
}

function labelsOf(group: Group, infrastructure: Infrastructure | undefined): Labels {
  const key = `${CAPACITY}labels`;
  const stated = entriesOf(group, key).map(
    (entry) => /^([\w./-]+)=([\w.-]*)$/.exec(entry)?.slice(1) ?? refuse(group, key, 'Write "key=value,key=value".'),
  );
  return {
    [LABEL.arch]: infrastructure?.nodeInfo?.architecture ?? 'amd64',
    [LABEL.os]: infrastructure?.nodeInfo?.operatingSystem ?? 'linux',
    ...Object.fromEntries(
      Object.entries(group.object.spec.template.metadata?.labels ?? {}).filter(([name]) => PASSED_TO_NODES.test(name)),
    ),
    ...Object.fromEntries(stated),
  };
}

function taintsOf(group: Group): Taint[] {
  const key = `${CAPACITY}taints`;
  const stated = entriesOf(group, key).map(
    (entry) => parseTaint(entry) ?? refuse(group, key, 'Write "key=value:NoSchedule,key:NoExecute".'),
  );
  const templated = group.object.spec.template.spec.taints ?? [];
  return [...templated.filter((taint) => !stated.some((each) => sameTaint(each, taint))), ...stated];
}

function priceOf(group: Group, { cpu = 0, memory = 0 }: Resources, gpus: number): number {
  const text = group.object.metadata.annotations[PRICE]?.trim();
  if (text !== undefined)
    return /^\d*\.?\d+$/.test(text) ? Number(text) : refuse(group, PRICE, 'Write a number, such as "0.12".');
  return (cpu / 1000) * DEFAULT_PRICE.perCore + (memory / GIB) * DEFAULT_PRICE.perGib + gpus * DEFAULT_PRICE.perGpu;
}

/** Its zone is empty when it has none, or several that Joiner cannot choose between. */
function offeringOf(group: Group, labels: Labels, pricePerHour: number): Offering {
  const { template, failureDomains = [] } = group.object.spec;
  const zone =
    labels[LABEL.zone] ??
    template.spec.failureDomain ??
    (failureDomains.length === 1 ? failureDomains[0] : undefined) ??
    '';
  const capacityType = labels[LABEL.capacityType] === 'spot' ? 'spot' : 'on-demand';
  const room = group.maxSize - group.replicas;
  const unavailable =
    group.blocker ?? (room > 0 ? undefined : `${group.title} is at its maximum size of ${group.maxSize}.`);
  return {
    zone,
    capacityType,
    pricePerHour,
    labels: { [LABEL.capacityType]: capacityType, ...(zone !== '' && { [LABEL.zone]: zone }) },
    ...(unavailable === undefined ? Number.isFinite(room) && { remaining: room } : { unavailable }),
  };
}

function keptBy({ title, blocker, isRolling, minSize }: Group): InstanceType['keeps'] {
  if (blocker || isRolling) return { reason: blocker ?? `${title} is rolling out.` };
  return minSize > 0 ? { count: minSize, reason: `${title} has a minimum size of ${minSize}.` } : undefined;
}

/** Throws an `InputError` if the group does not say enough, or says it wrongly. */
export function instanceTypeOf(
  group: Group,
  infrastructure: Infrastructure | undefined,
  settings: Settings,
): InstanceType {
  const stated = capacityOf(group, infrastructure);
  const labels = labelsOf(group, infrastructure);
  const { cpu = 0, memory = 0, 'ephemeral-storage': storage = 0 } = stated;
  const gpus = Object.entries(stated).reduce((sum, [name, count]) => sum + (name.endsWith('/gpu') ? count : 0), 0);
  const driver = group.object.metadata.annotations[`${CAPACITY}dra-driver`]?.trim();
  const visibleMemory = Math.floor((memory * (1 - settings.vmMemoryOverheadPercent)) / MIB) * MIB;
  const capacity = { ...stated, memory: visibleMemory };
  const { [LABEL.zone]: _zone, [LABEL.capacityType]: _capacityType, ...ofType } = labels;
  return {
    name: group.name,
    labels: {
      [NEUTRAL_LABEL.cpu]: String(Math.ceil(cpu / 1000)),
      [NEUTRAL_LABEL.memory]: String(Math.round(memory / MIB)),
      ...(gpus > 0 && { [NEUTRAL_LABEL.gpuCount]: String(gpus) }),
      [LABEL.instanceType]: group.name,
      ...ofType,
      [LABEL.typeName]: group.name,
    },
    taints: taintsOf(group),
    capacity,
    allocatable: {
      ...capacity,
      memory: visibleMemory - EVICTION.memory,
      'ephemeral-storage': Math.floor(storage * (1 - EVICTION.storageShare)),
    },
    volumeLimits: {},
    ...(driver && {
      devices: Array.from({ length: gpus }, () => ({ driver, attributes: { type: { string: 'gpu' } }, capacity: {} })),
    }),
    offerings: [offeringOf(group, labels, priceOf(group, stated, gpus))],
    accepts: { MachineGroupDrift: [group.name], MachineTemplateDrift: [templateHashOf(group)] },
    keeps: keptBy(group),
  };
}
