import type { V1Node } from '@kubernetes/client-node';
import type { Market, Offering } from '../../shared/model/market.ts';
import { chargeOf, Input, limitsOf, type Machine } from './input.ts';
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
import { bindingOrder, type Seat } from './topology.ts';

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

/** What is wrong with `newcomers` on this machine, leaving topology aside. `load` is what all its pods request. */
export function faultsOn(input: Input, machine: Machine, newcomers: readonly Pod[], load: Amounts): string[] {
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

export const loadOf = (pods: readonly Pod[]): Amounts => combine(pods.map(({ spec }) => requestsOf(spec)));
const onePerTemplate = (pods: readonly Pod[]): Pod[] => [...new Map(pods.map((pod) => [pod.spec, pod])).values()];

function checkLaunch(input: Input, launch: Launch, name: string, pods: readonly Pod[]) {
  const pool = input.named('NodePool', launch.nodePool);
  if (!pool) return { faults: [`${name}: there is no NodePool ${launch.nodePool}.`], charges: [] };
  const { requirements } = pool.spec.template.spec;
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
    const empty = input.newMachine(name, { pool, type, offering, labels });
    const machine = { ...empty, pods: [...empty.pods, ...pods] };
    const found = faultsOn(input, machine, samples, combine([load, loadOf(empty.pods)]));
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
  const charges = allowed.map(chargeOf);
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
    charge: { ...amountsOf(status?.capacity), nodes: 1 },
    volumeLimits: Object.fromEntries(drivers.map((driver) => [driver.name, driver.allocatable?.count ?? Infinity])),
    pods: [...[...input.pods.values()].filter((pod) => pod.spec.nodeName === name), ...newcomers],
  };
}

function limitFaults(input: Input, largestByLaunch: readonly { pool: string; charge: Amounts }[]): string[] {
  return input.all('NodePool').flatMap((each) => {
    const { metadata } = each;
    const bought = combine(largestByLaunch.filter(({ pool }) => pool === metadata.name).map(({ charge }) => charge));
    const own = input.all('Node').filter((node) => node.metadata?.labels?.['karpenter.sh/nodepool'] === metadata.name);
    const total = combine([bought, ...own.map(({ status }) => ({ ...amountsOf(status?.capacity), nodes: 1 }))]);
    const passed = Object.entries(limitsOf(each)).filter(
      ([name, most]) => bought[name] && (total[name] ?? 0) > most + 1e-9,
    );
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
  const placed = machines.flatMap(({ pods }) => pods).filter(({ spec }) => spec.volumes);
  faults.push(
    ...placed.filter((pod) => input.isLockedOut(pod, placed)).map(({ id }) => `${id} shares a ReadWriteOncePod claim.`),
  );
  const { order, faults: topology } = bindingOrder(machines, ({ id }) => mentioned.has(id), input.namespaces);
  return { faults: [...faults, ...topology], machines, order };
}

/** What is wrong with a plan for these manifests. It shares no code with the planner. */
export const checkPlan = (objects: readonly { kind?: string }[], market: Market, plan: Plan): readonly string[] =>
  judgePlan(new Input(objects, market), plan).faults;
