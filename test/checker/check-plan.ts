import type {
  V1CSINode,
  V1Node,
  V1NodeSelectorRequirement,
  V1NodeSelectorTerm,
  V1ObjectMeta,
  V1PersistentVolume,
  V1PersistentVolumeClaim,
  V1PodSpec,
  V1PodTemplateSpec,
  V1StorageClass,
  V1Taint,
} from '@kubernetes/client-node';
import type { InstanceType, Market, Offering } from '../../shared/model/market.ts';
import {
  type Amounts,
  amountsOf,
  anyTermHolds,
  combine,
  holds,
  type Labels,
  type Pod,
  portClash,
  requestsOf,
  toleratesAll,
  wantsNode,
} from './kubernetes.ts';
import { bindingOrder, type Node, type Seat } from './topology.ts';

export interface Launch {
  readonly nodePool: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: string;
  readonly pricePerHour: number;
  readonly alternatives: readonly string[];
  /** Where they are given, every machine that they allow is checked. */
  readonly requirements?: readonly { key: string; operator: string; values?: readonly string[] }[];
  readonly labels?: Labels;
  readonly pods: readonly string[];
}

/** As `joiner plan -o json` prints it. */
export interface Plan {
  readonly launch: readonly Launch[];
  readonly existing: readonly { readonly node: string; readonly pods: readonly string[] }[];
  readonly unschedulable: readonly { readonly pod: string }[];
}

interface Pool {
  metadata: V1ObjectMeta;
  spec: {
    limits?: Record<string, string | number>;
    template: {
      metadata?: V1ObjectMeta;
      spec: {
        nodeClassRef: { name: string };
        requirements: (V1NodeSelectorRequirement & { minValues?: number })[];
        taints?: V1Taint[];
      };
    };
  };
}

interface Workload {
  metadata: V1ObjectMeta;
  spec: { replicas?: number; parallelism?: number; template: V1PodTemplateSpec };
}

interface Kinds {
  NodePool: Pool;
  Node: V1Node;
  Pod: V1PodTemplateSpec;
  Namespace: { metadata: V1ObjectMeta };
  DaemonSet: Workload;
  Deployment: Workload;
  StatefulSet: Workload;
  Job: Workload;
  CSINode: V1CSINode;
  PersistentVolume: V1PersistentVolume;
  PersistentVolumeClaim: V1PersistentVolumeClaim;
  StorageClass: V1StorageClass;
}

export interface Machine extends Node {
  readonly allocatable: Amounts;
  readonly volumeLimits: Readonly<Record<string, number>>;
}

const NO_SPEC: V1PodSpec = { containers: [] };
const podOf = ({ name, namespace = 'default' }: V1ObjectMeta, template: V1PodTemplateSpec, suffix = ''): Pod => ({
  id: `${namespace}/${name}${suffix}`,
  namespace,
  labels: template.metadata?.labels ?? {},
  spec: template.spec ?? NO_SPEC,
});

/** Manifests, and the market as plain facts about instance types. */
export class Input {
  readonly pods: ReadonlyMap<string, Pod>;
  readonly #objects: readonly { kind?: string }[];
  readonly #market: Market;
  readonly #byKind = new Map<string, object[]>();

  constructor(objects: readonly { kind?: string }[], market: Market) {
    this.#objects = objects;
    this.#market = market;
    const replicas = [...this.all('Deployment'), ...this.all('StatefulSet'), ...this.all('Job')].flatMap(
      ({ metadata, spec }) =>
        Array.from({ length: spec.replicas ?? spec.parallelism ?? 1 }, (_, index) =>
          podOf(metadata, spec.template, `-${index}`),
        ),
    );
    this.pods = new Map(
      [...replicas, ...this.all('Pod').map((pod) => podOf(pod.metadata ?? {}, pod))].map((pod) => [pod.id, pod]),
    );
  }

  all<Kind extends keyof Kinds>(kind: Kind): Kinds[Kind][] {
    if (!this.#byKind.has(kind))
      this.#byKind.set(
        kind,
        this.#objects.filter((object) => object.kind === kind),
      );
    return this.#byKind.get(kind) as Kinds[Kind][];
  }

  named<Kind extends keyof Kinds>(kind: Kind, name: string | undefined): Kinds[Kind] | undefined {
    return this.all(kind).find(({ metadata }) => metadata?.name === name);
  }

