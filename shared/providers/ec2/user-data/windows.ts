import { type Bootstrap, kubeletFlags, UserDataError } from './bootstrap.ts';

/** PowerShell also ends a single-quoted string at a typographic quote. */
const quoted = (word: string): string => `'${word.replace(/['\u2018-\u201b]/g, '$&$&')}'`;

const OTHER_TAG = /<(script|persist|powershellArguments|runAsLocalSystem|detach)>.*?<\/\1>/gis;

/** EC2Launch runs one PowerShell block only, so the user's own are unwrapped. Its other tags stay outside. */
function partsOf(custom: string): { script: string; otherTags: string[] } {
  if (/^version:/m.test(custom) && /^tasks:/m.test(custom)) {
    throw new UserDataError(
      "It is in EC2Launch's YAML form, to which the call that joins the node cannot be added.",
      'Write it as PowerShell.',
    );
  }
  const pieces = custom.split(/<powershell>(.*?)<\/powershell>/is);
  const isBlock = (index: number) => index % 2 === 1;
  const script = pieces
    .map((piece, index) => (isBlock(index) ? piece : piece.replace(OTHER_TAG, '')).trim())
    .filter(Boolean)
    .join('\n');
  if (/<\/?powershell>/i.test(script))
    throw new UserDataError('It has a <powershell> tag without its pair.', 'Write both tags, or neither.');
  return {
    script,
    otherTags: pieces.flatMap((piece, index) => (isBlock(index) ? [] : (piece.match(OTHER_TAG) ?? []))),
  };
}

export function windowsUserData(bootstrap: Bootstrap): string {
  const { cluster, kubelet, custom } = bootstrap;
  const options = {
    EKSClusterName: cluster.name,
    APIServerEndpoint: cluster.endpoint,
    Base64ClusterCA: cluster.caBundle,
    DNSClusterIP: kubelet.clusterDNS?.[0],
    ServiceCIDR: cluster.serviceCidr,
    KubeletExtraArgs: kubeletFlags(bootstrap),
  };
  const words = Object.entries(options).flatMap(([name, value]) => (value ? `-${name} ${quoted(value)}` : []));
  const { script, otherTags } = partsOf(custom);
  return [
    '<powershell>',
    ...(script ? [script] : []),
    `& "$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1" ${words.join(' ')}`,
    '</powershell>',
    ...otherTags,
    '',
  ].join('\n');
}
