import { z } from 'zod';
import { TAINT_EFFECTS } from '../../shared/model/taints.ts';

const textMap = z.record(z.string(), z.string()).optional();

/** The part of a kubelet's configuration that shapes its Node. */
export const kubeletConfig = z.object({
  nodeLabels: textMap,
  registerWithTaints: z
    .array(z.object({ key: z.string(), value: z.string().optional(), effect: z.enum(TAINT_EFFECTS) }))
    .optional(),
  maxPods: z.coerce.number().optional(),
  podsPerCore: z.coerce.number().optional(),
  kubeReserved: textMap,
  systemReserved: textMap,
  evictionHard: textMap,
});
export type KubeletConfig = z.infer<typeof kubeletConfig>;

/** All that a machine learns from its user data. */
export interface Boot {
  readonly system: 'amazon-linux' | 'bottlerocket' | 'windows' | 'kops' | 'kubeadm';
  readonly clusterName?: string;
  readonly endpoint?: string;
  readonly usesLocalDisks?: boolean;
  readonly kubelet: KubeletConfig;
}

const pairsOf = (text: string, between = '='): Record<string, string> =>
  Object.fromEntries(
    text
      .split(',')
      .filter(Boolean)
      .map((pair) => pair.split(between)),
  );

/** `key=value:Effect`, where the value is optional. */
export function taintOf(text: string): object {
  const [, key, value, effect] = /^([^=:]+)(?:=([^:]*))?:(\w+)$/.exec(text) ?? [];
  return { key, value: value || undefined, effect };
}

/** Later flags win, except that labels add up. */
export function withFlags(base: KubeletConfig, flags: readonly string[]): KubeletConfig {
  const config: Record<string, unknown> = { ...base };
  let { nodeLabels } = base;
  for (const flag of flags) {
    const [, name, value = ''] = /^--([\w-]+)=["']?(.*?)["']?$/.exec(flag) ?? [];
    if (name === 'node-labels') nodeLabels = { ...nodeLabels, ...pairsOf(value) };
    if (name === 'register-with-taints') config.registerWithTaints = value.split(',').map(taintOf);
    if (name === 'max-pods') config.maxPods = value;
    if (name === 'pods-per-core') config.podsPerCore = value;
    if (name === 'kube-reserved') config.kubeReserved = pairsOf(value);
    if (name === 'system-reserved') config.systemReserved = pairsOf(value);
    if (name === 'eviction-hard') config.evictionHard = pairsOf(value, '<');
  }
  return kubeletConfig.parse({ ...config, nodeLabels });
}
