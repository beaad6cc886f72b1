export const TAINT_EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'] as const;
export type TaintEffect = (typeof TAINT_EFFECTS)[number];

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: TaintEffect;
  readonly timeAdded?: string;
}

export interface Toleration {
  readonly key?: string;
  readonly operator?: 'Equal' | 'Exists' | 'Gt' | 'Lt';
  readonly value?: string;
  readonly effect?: TaintEffect;
}

export const UNREGISTERED_TAINT: Taint = { key: 'karpenter.sh/unregistered', effect: 'NoExecute' };
export const DISRUPTED_TAINT: Taint = { key: 'karpenter.sh/disrupted', effect: 'NoSchedule' };

/** On a node that Joiner hopes will empty by itself. Pods still go there when they fit nowhere else. */
export const EMPTYING_TAINT: Taint = { key: 'joiner.sh/emptying', effect: 'PreferNoSchedule' };

const BOOT_TAINT_KEYS = new Set([
  UNREGISTERED_TAINT.key,
  'node.kubernetes.io/not-ready',
  'node.kubernetes.io/unreachable',
  'node.kubernetes.io/network-unavailable',
  'node.cloudprovider.kubernetes.io/uninitialized',
  'node.cluster.x-k8s.io/uninitialized',
]);

/** A taint that a healthy node sheds by itself on its way to Initialized. */
export const isBootTaint = ({ key }: Taint): boolean => BOOT_TAINT_KEYS.has(key) || key.startsWith('readiness.k8s.io/');

export const sameTaint = (a: Taint, b: Taint): boolean => a.key === b.key && a.effect === b.effect;

/** A taint that keeps pods off, and that comes from neither the claim, Kubernetes nor Joiner. */
export const isUndeclared = (
  taint: Taint,
  {
    taints = [],
    startupTaints = [],
  }: { readonly taints?: readonly Taint[]; readonly startupTaints?: readonly Taint[] },
): boolean =>
  taint.effect !== 'PreferNoSchedule' &&
  !taint.key.startsWith('node.kubernetes.io/') &&
  ![...taints, ...startupTaints, DISRUPTED_TAINT].some((each) => sameTaint(each, taint));

const INTEGER = /^(0|-?[1-9]\d*)$/;

/** Gt and Lt compare the taint's value with the toleration's, and hold only between integers. */
function acceptsValue({ operator, value = '' }: Toleration, { value: taintValue = '' }: Taint): boolean {
  if (operator !== 'Gt' && operator !== 'Lt') return operator === 'Exists' || value === taintValue;
  if (!INTEGER.test(value) || !INTEGER.test(taintValue)) return false;
  return operator === 'Gt' ? BigInt(taintValue) > BigInt(value) : BigInt(taintValue) < BigInt(value);
}

export const tolerates = (tolerations: readonly Toleration[], taint: Taint): boolean =>
  tolerations.some(
    (each) =>
      (!each.effect || each.effect === taint.effect) &&
      (!each.key || each.key === taint.key) &&
      acceptsValue(each, taint),
  );

/** `key=value:Effect`, as a kubelet's flag has it. The value may be left out. */
export function parseTaint(text: string): Taint | undefined {
  const [, key, value, effectText] = /^([\w./-]+)(?:=([\w.-]*))?:(\w+)$/.exec(text) ?? [];
  const effect = TAINT_EFFECTS.find((each) => each === effectText);
  return key && effect ? { key, effect, ...(value && { value }) } : undefined;
}
