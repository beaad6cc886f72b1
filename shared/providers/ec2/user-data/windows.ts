import { type Bootstrap, kubeletFlags } from './bootstrap.ts';

/** PowerShell also ends a single-quoted string at a typographic quote. */
const quoted = (word: string): string => `'${word.replace(/['\u2018-\u201b]/g, '$&$&')}'`;

export function windowsUserData(bootstrap: Bootstrap): string {
  const { cluster, kubelet, custom } = bootstrap;
  const options = {
    EKSClusterName: cluster.name,
    APIServerEndpoint: cluster.endpoint,
    Base64ClusterCA: cluster.caBundle,
    DNSClusterIP: kubelet.clusterDNS?.[0],
    KubeletExtraArgs: kubeletFlags(bootstrap),
  };
  const words = Object.entries(options).flatMap(([name, value]) => (value ? `-${name} ${quoted(value)}` : []));
  // EC2Launch runs one block only, so a block of the user's own is unwrapped.
  const script = custom.replace(/^\s*<powershell>|<\/powershell>\s*$/gi, '').trim();
  return [
    '<powershell>',
    ...(script ? [script] : []),
    `& "$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1" ${words.join(' ')}`,
    '</powershell>',
    '',
  ].join('\n');
}
