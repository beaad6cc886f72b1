import { faultsOn, loadOf, type Plan } from './check-plan.ts';
import { type Input, limitsOf, type Machine, type Pool } from './input.ts';
import { combine, holds, type Labels, type Pod } from './kubernetes.ts';
import { topologyAllows } from './topology.ts';

/** Each way to give a value to the labels that a pool leaves open. */
function customLabelsOf(pool: Pool): Labels[] {
  const custom = pool.spec.template.spec.requirements.filter(({ key }) => !key.includes('/'));
  return custom.reduce<Labels[]>(
    (all, { key, operator, values = [] }) =>
      all.flatMap((labels) => (operator === 'In' ? values : ['7']).map((value) => ({ ...labels, [key]: value }))),
    [{}],
  );
}

const hasMinValues = (pool?: Pool) => pool?.spec.template.spec.requirements.some(({ minValues }) => minValues) ?? false;

/** Under minValues a claim may rightly leave out a pod that fits its planned type, since the pod has to fit others too. */
export const isHeldBack = (input: Input, { name, labels }: Machine): boolean =>
  !input.named('Node', name) && hasMinValues(input.named('NodePool', labels['karpenter.sh/nodepool']));

/** Every node that a pool without minValues could still add to `machines`. */
function allSpares(input: Input, machines: readonly Machine[]): Machine[] {
  let count = 0;
  return input.all('NodePool').flatMap((pool) => {
    const { requirements } = pool.spec.template.spec;
    if (hasMinValues(pool)) return [];
    const own = machines.filter(({ labels }) => labels['karpenter.sh/nodepool'] === pool.metadata.name);
    const used = combine(own.map(({ charge }) => charge));
    const isAffordable = ({ charge }: Machine) =>
      Object.entries(limitsOf(pool)).every(([name, most]) => (used[name] ?? 0) + (charge[name] ?? 0) <= most);
    return customLabelsOf(pool)
      .flatMap((custom) => input.machinesOf(pool, '', custom))
      .map((each) => ({ ...each, labels: each.labels() }))
      .filter(({ offering, labels }) => !offering.unavailable && requirements.every((each) => holds(each, labels)))
      .map(({ labels, ...each }) => {
        const name = `spare-${count++}`;
        return input.newMachine(name, { ...each, pool, labels: { ...labels, 'kubernetes.io/hostname': name } });
      })
      .filter(isAffordable);
  });
}

/** One of each set of spares that differ only in labels that no rule names. */
function distinctFor(input: Input, spares: readonly Machine[], pods: readonly Pod[]): Machine[] {
  const others = [...input.pods.values()].map(({ spec }) => spec.affinity?.podAntiAffinity);
  const rules = JSON.stringify([pods, pods.map((pod) => input.volumesOf(pod)), others]);
  const gistOf = ({ labels, taints, allocatable, pods: daemons }: Machine) => {
    const named = Object.entries(labels).filter(
      ([key]) => key !== 'kubernetes.io/hostname' && rules.includes(`"${key}"`),
    );
    return JSON.stringify([named, taints, allocatable, daemons.map((daemon) => daemon.labels)]);
  };
  return [...new Map(spares.map((spare) => [gistOf(spare), spare])).values()];
}

/** The nodes that could be bought for pods without a place. */
export const sparesFor = (input: Input, pods: readonly Pod[], machines: readonly Machine[]): Machine[] =>
  pods.length > 0 ? distinctFor(input, allSpares(input, machines), pods) : [];

/** The pods without a place, less those that are the same as an earlier one. */
export function refusedPods(input: Input, { unschedulable }: Plan): Pod[] {
  const pods = unschedulable.flatMap(({ pod }) => input.pods.get(pod) ?? []);
  return [...new Map(pods.map((pod) => [JSON.stringify({ ...pod, id: '' }), pod])).values()];
}

/** Pods that a plan leaves without a place, though they fit one of its `machines` or one node more. */
export function wrongRefusals(input: Input, plan: Plan, machines: readonly Machine[]): string[] {
  const refused = refusedPods(input, plan);
  const places = [...machines.filter((each) => !isHeldBack(input, each)), ...sparesFor(input, refused, machines)];
  return refused.flatMap((pod) => {
    if (
      input.isLockedOut(
        pod,
        machines.flatMap(({ pods }) => pods),
      )
    )
      return [];
    const place = places.find((node) => {
      const pods = [...node.pods, pod];
      return (
        faultsOn(input, { ...node, pods }, [pod], loadOf(pods)).length === 0 &&
        topologyAllows(machines.includes(node) ? machines : [...machines, node], { pod, node }, input.namespaces)
      );
    });
    return place ? [`${pod.id} has no place, but fits ${describeMachine(place)}.`] : [];
  });
}

export function describeMachine({ name, labels }: Machine): string {
  const keys = ['karpenter.sh/nodepool', 'node.kubernetes.io/instance-type', 'topology.kubernetes.io/zone'];
  return `${name} (${keys.flatMap((key) => labels[key] ?? []).join(', ')})`;
}
