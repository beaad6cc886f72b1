import { DescribeClusterCommand, EKSClient, paginateListAccessEntries } from '@aws-sdk/client-eks';
import { GetInstanceProfileCommand, GetRoleCommand, IAMClient } from '@aws-sdk/client-iam';
import { namesOf } from '../../shared/deployment/names.ts';
import { clusterNameOf, isEks } from '../../shared/deployment/schema.ts';
import { firstBlocker } from '../../shared/kube/eks-preflight.ts';
import { accountOf } from '../../shared/model/account.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { everyItem, unless } from '../../shared/providers/ec2/account.ts';
import { EC2_NODE_CLASS, type Ec2NodeClass, ec2NodeClass } from '../../shared/providers/ec2/api/ec2-node-class.ts';
import { type OwnAccess, ownAccess } from './aws-access.ts';
import { type Check, type DoctorContext, error, type Finding, warning } from './finding.ts';

const lastPart = (name: string): string => name.split('/').at(-1) ?? name;

/** As an IAM resource would, where `*` stands for anything. */
const covers = (pattern: string, name: string): boolean =>
  new RegExp(
    `^/?${pattern
      .replace(/^\//, '')
      .replace(/[^\w*]/g, '\\$&')
      .replaceAll('*', '.*')}$`,
  ).test(name);

async function nodeRoleOf({ aws }: OwnAccess, { spec }: Ec2NodeClass): Promise<string | undefined> {
  if (!spec.instanceProfile) return spec.role && lastPart(spec.role);
  const command = new GetInstanceProfileCommand({ InstanceProfileName: spec.instanceProfile });
  return (await unless(/^NoSuchEntity/, aws.client(IAMClient).send(command)))?.InstanceProfile?.Roles?.[0]?.RoleName;
}

/** What a class names that the stack, built from joiner.yaml, does not let Joiner use. */
function ungranted({ deployment, cluster }: OwnAccess, { metadata, spec }: Ec2NodeClass, role?: string): Finding[] {
  const refusal = (code: string, what: string, key: string) =>
    error(code, {
      where: `EC2NodeClass/${metadata.name}`,
      problem: `Joiner's role may not use ${what}.`,
      fix: `Add it to this cluster's ${key} in joiner.yaml, and deploy again.`,
    });
  const roles = [
    namesOf(deployment.name).nodeRole(cluster.name),
    ...(cluster.nodeRoles ?? [`KarpenterNodeRole-${clusterNameOf(cluster)}`]),
  ];
  const parameters = spec.amiSelectorTerms
    .flatMap(({ ssmParameter }) => ssmParameter?.replace(/^arn:.*?:parameter/, '').replace(/:[^/]*$/, '') ?? [])
    .filter((name) => !['/aws/service/*', ...cluster.imageParameters].some((pattern) => covers(pattern, name)));
  // A key that is named by its alias cannot be compared with a list of ARNs.
  const keys = (spec.blockDeviceMappings ?? [])
    .flatMap(({ ebs }) => ebs?.kmsKeyID ?? [])
    .filter((key) => !key.includes('alias/') && !cluster.kmsKeys.some((arn) => covers(lastPart(arn), lastPart(key))));
  return [
    ...(role && !roles.map(lastPart).includes(role)
      ? [refusal('NodeRoleNotGranted', `node role ${role}`, 'nodeRoles')]
      : []),
    ...parameters.map((name) => refusal('ParameterNotGranted', `SSM parameter ${name}`, 'imageParameters')),
    // The key's own policy can grant it instead.
    ...keys.map((key): Finding => ({ ...refusal('KeyNotGranted', `KMS key ${key}`, 'kmsKeys'), level: 'warning' })),
  ];
}

/** Findings about the cluster itself, and a test of whether it lets a role in. */
async function eksGate(access: OwnAccess, { kube }: DoctorContext, isStack: boolean) {
  const name = clusterNameOf(access.cluster);
  const client = access.aws.client(EKSClient);
  const { cluster } = (await unless(/^ResourceNotFound/, client.send(new DescribeClusterCommand({ name })))) ?? {};
  const blocker =
    isStack || !cluster ? firstBlocker(name, cluster, access.deployment.network !== undefined) : undefined;
  const findings = blocker ? [error('EksOutOfReach', blocker)] : [];
  if (!cluster) return { findings, admits: () => true };
  const mode = cluster.accessConfig?.authenticationMode ?? 'CONFIG_MAP';
  const entries = mode.includes('API')
    ? await everyItem(paginateListAccessEntries({ client }, { clusterName: name }), (page) => page.accessEntries)
    : [];
  const awsAuth = mode.includes('CONFIG_MAP')
    ? await kube.get(KIND.configMap, { namespace: 'kube-system', name: 'aws-auth' })
    : undefined;
  const mapped = String(Object(awsAuth?.data).mapRoles).match(/arn:[^\s"']+/g) ?? [];
  return { findings, admits: (role: string) => [...entries, ...mapped].map(lastPart).includes(role) };
}

const lockedOut = (code: string, role: string, problem: string, fix: string): Finding =>
  error(code, { where: `IAM role ${role}`, problem: `The cluster has no access entry for it, so ${problem}.`, fix });

export const checkIam: Check = async (context) => {
  const access = await ownAccess(context);
  const { deployment, cluster, aws } = access;
  const RoleName = namesOf(deployment.name).clusterRole(cluster.name);
  const isStack =
    (await unless(/^NoSuchEntity/, aws.client(IAMClient).send(new GetRoleCommand({ RoleName })))) !== undefined;
  const gate = isEks(cluster) ? await eksGate(access, context, isStack) : { findings: [], admits: () => true };
  const findings = [...gate.findings];
  if (!isStack && !cluster.interruptionQueue) {
    const fix = 'Run "cdk deploy". Under "joiner run" there is no such role, and none is needed.';
    findings.push(
      (context.isServed ? warning : error)('ClusterRoleMissing', {
        where: `IAM role ${RoleName}`,
        problem: 'It does not exist.',
        fix,
      }),
    );
  } else if (isStack && !gate.admits(RoleName)) {
    findings.push(
      lockedOut(
        'JoinerNotAdmitted',
        RoleName,
        'Joiner cannot reach the API server',
        'Create one with the Kubernetes group "joiner".',
      ),
    );
  }
  const roles = new Set<string>();
  for (const object of context.objects.filter((each) => each.kind === EC2_NODE_CLASS.kind && !accountOf(each))) {
    const nodeClass = ec2NodeClass.safeParse(object).data;
    const role = nodeClass && (await nodeRoleOf(access, nodeClass));
    if (nodeClass && isStack) findings.push(...ungranted(access, nodeClass, role));
    if (role) roles.add(role);
  }
  for (const role of [...roles].filter((each) => !gate.admits(each))) {
    const fix = `Run "aws eks create-access-entry --cluster-name ${clusterNameOf(cluster)} --principal-arn ARN --type EC2_LINUX" with its ARN (EC2_WINDOWS for Windows).`;
    findings.push(lockedOut('NodeRoleNotAdmitted', role, 'its nodes will start and never join', fix));
  }
  return findings;
};
