import { parse as parseToml } from 'smol-toml';
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { type Boot, kubeletConfig, taintOf, withFlags } from './kubelet-config.ts';

// These readers share nothing with the code that writes user data, so that a mistake there shows here.

const MAX_REMEMBERED = 1000;
const remembered = new Map<string, Boot>();

/** Throws for user data with which no machine would join a cluster. */
export function readUserData(text: string): Boot {
  if (remembered.size > MAX_REMEMBERED) remembered.clear();
  const boot = remembered.get(text) ?? readAnyFamily(text);
  remembered.set(text, boot);
  return boot;
}

function readAnyFamily(text: string): Boot {
  if (text.trimStart().startsWith('<powershell>')) return readWindows(text);
  if (/^\s*\[settings[.\]]/m.test(text)) return readBottlerocket(text);
  const parts = mimeParts(text);
  const nodeConfigs = parts.filter(({ type }) => type === 'application/node.eks.aws').map(({ body }) => body);
  if (nodeConfigs.length > 0) return readNodeadm(nodeConfigs);
  const scripts = parts.map(({ body }) => body).join('\n');
  if (scripts.includes('/etc/eks/bootstrap.sh')) return readBootstrapScript(scripts);
  if (scripts.includes('kubeadm join')) return readKubeadm(scripts);
  if (scripts.includes('kube_env.yaml')) return readKops(scripts);
  throw new Error('Nothing in the user data starts a kubelet.');
}

/** What the scripts do that cloud-init runs on an instance's first boot, and on no later one. */
export interface FirstBoot {
  /** As ctr was given them. It refuses a name that lacks its registry or its tag. */
  readonly pulled: readonly string[];
  /** On AL2023 the kubelet is started after the scripts, and so never on a boot that they end. */
  readonly powersOff: boolean;
}

export function readFirstBoot(text: string): FirstBoot {
  const scripts = mimeParts(text).filter(({ body }) => body.startsWith('#!'));
  const lines = scripts.flatMap(({ body }) => body.split('\n'));
  const end = lines.findIndex((line) => /^\s*(systemctl poweroff|poweroff|shutdown -h now)\b/.test(line));
  const pulls = lines
    .slice(0, end < 0 ? undefined : end)
    .filter((line) => /\bctr (-n|--namespace) k8s\.io images? pull /.test(line));
  const pulled = pulls.flatMap((line) =>
    commandWords(line, 'ctr').words.filter((word) => /^[\w-]+[.:][\w.:-]+\/\S+[:@]\S+$/.test(word)),
  );
  return { pulled, powersOff: end >= 0 };
}

function mimeParts(text: string): { type: string; body: string }[] {
  const boundary = /^Content-Type: multipart\/mixed; boundary="?([^"\s]+)/im.exec(text)?.[1];
  if (!boundary) return [{ type: /^kind: NodeConfig$/m.test(text) ? 'application/node.eks.aws' : '', body: text }];
  return text
    .split(`\n--${boundary}`)
    .slice(1)
    .map((part) => {
      const blank = part.indexOf('\n\n');
      return { type: /^Content-Type: ([^;\s]+)/im.exec(part.slice(0, blank))?.[1] ?? '', body: part.slice(blank + 2) };
    });
}

const nodeConfig = z.object({
  apiVersion: z.literal('node.eks.aws/v1alpha1'),
  kind: z.literal('NodeConfig'),
  spec: z.object({
    cluster: z.record(z.string(), z.unknown()).default({}),
    instance: z.object({ localStorage: z.object({ strategy: z.string() }).optional() }).default({}),
    kubelet: z.object({ config: kubeletConfig.default({}), flags: z.array(z.string()).default([]) }).prefault({}),
  }),
});

const nodeadmCluster = z.object({
  name: z.string(),
  apiServerEndpoint: z.string(),
  certificateAuthority: z.base64(),
  cidr: z.string(),
});

function readNodeadm(bodies: readonly string[]): Boot {
  const specs = bodies
    .flatMap((body) => parseAllDocuments(body, { version: '1.1' }))
    .map((document) => nodeConfig.parse(document.toJS()).spec);
  const cluster = nodeadmCluster.parse(Object.assign({}, ...specs.map((spec) => spec.cluster)));
  const flags = specs.flatMap(({ kubelet }) => kubelet.flags.flatMap((flag) => flag.split(/\s+/)));
  return {
    system: 'amazon-linux',
    clusterName: cluster.name,
    endpoint: cluster.apiServerEndpoint,
    usesLocalDisks: specs.some(({ instance }) => instance.localStorage?.strategy === 'RAID0'),
    kubelet: withFlags(Object.assign({}, ...specs.map(({ kubelet }) => kubelet.config)), flags),
  };
}

