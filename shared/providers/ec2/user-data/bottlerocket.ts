import { parse, stringify, TomlError } from 'smol-toml';
import type { Taint } from '../../../model/taints.ts';
import { type Bootstrap, UserDataError } from './bootstrap.ts';

type Table = Readonly<Record<string, unknown>>;

const LOCAL_DISK_COMMANDS = {
  '000-mount-instance-storage': {
    mode: 'always',
    essential: true,
    commands: [
      ['apiclient', 'ephemeral-storage', 'init'],
      ['apiclient', 'ephemeral-storage', 'bind', '--dirs', '/var/lib/containerd', '/var/lib/kubelet', '/var/log/pods'],
    ],
  },
};

function parseToml(text: string): Table {
  try {
    // Integers are read as bigints so that `1` and `1.0` are each written back as they came.
    return parse(text, { integersAsBigInt: true });
  } catch (cause) {
    if (!(cause instanceof TomlError)) throw cause;
    const reason = cause.message.split('\n')[0]?.replace('Invalid TOML document: ', '');
    throw new UserDataError(
      `Bottlerocket takes TOML, and this is not valid TOML at line ${cause.line}, column ${cause.column}: ${reason}.`,
      text.trim().includes('\n') ? 'Correct that line.' : 'Write the YAML block with "|": ">" folds it onto one line.',
      { cause },
    );
  }
}

function tableAt(parent: Table, key: string): Table {
  const table = parent[key] ?? {};
  if (typeof table === 'object' && !Array.isArray(table)) return { ...table };
  throw new UserDataError(`Its TOML gives "${key}" a value, where Bottlerocket takes a table.`, 'Write it as a table.');
}

function taintTable(taints: readonly Taint[]): Table {
  const textOf = ({ value = '', effect }: Taint) => `${value}:${effect}`;
  return Object.fromEntries([...Map.groupBy(taints, ({ key }) => key)].map(([key, alike]) => [key, alike.map(textOf)]));
}

const integer = (value: number | undefined): bigint | undefined => (value === undefined ? undefined : BigInt(value));

/** The tenth of the service range. Bottlerocket guesses the range if it cannot ask EKS. */
const usualDnsAddress = (serviceCidr?: string): string | undefined =>
  serviceCidr?.replace(/(\d*)\/\d+$/, (_, last) => (serviceCidr.includes(':') ? 'a' : String(Number(last) + 10)));

/** The user's settings, with the generated ones laid over them. */
export function bottlerocketUserData({ cluster, labels, taints, kubelet, usesLocalDisks, custom }: Bootstrap): string {
  const document = parseToml(custom);
  const settings = tableAt(document, 'settings');
  const kubernetes = tableAt(settings, 'kubernetes');
  const generated = {
    'cluster-name': cluster.name,
    'api-server': cluster.endpoint,
    'cluster-certificate': cluster.caBundle,
    'cluster-dns-ip': kubelet.clusterDNS?.[0] ?? kubernetes['cluster-dns-ip'] ?? usualDnsAddress(cluster.serviceCidr),
    'max-pods': integer(kubelet.maxPods),
    'eviction-max-pod-grace-period': integer(kubelet.evictionMaxPodGracePeriod),
    'image-gc-high-threshold-percent': integer(kubelet.imageGCHighThresholdPercent),
    'image-gc-low-threshold-percent': integer(kubelet.imageGCLowThresholdPercent),
    'cpu-cfs-quota-enforced': kubelet.cpuCFSQuota,
    'node-labels': { ...tableAt(kubernetes, 'node-labels'), ...labels },
    'node-taints': taintTable(taints),
    'kube-reserved': kubelet.kubeReserved,
    'system-reserved': kubelet.systemReserved,
    'eviction-hard': kubelet.evictionHard,
    'eviction-soft': kubelet.evictionSoft,
    'eviction-soft-grace-period': kubelet.evictionSoftGracePeriod,
  };
  const given = Object.fromEntries(Object.entries(generated).filter(([, value]) => value !== undefined));
  const commands = usesLocalDisks && {
    'bootstrap-commands': { ...tableAt(settings, 'bootstrap-commands'), ...LOCAL_DISK_COMMANDS },
  };
  return stringify(
    { ...document, settings: { ...settings, ...commands, kubernetes: { ...kubernetes, ...given } } },
    { numbersAsFloat: true },
  );
}
