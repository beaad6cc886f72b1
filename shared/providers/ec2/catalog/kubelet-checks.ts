import { ClassProblem, didYouMean } from '../../../model/input-error.ts';
import { parseQuantity, quantityFix } from '../../../model/resources.ts';
import { parseDurationMs } from '../../../model/time.ts';
import type { AmiFamily, KubeletSettings } from '../api/ec2-node-class.ts';
import { kubeletSettings } from '../api/ec2-node-class.ts';
import { faultInExpression, isExpression } from './kubelet-expressions.ts';

const INTERPRETED = Object.keys(kubeletSettings.shape);
const RESERVABLE = ['cpu', 'memory', 'ephemeral-storage', 'pid'];
const SIGNALS = [
  'memory.available',
  'pid.available',
  ...['nodefs', 'imagefs', 'containerfs'].flatMap((disk) => [`${disk}.available`, `${disk}.inodesFree`]),
];

interface Finding {
  readonly reason?: string;
  readonly field: string;
  readonly problem: string;
  readonly fix: string;
}

function* expressionFindings(field: string, text: string): Generator<Finding> {
  const fault = faultInExpression(text);
  if (!fault) return;
  yield {
    reason: 'KubeletExpressionInvalid',
    field,
    problem: `${JSON.stringify(text)} is neither a number nor a CEL expression for one: ${fault}.`,
    fix: 'Write a number, or an expression over vcpus, memory_mib, default_enis, ips_per_eni, max_pods and instance_type.',
  };
}

const strangeKey = (field: string, key: string, known: readonly string[]): Finding => ({
  field: `${field}.${key}`,
  problem: `The kubelet takes no such key here.${didYouMean(key, known)}`,
  fix: `Use ${known.join(', ')}.`,
});

function* reservationFindings(kubelet: KubeletSettings): Generator<Finding> {
  for (const field of ['kubeReserved', 'systemReserved'] as const) {
    for (const [name, value] of Object.entries(kubelet[field] ?? {})) {
      if (!RESERVABLE.includes(name)) yield strangeKey(field, name, RESERVABLE);
      if ((parseQuantity(name, value) ?? -1) >= 0) continue;
      const problem = `"${value}" is not a quantity of 0 or more.`;
      if (isExpression(value)) yield* expressionFindings(`${field}.${name}`, value);
      else yield { field: `${field}.${name}`, problem, fix: quantityFix(value) };
    }
  }
}

const isThreshold = (text: string): boolean =>
  /^(100|\d{1,2}(\.\d+)?)%$/.test(text) || (parseQuantity('memory', text) ?? -1) >= 0;

function* evictionFindings(kubelet: KubeletSettings): Generator<Finding> {
  for (const field of ['evictionHard', 'evictionSoft'] as const) {
    for (const [signal, value] of Object.entries(kubelet[field] ?? {})) {
      if (!SIGNALS.includes(signal)) yield strangeKey(field, signal, SIGNALS);
      if (isThreshold(value)) continue;
      const fix = 'Write one such as "500Mi" or "5%".';
      yield { field: `${field}.${signal}`, problem: `"${value}" is no threshold.`, fix };
    }
  }
  const { evictionSoft = {}, evictionSoftGracePeriod: periods = {} } = kubelet;
  for (const signal of Object.keys({ ...evictionSoft, ...periods })) {
    if (signal in evictionSoft && Number.isFinite(parseDurationMs(periods[signal] ?? ''))) continue;
    yield {
      field: `evictionSoftGracePeriod.${signal}`,
      problem: 'A soft threshold and its grace period come as a pair.',
      fix: `Give ${signal} both a threshold in evictionSoft and a duration, such as "1m30s", here.`,
    };
  }
}

function* findings(kubelet: KubeletSettings, family: AmiFamily): Generator<Finding> {
  if (typeof kubelet.maxPods === 'string') yield* expressionFindings('maxPods', kubelet.maxPods);
  yield* reservationFindings(kubelet);
  yield* evictionFindings(kubelet);
  const { imageGCHighThresholdPercent: high = 85, imageGCLowThresholdPercent: low = 80 } = kubelet;
  if (high <= low) {
    yield {
      field: 'imageGCHighThresholdPercent',
      problem: `The high threshold, ${high}, is not above the low one, ${low}, so the kubelet would not start.`,
      fix: 'Set both, the high one higher.',
    };
  }
  const reason = 'UnsupportedKubeletConfiguration';
  for (const field of Object.keys(kubelet).filter((key) => !INTERPRETED.includes(key))) {
    if (field === 'registerWithTaints') {
      const fix = "Move them to the NodePool's taints.";
      yield { reason, field, problem: "A node's taints come from its pool.", fix };
    } else if (family !== 'AL2023') {
      const problem = `Only AL2023 passes this setting on, and the family is ${family}.${didYouMean(field, INTERPRETED)}`;
      yield { reason, field, problem, fix: 'Set it in userData instead.' };
    }
  }
}

/** The API server takes any `kubelet` map, and a kubelet that dislikes its settings never joins. */
export function checkKubelet(kubelet: KubeletSettings, family: AmiFamily, className: string): void {
  for (const { reason = 'InvalidKubeletConfiguration', field, ...text } of findings(kubelet, family)) {
    throw new ClassProblem(reason, { where: `EC2NodeClass/${className}: spec.kubelet.${field}`, ...text });
  }
}

/** Settings that are accepted, but will not do what they seem to. */
export function kubeletWarnings(kubelet: KubeletSettings, family: AmiFamily): string[] {
  const slips = Object.keys(kubelet)
    .filter((key) => !INTERPRETED.includes(key) && didYouMean(key, INTERPRETED))
    .map((key) => `spec.kubelet.${key} goes to the kubelet unread.${didYouMean(key, INTERPRETED)}`);
  if (family !== 'Bottlerocket') return slips;
  return [
    ...(kubelet.podsPerCore ? ['spec.kubelet.podsPerCore is ignored: Bottlerocket has no such setting.'] : []),
    ...(kubelet.clusterDNS?.[1] ? ['spec.kubelet.clusterDNS: Bottlerocket is given the first address only.'] : []),
  ];
}