const bottlerocket = z.object({
  settings: z.object({
    'bootstrap-commands': z.unknown().optional(),
    kubernetes: z.looseObject({
      'cluster-name': z.string(),
      'api-server': z.string(),
      'cluster-certificate': z.base64(),
      'node-taints': z.record(z.string(), z.union([z.string(), z.array(z.string())])).default({}),
    }),
  }),
});

function readBottlerocket(text: string): Boot {
  const { kubernetes, 'bootstrap-commands': commands = {} } = bottlerocket.parse(parseToml(text)).settings;
  const taints = Object.entries(kubernetes['node-taints']);
  return {
    system: 'bottlerocket',
    clusterName: kubernetes['cluster-name'],
    endpoint: kubernetes['api-server'],
    usesLocalDisks: JSON.stringify(commands).includes('ephemeral-storage'),
    kubelet: kubeletConfig.parse({
      nodeLabels: kubernetes['node-labels'],
      registerWithTaints: taints.flatMap(([key, values]) => [values].flat().map((each) => taintOf(`${key}=${each}`))),
      maxPods: kubernetes['max-pods'],
      kubeReserved: kubernetes['kube-reserved'],
      systemReserved: kubernetes['system-reserved'],
      evictionHard: kubernetes['eviction-hard'],
    }),
  };
}

/** The words of the last command that names `program`, from that word on, with their quotes taken off. */
function commandWords(script: string, program: string): { words: string[]; option(name: string): string | undefined } {
  const line =
    script
      .replaceAll('\\\n', ' ')
      .split('\n')
      .findLast((each) => each.includes(program)) ?? '';
  const all = (line.match(/(?:'[^']*'|"[^"]*"|[^\s'"])+/g) ?? []).map((word) => word.replace(/(['"])(.*?)\1/g, '$2'));
  const words = all.slice(all.findIndex((word) => word.includes(program)));
  return { words, option: (name) => (words.includes(name) ? words[words.indexOf(name) + 1] : undefined) };
}

function readBootstrapScript(script: string): Boot {
  const { words, option } = commandWords(script, '/etc/eks/bootstrap.sh');
  return {
    system: 'amazon-linux',
    clusterName: words[1],
    endpoint: option('--apiserver-endpoint'),
    usesLocalDisks: option('--local-disks') === 'raid0',
    kubelet: withFlags({}, option('--kubelet-extra-args')?.split(/\s+/) ?? []),
  };
}

function readWindows(script: string): Boot {
  const { words, option } = commandWords(script, '-EKSClusterName');
  if (words.length === 0) throw new Error('The PowerShell block never calls the EKS bootstrap script.');
  return {
    system: 'windows',
    clusterName: option('-EKSClusterName'),
    endpoint: option('-APIServerEndpoint'),
    kubelet: withFlags({}, option('-KubeletExtraArgs')?.split(/\s+/) ?? []),
  };
}

/** kOps's script names only the cluster and the instance group. A node gets the rest from kOps, by that group. */
function readKops(script: string): Boot {
  const group = /^InstanceGroupName: (\S+)/m.exec(script)?.[1];
  if (!group) throw new Error('The kOps script names no instance group.');
  return {
    system: 'kops',
    clusterName: /^ClusterName: (\S+)/m.exec(script)?.[1],
    kubelet: { nodeLabels: { 'kops.k8s.io/instancegroup': group } },
  };
}

const joinConfiguration = z.object({
  nodeRegistration: z.object({
    taints: kubeletConfig.shape.registerWithTaints,
    kubeletExtraArgs: z.array(z.object({ name: z.string(), value: z.string() })).default([]),
  }),
});

/** With no cloud controller, a Node has a provider id only if its kubelet gives one. */
function readKubeadm(script: string): Boot {
  const text = /^apiVersion: kubeadm\.k8s\.io\/v1beta4$.*?(?=^EOF$)/ms.exec(script)?.[0] ?? '';
  const { taints, kubeletExtraArgs } = joinConfiguration.parse(parseAllDocuments(text)[0]?.toJS()).nodeRegistration;
  if (!kubeletExtraArgs.some(({ name }) => name === 'provider-id')) throw new Error('The kubelet has no provider id.');
  const flags = kubeletExtraArgs.map(({ name, value }) => `--${name}=${value}`);
  return { system: 'kubeadm', kubelet: withFlags({ registerWithTaints: taints }, flags) };
}