  /** Every type and offering of a pool's class, with the labels that its node would have. */
  machinesOf(
    pool: Pool,
    name: string,
    custom: Labels = {},
  ): { type: InstanceType; offering: Offering; labels: () => Labels }[] {
    const { metadata, spec } = pool.spec.template;
    const own = {
      ...custom,
      ...metadata?.labels,
      'karpenter.sh/nodepool': pool.metadata.name ?? '',
      'kubernetes.io/hostname': name,
    };
    const types = [...this.#market.values()].find(({ ref }) => ref.name === spec.nodeClassRef.name)?.types ?? [];
    return types.flatMap((type) =>
      type.offerings.map((offering) => ({
        type,
        offering,
        labels: () => ({ ...own, ...type.labels, ...offering.labels }),
      })),
    );
  }

  daemonsOn(name: string, labels: Labels, taints: readonly V1Taint[]): Pod[] {
    const daemons = this.all('DaemonSet').map(({ metadata, spec }) => podOf(metadata, spec.template, `-${name}`));
    return daemons.filter(({ spec }) => wantsNode(spec, labels) && toleratesAll(spec, taints));
  }

  volumesOf({ spec }: Pod): { claim: string; driver?: string; terms?: V1NodeSelectorTerm[] }[] {
    return (spec.volumes ?? []).flatMap(({ persistentVolumeClaim }) => {
      const claim = this.named('PersistentVolumeClaim', persistentVolumeClaim?.claimName);
      const volume = this.named('PersistentVolume', claim?.spec?.volumeName)?.spec;
      const storageClass = this.named('StorageClass', claim?.spec?.storageClassName);
      const allowed = storageClass?.allowedTopologies?.map(({ matchLabelExpressions = [] }) => ({
        matchExpressions: matchLabelExpressions.map((each) => ({ ...each, operator: 'In' })),
      }));
      const terms = volume ? volume.nodeAffinity?.required?.nodeSelectorTerms : allowed;
      return persistentVolumeClaim
        ? [{ claim: persistentVolumeClaim.claimName, driver: volume?.csi?.driver ?? storageClass?.provisioner, terms }]
        : [];
    });
  }
}

/** What is wrong with `newcomers` on this machine, leaving topology aside. `load` is what all its pods request. */
function faultsOn(input: Input, machine: Machine, newcomers: readonly Pod[], load: Amounts): string[] {
  const { labels, taints, allocatable, volumeLimits } = machine;
  const faults = newcomers.flatMap((pod) => [
    !wantsNode(pod.spec, labels) && `${pod.id} does not select it`,
    !toleratesAll(pod.spec, taints) && `${pod.id} does not tolerate it`,
    input.volumesOf(pod).some(({ terms }) => !anyTermHolds(terms, labels)) && `${pod.id} cannot reach its volumes`,
  ]);
  for (const [name, amount] of Object.entries(load))
    faults.push(amount > (allocatable[name] ?? 0) && `it has too little ${name}`);
  const volumes = machine.pods.filter(({ spec }) => spec.volumes).flatMap((pod) => input.volumesOf(pod));
  for (const [driver, limit] of Object.entries(volumeLimits)) {
    const attached = new Set(volumes.filter((each) => each.driver === driver).map(({ claim }) => claim));
    faults.push(attached.size > limit && `it can attach only ${limit} volumes`);
  }
  const port = portClash(machine.pods);
  return [...faults, port && `two pods hold port ${port}`].filter((fault) => typeof fault === 'string');
}

const loadOf = (pods: readonly Pod[]): Amounts => combine(pods.map(({ spec }) => requestsOf(spec)));
const onePerTemplate = (pods: readonly Pod[]): Pod[] => [...new Map(pods.map((pod) => [pod.spec, pod])).values()];

function checkLaunch(input: Input, launch: Launch, name: string, pods: readonly Pod[]) {
  const pool = input.named('NodePool', launch.nodePool);
  if (!pool) return { faults: [`${name}: there is no NodePool ${launch.nodePool}.`], charges: [] };
  const { requirements, taints = [] } = pool.spec.template.spec;
  const types = new Set([launch.instanceType, ...launch.alternatives]);
  const isPlanned = ({ zone, capacityType }: Offering) => zone === launch.zone && capacityType === launch.capacityType;
  const allowed = input
    .machinesOf(pool, name, launch.labels)
    .filter(
      ({ type, offering }) =>
        types.has(type.name) && !offering.unavailable && (launch.requirements || isPlanned(offering)),
    )
    .map((each) => ({ ...each, labels: each.labels() }))
    .filter(
      ({ labels }) =>
        launch.requirements?.every((each) => holds({ ...each, values: each.values?.slice() }, labels)) ?? true,
    );
  const [load, samples] = [loadOf(pods), onePerTemplate(pods)];
  const faults: string[] = [];
  let planned: Machine | undefined;
  for (const { type, offering, labels } of allowed) {
    const daemons = input.daemonsOn(name, labels, taints);
    const machine = {
      name,
      labels,
      taints,
      pods: [...daemons, ...pods],
      allocatable: type.allocatable,
      volumeLimits: type.volumeLimits,
    };
    const found = faultsOn(input, machine, samples, combine([load, loadOf(daemons)]));
    if (!requirements.every((each) => holds(each, labels))) found.push('its pool does not allow it');
    faults.push(...found.map((fault) => `${name} as ${type.name} in ${offering.zone}: ${fault}.`));
    if (type.name === launch.instanceType && isPlanned(offering) && offering.pricePerHour === launch.pricePerHour)
      planned = machine;
  }
  if (!planned) faults.push(`${name}: ${launch.instanceType} is not for sale in ${launch.zone} at that price.`);
  for (const { key, minValues = 0 } of requirements) {
    if (new Set(allowed.map(({ labels }) => labels[key])).size < minValues)
      faults.push(`${name} keeps fewer than ${minValues} values of ${key}.`);
  }
  const charges = allowed.map(({ type, offering }) => ({ ...type.capacity, nodes: 1, price: offering.pricePerHour }));
  return { faults, planned, charges };
}

function standingMachine(input: Input, { metadata, spec, status }: V1Node, newcomers: readonly Pod[]): Machine {
  const name = metadata?.name ?? '';
  const drivers = input.named('CSINode', name)?.spec.drivers ?? [];
  return {
    name,
    labels: metadata?.labels ?? {},
    taints: [
      ...(spec?.taints ?? []),
      ...(spec?.unschedulable ? [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' }] : []),
    ],
    allocatable: amountsOf(status?.allocatable),
    volumeLimits: Object.fromEntries(drivers.map((driver) => [driver.name, driver.allocatable?.count ?? Infinity])),
    pods: [...[...input.pods.values()].filter((pod) => pod.spec.nodeName === name), ...newcomers],
  };
}

function limitFaults(input: Input, largestByLaunch: readonly { pool: string; charge: Amounts }[]): string[] {
  return input.all('NodePool').flatMap(({ metadata, spec }) => {
    const bought = combine(largestByLaunch.filter(({ pool }) => pool === metadata.name).map(({ charge }) => charge));
    const own = input.all('Node').filter((node) => node.metadata?.labels?.['karpenter.sh/nodepool'] === metadata.name);
    const total = combine([bought, ...own.map(({ status }) => ({ ...amountsOf(status?.capacity), nodes: 1 }))]);
    const limits = {
      ...amountsOf(spec.limits),
      price: Number(metadata.annotations?.['joiner.sh/max-price-per-hour'] ?? Infinity),
    };
    const passed = Object.entries(limits).filter(([name, most]) => bought[name] && (total[name] ?? 0) > most + 1e-9);
    return passed.map(([name]) => `NodePool ${metadata.name} could pass its limit on ${name}.`);
  });
}

export interface Verdict {
  readonly faults: readonly string[];
  /** Those that are there, then those to launch, which are named `new-<index>`. */
  readonly machines: readonly Machine[];
  /** One in which the planned pods can be bound. */
  readonly order: readonly Seat[];
}

export function judgePlan(input: Input, plan: Plan): Verdict {
  const podsNamed = (ids: readonly string[]) => ids.flatMap((id) => input.pods.get(id) ?? []);
  const mentions = [
    ...[...plan.launch, ...plan.existing].flatMap(({ pods }) => pods),
    ...plan.unschedulable.map(({ pod }) => pod),
  ];
  const mentioned = new Set(mentions);
  const faults = [
    ...(mentioned.size < mentions.length ? ['A pod is planned twice.'] : []),
    ...mentions.filter((id) => !input.pods.has(id)).map((id) => `${id} is not in the input.`),
    ...[...input.pods.values()]
      .filter(({ id, spec }) => !spec.nodeName && !mentioned.has(id))
      .map(({ id }) => `${id} is not in the plan.`),
    ...plan.existing.filter(({ node }) => !input.named('Node', node)).map(({ node }) => `There is no node ${node}.`),
  ];
  const standing = input.all('Node').map((node) => {
    const newcomers = podsNamed(plan.existing.find((each) => each.node === node.metadata?.name)?.pods ?? []);
    const machine = standingMachine(input, node, newcomers);
    if (newcomers.length > 0)
      faults.push(
        ...faultsOn(input, machine, newcomers, loadOf(machine.pods)).map((fault) => `${machine.name}: ${fault}.`),
      );
    return machine;
  });
  const launches = plan.launch.map((launch, index) => ({
    pool: launch.nodePool,
    ...checkLaunch(input, launch, `new-${index}`, podsNamed(launch.pods)),
  }));
  faults.push(...launches.flatMap((each) => each.faults.slice(0, 3)));
  faults.push(
    ...limitFaults(
      input,
      launches.map(({ pool, charges }) => ({ pool, charge: combine(charges, Math.max) })),
    ),
  );
  const machines = [...standing, ...launches.flatMap(({ planned }) => planned ?? [])];
  const namespaces = Object.fromEntries(
    input.all('Namespace').map(({ metadata }) => [metadata.name, metadata.labels ?? {}]),
  );
  const { order, faults: topology } = bindingOrder(machines, ({ id }) => mentioned.has(id), namespaces);
  return { faults: [...faults, ...topology], machines, order };
}

/** What is wrong with a plan for these manifests. It shares no code with the planner. */
export const checkPlan = (objects: readonly { kind?: string }[], market: Market, plan: Plan): readonly string[] =>
  judgePlan(new Input(objects, market), plan).faults;
