// Kubernetes' rules over raw objects, written apart from the product so that the two cannot share a mistake.
import type {
  V1Container,
  V1LabelSelector,
  V1NodeSelectorRequirement,
  V1NodeSelectorTerm,
  V1PodSpec,
  V1Taint,
} from '@kubernetes/client-node';

export type Labels = Readonly<Record<string, string>>;
/** Millicores for CPU, and base units for the rest. */
export type Amounts = Record<string, number>;

export interface Pod {
  readonly id: string;
  readonly namespace: string;
  readonly labels: Labels;
  readonly spec: V1PodSpec;
  readonly isTerminating?: boolean;
}

/** The kubelet, the cloud controller and the EBS driver still put the older names of some labels on a node. */
export function withOlderNames(labels: Labels): Labels {
  const older = {
    'beta.kubernetes.io/arch': labels['kubernetes.io/arch'],
    'beta.kubernetes.io/os': labels['kubernetes.io/os'],
    'beta.kubernetes.io/instance-type': labels['node.kubernetes.io/instance-type'],
    'failure-domain.beta.kubernetes.io/region': labels['topology.kubernetes.io/region'],
    'failure-domain.beta.kubernetes.io/zone': labels['topology.kubernetes.io/zone'],
    'topology.ebs.csi.aws.com/zone': labels['topology.kubernetes.io/zone'],
  };
  const all = { ...labels };
  for (const [key, value] of Object.entries(older)) if (value !== undefined) all[key] = value;
  return all;
}

export function amountsOf(list: Readonly<Record<string, string | number>> = {}): Amounts {
  const amounts: Amounts = {};
  for (const [name, text] of Object.entries(list)) {
    const [, digits, prefix = '', binary] = /^([\d.]+(?:e\d+)?)([mkKMGTP]?)(i?)$/.exec(String(text)) ?? [];
    const scale =
      prefix === 'm' ? 0.001 : (binary ? 1024 : 1000) ** (prefix ? 'KMGTP'.indexOf(prefix.toUpperCase()) + 1 : 0);
    amounts[name] = Math.round(Number(digits) * scale * (name === 'cpu' ? 1000 : 1));
  }
  return amounts;
}

export function combine(all: readonly Amounts[], how = (a: number, b: number) => a + b): Amounts {
  const total: Amounts = {};
  for (const each of all)
    for (const [name, amount] of Object.entries(each)) total[name] = how(total[name] ?? 0, amount);
  return total;
}

export function requestsOf({ containers, initContainers = [], overhead, resources: ofPod }: V1PodSpec): Amounts {
  const own = ({ resources }: V1Container) => amountsOf({ ...resources?.limits, ...resources?.requests });
  const sidecarsAmong = (list: readonly V1Container[]) => list.filter((each) => each.restartPolicy === 'Always');
  const moments = [
    [...containers, ...sidecarsAmong(initContainers)],
    ...initContainers.map((each, index) => [each, ...sidecarsAmong(initContainers.slice(0, index))]),
  ];
  const peak = combine(
    moments.map((running) => combine(running.map(own))),
    Math.max,
  );
  return combine([{ ...peak, ...amountsOf(ofPod?.requests) }, amountsOf(overhead), { pods: 1 }]);
}

export function holds({ key, operator, values = [] }: V1NodeSelectorRequirement, labels: Labels): boolean {
  const value = labels[key];
  const [number, bound] = [Number(value ?? Number.NaN), Number(values[0])];
  const outcomes: Record<string, boolean> = {
    In: value !== undefined && values.includes(value),
    NotIn: value === undefined || !values.includes(value),
    Exists: value !== undefined,
    DoesNotExist: value === undefined,
    Gt: number > bound,
    Lt: number < bound,
    Gte: number >= bound,
    Lte: number <= bound,
  };
  return outcomes[operator] ?? false;
}

export const labelsMatch = (selector: V1LabelSelector | undefined, labels: Labels): boolean =>
  selector !== undefined &&
  Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labels[key] === value) &&
  (selector.matchExpressions ?? []).every((each) => holds(each, labels));

export const anyTermHolds = (terms: readonly V1NodeSelectorTerm[] | undefined, labels: Labels): boolean =>
  terms?.some(
    ({ matchExpressions = [] }) => matchExpressions.length > 0 && matchExpressions.every((each) => holds(each, labels)),
  ) ?? true;

export const wantsNode = ({ nodeSelector, affinity }: V1PodSpec, labels: Labels): boolean =>
  labelsMatch({ matchLabels: nodeSelector }, labels) &&
  anyTermHolds(affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms, labels);

export const toleratesAll = ({ tolerations = [] }: V1PodSpec, taints: readonly V1Taint[]): boolean =>
  taints.every(
    (taint) =>
      taint.effect === 'PreferNoSchedule' ||
      tolerations.some(
        ({ key, operator, value = '', effect = taint.effect }) =>
          effect === taint.effect &&
          (operator === 'Exists' ? !key || key === taint.key : key === taint.key && value === (taint.value ?? '')),
      ),
  );

export function portClash(pods: readonly Pod[]): string | undefined {
  const ports = pods
    .flatMap(({ spec }) => spec.containers.flatMap(({ ports = [] }) => ports))
    .filter(({ hostPort }) => hostPort);
  const isOpen = (ip = '0.0.0.0') => ip === '0.0.0.0';
  const clash = ports.find((a, index) =>
    ports
      .slice(index + 1)
      .some(
        (b) =>
          a.hostPort === b.hostPort &&
          (a.protocol ?? 'TCP') === (b.protocol ?? 'TCP') &&
          (isOpen(a.hostIP) || isOpen(b.hostIP) || a.hostIP === b.hostIP),
      ),
  );
  return clash && String(clash.hostPort);
}
