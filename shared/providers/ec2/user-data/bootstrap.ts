import { LABEL, type Labels } from '../../../model/labels.ts';
import type { Taint } from '../../../model/taints.ts';
import type { KubeletSettings } from '../api/ec2-node-class.ts';

/** How a node finds and trusts its cluster. */
export interface ClusterJoin {
  readonly name: string;
  readonly endpoint: string;
  /** PEM, in base64. */
  readonly caBundle: string;
  readonly kubernetesVersion: string;
  readonly serviceCidr?: string;
}

/** What every family's user data has to say. */
export interface Bootstrap {
  readonly cluster: ClusterJoin;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly kubelet: KubeletSettings & { readonly maxPods: number };
  readonly usesLocalDisks: boolean;
  /** Set for a standby instance: what it pulls before it stops. */
  readonly standbyImages?: readonly string[];
  /** The class's own `userData`. */
  readonly custom: string;
}

const KUBERNETES_DOMAIN = /(^|\.)(kubernetes|k8s)\.io\//;
const KUBELET_DOMAIN = /(^|\.)(kubelet|node)\.kubernetes\.io\//;
const KUBELET_LABELS = new Set<string>([LABEL.arch, LABEL.os, LABEL.zone, LABEL.region]);

/** A kubelet that is given any other label under kubernetes.io refuses to start. Registration adds those. */
export const kubeletLabels = (labels: Labels): Labels =>
  Object.fromEntries(
    Object.entries(labels)
      .filter(([key]) => !KUBERNETES_DOMAIN.test(key) || KUBELET_DOMAIN.test(key) || KUBELET_LABELS.has(key))
      .sort(([a], [b]) => (a < b ? -1 : 1)),
  );

const pairs = (map: Readonly<Record<string, string | number>> = {}, between = '='): string =>
  Object.entries(map)
    .map(([key, value]) => `${key}${between}${value}`)
    .join(',');

export const nodeLabelsFlag = (labels: Labels): string => `--node-labels=${pairs(labels)}`;

/** For the families whose bootstrap script takes the kubelet's settings as flags. */
export function kubeletFlags({ labels, taints, kubelet }: Bootstrap): string {
  const flags = {
    'node-labels': pairs(labels),
    'register-with-taints': taints
      .map(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`)
      .join(','),
    'max-pods': kubelet.maxPods,
    'pods-per-core': kubelet.podsPerCore,
    'kube-reserved': pairs(kubelet.kubeReserved),
    'system-reserved': pairs(kubelet.systemReserved),
    'eviction-hard': pairs(kubelet.evictionHard, '<'),
    'eviction-soft': pairs(kubelet.evictionSoft, '<'),
    'eviction-soft-grace-period': pairs(kubelet.evictionSoftGracePeriod),
    'eviction-max-pod-grace-period': kubelet.evictionMaxPodGracePeriod,
    'image-gc-high-threshold': kubelet.imageGCHighThresholdPercent,
    'image-gc-low-threshold': kubelet.imageGCLowThresholdPercent,
    'cpu-cfs-quota': kubelet.cpuCFSQuota,
  };
  return Object.entries(flags)
    .filter(([, value]) => value !== undefined && value !== '')
    .map(([name, value]) => `--${name}=${value}`)
    .join(' ');
}

/** The class's `userData` cannot be merged. The caller adds which class it is. */
export class UserDataError extends Error {
  override readonly name = 'UserDataError';
  readonly fix: string;

  constructor(problem: string, fix: string, options?: ErrorOptions) {
    super(problem, options);
    this.fix = fix;
  }
}
