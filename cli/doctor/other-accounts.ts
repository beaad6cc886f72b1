import { z } from 'zod';
import { listIfServed } from '../../shared/kube/client.ts';
import { accountOf } from '../../shared/model/account.ts';
import { defineKind, KIND } from '../../shared/model/kinds.ts';
import { MINUTE_MS } from '../../shared/model/time.ts';
import {
  amiFamilyOf,
  EC2_NODE_CLASS,
  type Ec2NodeClass,
  ec2NodeClass,
} from '../../shared/providers/ec2/api/ec2-node-class.ts';
import { type Check, type DoctorContext, error, type Finding, someOf, warning } from './finding.ts';

const SIGNING_REQUEST = defineKind(
  'certificates.k8s.io/v1',
  'CertificateSigningRequest',
  'certificatesigningrequests',
  'Cluster',
);
const signingRequest = z.object({
  metadata: z.object({ name: z.string(), creationTimestamp: z.string() }),
  spec: z.object({ signerName: z.literal('kubernetes.io/kubelet-serving') }),
  status: z.object({ conditions: z.array(z.unknown()).default([]) }).prefault({}),
});
const UNANSWERED_MS = 5 * MINUTE_MS;
const SEE_EXAMPLE = 'See examples/ec2/other-account.yaml.';

function* classFindings(nodeClass: Ec2NodeClass): Generator<Finding> {
  const { metadata, spec } = nodeClass;
  const where = `EC2NodeClass/${metadata.name}`;
  const script = spec.userData ?? '';
  if (amiFamilyOf(spec) !== 'Custom' || /cloud-provider\W+(value\W+)?external/.test(script)) {
    const problem = 'Its kubelets wait for a cloud controller, which never initializes a Node from another account.';
    yield error('CloudProviderExternal', {
      where,
      problem,
      fix: `Use amiFamily: Custom, with no cloud provider. ${SEE_EXAMPLE}`,
    });
  } else if (!/provider-?id/i.test(script)) {
    const problem = 'Its user data sets no provider id, by which Joiner matches a Node to its claim.';
    yield warning('NoProviderId', {
      where,
      problem,
      fix: `Unless the image does, set aws:///ZONE/INSTANCE-ID. ${SEE_EXAMPLE}`,
    });
  }
}

/** DaemonSets in kube-system that work within one account alone. */
const ONE_ACCOUNT = [
  {
    name: 'aws-cloud-controller-manager',
    code: 'CloudControllerRuns',
    problem: 'It deletes a Node whose instance is not in its own account.',
    fix: 'Run the cluster without it.',
  },
  {
    name: 'aws-node',
    code: 'VpcCniRuns',
    problem: 'The VPC CNI gives no addresses to pods in another account.',
    fix: 'Use an overlay, such as Cilium or Calico, and set podNetworking: overlay.',
  },
];

async function clusterFindings({ kube, clock }: DoctorContext): Promise<Finding[]> {
  const daemons = await kube.list(KIND.daemonSet, { namespace: 'kube-system' });
  const findings = ONE_ACCOUNT.filter(({ name }) => daemons.some(({ metadata }) => metadata.name === name)).map(
    ({ name, code, ...text }) => error(code, { where: `DaemonSet kube-system/${name}`, ...text }),
  );
  const unanswered = (await listIfServed(kube, SIGNING_REQUEST))
    .flatMap((object) => signingRequest.safeParse(object).data ?? [])
    .filter(
      ({ metadata, status }) =>
        status.conditions.length === 0 && clock.now() - Date.parse(metadata.creationTimestamp) > UNANSWERED_MS,
    );
  if (unanswered.length === 0) return findings;
  const where = `CertificateSigningRequest ${someOf(unanswered.map(({ metadata }) => metadata.name))}`;
  const problem = "Nothing approves kubelets' serving certificates, so kubectl logs and exec fail on those nodes.";
  return [
    ...findings,
    warning('ServingCertificatesPending', { where, problem, fix: 'Install an approver, as docs/accounts.md shows.' }),
  ];
}

/** What a cluster needs before nodes from another account can join it and stay. */
export const checkOtherAccounts: Check = async (context) => {
  const classes = context.objects
    .filter((object) => object.kind === EC2_NODE_CLASS.kind && accountOf(object))
    .flatMap((object) => ec2NodeClass.safeParse(object).data ?? []);
  if (classes.length === 0) return [];
  const open = context.view.pools.filter(
    ({ spec: { template } }) =>
      !template.spec.taints?.length &&
      classes.some(({ metadata }) => metadata.name === template.spec.nodeClassRef.name),
  );
  const problem =
    'It has no taint, so a pod with an EBS volume can land on it, and no volume attaches across accounts.';
  return [
    ...classes.flatMap((each) => [...classFindings(each)]),
    ...open.map(({ metadata }) =>
      warning('OtherAccountUntainted', {
        where: `NodePool/${metadata.name}`,
        problem,
        fix: 'Add a taint that only its own pods tolerate.',
      }),
    ),
    ...(await clusterFindings(context)),
  ];
};
