import type { ClusterConfig } from '../../deployment/cluster-config.ts';
import { column, MESSAGE_COLUMN, READY_AND_AGE, wide } from '../../model/api/custom-kind.ts';
import type { Problem } from '../../model/input-error.ts';
import type { KubeObject } from '../../model/kinds.ts';
import type { MachineAccount, ProviderDefinition } from '../definition.ts';
import type { Ec2NodeClass } from './api/ec2-node-class.ts';
import { EC2_NODE_CLASS, ec2NodeClass, MINIMUM_IMAGE_AGE } from './api/ec2-node-class.ts';
import { KOPS_NODE_CLASS, kopsNodeClass } from './api/kops-node-class.ts';
import { AWS_DOMAIN } from './api/label-domain.ts';
import { LAUNCH_TEMPLATE_NODE_CLASS, launchTemplateNodeClass } from './api/launch-template-node-class.ts';
import { ec2ClassHash } from './catalog/class-traits.ts';
import { predictedDevices } from './catalog/devices.ts';
import { ec2Entry } from './entry.ts';
import { ec2Permissions } from './permissions.ts';

function* classRisks({ metadata, spec }: Ec2NodeClass): Generator<Problem & { code: string }> {
  const where = `EC2NodeClass/${metadata.name}`;
  if (spec.amiSelectorTerms[0]?.alias?.endsWith('@latest') && !(MINIMUM_IMAGE_AGE in metadata.annotations)) {
    const problem = 'A rollout over every node begins as soon as AWS publishes a new image.';
    const fix = `Pin a version, or add the annotation ${MINIMUM_IMAGE_AGE}: 168h.`;
    yield { code: 'UntestedImages', where: `${where}: spec.amiSelectorTerms`, problem, fix };
  }
  if (spec.metadataOptions.httpEndpoint === 'enabled' && spec.metadataOptions.httpTokens === 'optional') {
    yield {
      code: 'MetadataWithoutTokens',
      where: `${where}: spec.metadataOptions.httpTokens`,
      problem: "It is optional, so a pod that can be made to fetch a URL can leak the node's credentials.",
      fix: 'Set it to required.',
    };
  }
}

/** Reads a valid EC2NodeClass, and gives undefined for any other object. */
function ifValid<Result>(object: KubeObject, read: (nodeClass: Ec2NodeClass) => Result): Result | undefined {
  const { data } = ec2NodeClass.safeParse(object);
  return data && read(data);
}

export function ec2Accounts({ ec2: config }: ClusterConfig): MachineAccount[] {
  if (!config) return [];
  const { region, accountId, roleArn, accounts, clusterName } = config;
  const further = Object.entries(accounts).map(([alias, account]) => ({
    ...account,
    scope: `ec2/${alias}`,
    alias,
    region,
    clusterName,
  }));
  return [{ scope: 'ec2', region, accountId, roleArn, clusterName }, ...further];
}

export const ec2: ProviderDefinition = {
  folder: 'ec2',
  title: 'EC2',
  classKinds: [
    {
      kind: EC2_NODE_CLASS,
      schema: ec2NodeClass,
      shortNames: ['ec2nc', 'ec2ncs'],
      columns: [...READY_AND_AGE, ...wide(column('Role', '.spec.role'), MESSAGE_COLUMN)],
      finalizer: 'karpenter.k8s.aws/termination',
      isKarpenters: true,
      hashOf: (object) => ifValid(object, ec2ClassHash),
      risksOf: (object) => [...(ifValid(object, classRisks) ?? [])],
    },
    {
      kind: LAUNCH_TEMPLATE_NODE_CLASS,
      schema: launchTemplateNodeClass,
      shortNames: ['ltnc', 'ltncs'],
      columns: [...READY_AND_AGE, ...wide(column('Templates', '.status.launchTemplates[*].name'), MESSAGE_COLUMN)],
    },
    {
      kind: KOPS_NODE_CLASS,
      schema: kopsNodeClass,
      columns: [column('Group', '.spec.instanceGroup'), ...READY_AND_AGE, ...wide(MESSAGE_COLUMN)],
      mayBeForbidden: true,
    },
  ],
  labelDomain: AWS_DOMAIN,
  devicesOf: predictedDevices,
  entry: ec2Entry,
  isSetUpFor: (cluster) => cluster.ec2 !== undefined,
  accountsOf: ec2Accounts,
  permissions: ec2Permissions,
};
