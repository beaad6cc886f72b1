import type { KubeObject } from '../../shared/model/kinds.ts';

/** A name comes from a file and goes into a line that may be pasted into a shell. */
const quoted = (name: string): string =>
  /^[a-z0-9][a-z0-9.-]*$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`;

function alphaSteps(old: readonly KubeObject[]): string[] {
  const names = (kind: string): string[] =>
    old.filter((each) => each.kind === kind).map(({ metadata }) => quoted(metadata.name ?? ''));
  const [provisioners, templates] = [names('Provisioner'), names('AWSNodeTemplate')];
  if (provisioners.length + templates.length === 0) return [];
  return [
    'Apply the new objects, and leave the old controller running: only it can remove its own nodes.',
    ...provisioners.map(
      (name) =>
        `kubectl delete provisioner ${name}   # drains all its nodes at once; to go slowly, delete them one by one first`,
    ),
    'kubectl get machines.karpenter.sh   # wait until none is left',
    ...templates.map((name) => `kubectl delete awsnodetemplate ${name}`),
    'Uninstall the old controller, with its webhooks. If Joiner is only observing, run "joiner adopt".',
    'kubectl delete crd provisioners.karpenter.sh machines.karpenter.sh awsnodetemplates.karpenter.k8s.aws',
  ];
}

const BETA_STEPS = [
  'Delete no v1beta1 NodePool, EC2NodeClass, NodeClaim or CRD: v1 has the same names, and deleting one drains its nodes.',
  'Have the CRDs serve v1 and convert what is stored, by upgrading through Karpenter 1.0.',
  'Apply the new objects over the old.',
  'Once status.storedVersions of each CRD lists v1 alone, install CRDs without v1beta1.',
];

/** What to remove, and when. Deleting a pool or a CRD too early takes its nodes with it. */
export function pruningSteps(old: readonly KubeObject[]): string[] {
  const beta = old.some(({ apiVersion }) => apiVersion?.endsWith('/v1beta1'));
  return [...(beta ? BETA_STEPS : []), ...alphaSteps(old)];
}
