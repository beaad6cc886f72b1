import { type Bootstrap, kubeletFlags } from './bootstrap.ts';
import { formatMime, isMime, mimePart, parseMime, plainPart, SHELL_SCRIPT } from './mime.ts';

const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

export function al2UserData(bootstrap: Bootstrap): string {
  const { cluster, kubelet, usesLocalDisks, custom } = bootstrap;
  const [dns] = kubelet.clusterDNS ?? [];
  const options = {
    'apiserver-endpoint': cluster.endpoint,
    'b64-cluster-ca': cluster.caBundle,
    'ip-family': (dns ?? cluster.serviceCidr)?.includes(':') ? 'ipv6' : undefined,
    'service-ipv6-cidr': cluster.serviceCidr?.includes(':') ? cluster.serviceCidr : undefined,
    // Given an endpoint, the script does not ask EKS for the range. It guesses.
    'service-ipv4-cidr': cluster.serviceCidr?.includes(':') ? undefined : cluster.serviceCidr,
    'dns-cluster-ip': dns,
    'use-max-pods': 'false',
    'local-disks': usesLocalDisks ? 'raid0' : undefined,
    'kubelet-extra-args': kubeletFlags(bootstrap),
  };
  const words = Object.entries(options).flatMap(([name, value]) => (value ? `--${name} ${quoted(value)}` : []));
  const script = `#!/bin/bash -xe\n/etc/eks/bootstrap.sh ${quoted(cluster.name)} ${words.join(' ')}\n`;
  const customParts = isMime(custom) ? parseMime(custom) : custom.trim() ? [plainPart(custom)] : [];
  return formatMime([...customParts, mimePart(SHELL_SCRIPT, script)]);
}
