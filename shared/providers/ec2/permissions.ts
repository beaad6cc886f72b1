import { roleArn } from '../../deployment/names.ts';
import type { Permission, PermissionScope } from '../../deployment/permissions.ts';
import { stateKeysOf, stateStoreOf } from './api/kops-layout.ts';
import { TAG } from './api/tag-keys.ts';

const LAUNCHED = ['fleet', 'instance', 'volume', 'network-interface', 'spot-instances-request'];
const LAUNCHED_WITH = [
  'image',
  'snapshot',
  'subnet',
  'security-group',
  'launch-template',
  'capacity-reservation',
  'placement-group',
  'key-pair',
];

const ec2 = (...actions: string[]): string[] => actions.map((action) => `ec2:${action}`);

/** All that the functions may do to one cluster's machines in one account. */
export const ec2Permissions = (scope: PermissionScope): Permission[] => [
  ...reading(scope),
  ...launching(scope),
  ...removing(scope),
  ...profiles(scope),
  ...encrypting(scope),
  ...kopsState(scope),
];

const arns = ({ partition, region }: PermissionScope, types: readonly string[]): string[] =>
  types.map((type) => `arn:${partition}:ec2:${region}:*:${type}/*`);

function reading({ partition, account, region, imageParameters }: PermissionScope): Permission[] {
  const describe = (to: Permission['to'], ...what: string[]): Permission => ({
    to,
    actions: ec2(...what.map((each) => `Describe${each}`)),
    resources: ['*'],
    conditions: { StringEquals: { 'aws:RequestedRegion': region } },
  });
  const parameters = [
    `arn:${partition}:ssm:${region}::parameter/aws/service/*`,
    ...imageParameters.map((name) => `arn:${partition}:ssm:${region}:${account}:parameter/${name.replace(/^\//, '')}`),
  ];
  return [
    describe(['launch', 'terminate', 'interrupt', 'collect'], 'Instances', 'InstanceStatus'),
    describe(['launch', 'terminate', 'interrupt', 'collect', 'resolve'], 'AvailabilityZones'),
    describe(['launch', 'resolve', 'collect'], 'LaunchTemplates'),
    describe(['launch', 'resolve'], 'CapacityReservations', 'LaunchTemplateVersions', 'PlacementGroups', 'Subnets'),
    describe(['resolve'], 'Images', 'InstanceTypeOfferings', 'InstanceTypes', 'SecurityGroups', 'SpotPriceHistory'),
    { to: ['resolve'], actions: ['ssm:GetParameters'], resources: parameters },
    // EC2 reads a template's `resolve:ssm:` image as whoever launches it.
    { to: ['launch'], actions: ['ssm:GetParameter', 'ssm:GetParameters'], resources: parameters },
    describe(['resolve'], 'Instances', 'ReservedInstances'),
    {
      to: ['resolve'],
      actions: [
        'pricing:GetProducts',
        'savingsplans:DescribeSavingsPlans',
        'savingsplans:DescribeSavingsPlanRates',
        'ce:GetSavingsPlansUtilization',
      ],
      resources: ['*'],
    },
  ];
}

function launching(scope: PermissionScope): Permission[] {
  const { partition, account, clusterName } = scope;
  const to = ['launch'] as const;
  const creators = ['CreateFleet', 'RunInstances', 'CreateLaunchTemplate'];
  const tagged = { [`aws:RequestTag/${TAG.eksCluster}`]: clusterName };
  const made = arns(scope, [...LAUNCHED, 'launch-template']);
  return [
    { to, actions: ec2('CreateFleet', 'RunInstances'), resources: arns(scope, LAUNCHED_WITH) },
    { to, actions: ec2(...creators), resources: made, conditions: { StringEquals: tagged } },
    {
      to,
      actions: ec2('CreateTags'),
      resources: made,
      conditions: { StringEquals: { ...tagged, 'ec2:CreateAction': creators } },
    },
    {
      to,
      actions: ec2('CreateTags'),
      resources: arns(scope, ['instance']),
      conditions: {
        StringEquals: { [`aws:ResourceTag/${TAG.eksCluster}`]: clusterName },
        // It can never move an instance to another cluster.
        'ForAllValues:StringLike': { 'aws:TagKeys': [TAG.name, TAG.nodeClaim, 'joiner.sh/*'] },
      },
    },
    {
      to: ['launch', 'resolve'],
      actions: ['iam:PassRole'],
      resources: scope.nodeRoles.map((name) => roleArn(partition, account, name.replace(/^\//, ''))),
      conditions: { StringEquals: { 'iam:PassedToService': ['ec2.amazonaws.com', 'ec2.amazonaws.com.cn'] } },
    },
    {
      // With this, EC2 makes the role that an account's first spot request needs.
      to,
      actions: ['iam:CreateServiceLinkedRole'],
      resources: [roleArn(partition, account, 'aws-service-role/spot.amazonaws.com/*')],
      conditions: { StringEquals: { 'iam:AWSServiceName': 'spot.amazonaws.com' } },
    },
  ];
}

function removing(scope: PermissionScope): Permission[] {
  const ours = { StringEquals: { [`aws:ResourceTag/${TAG.eksCluster}`]: scope.clusterName } };
  return [
    {
      to: ['terminate', 'collect'],
      actions: ec2('TerminateInstances'),
      resources: arns(scope, ['instance']),
      // The cluster's node groups and control plane have no pool.
      conditions: { ...ours, Null: { [`aws:ResourceTag/${TAG.nodePool}`]: 'false' } },
    },
    {
      to: ['launch'],
      actions: ec2('StartInstances', 'TerminateInstances'),
      resources: arns(scope, ['instance']),
      // Standby instances, until they are given a claim's name.
      conditions: {
        ...ours,
        Null: { [`aws:ResourceTag/${TAG.standby}`]: 'false', [`aws:ResourceTag/${TAG.nodeClaim}`]: 'true' },
      },
    },
    {
      to: ['collect'],
      actions: ec2('DeleteLaunchTemplate'),
      resources: arns(scope, ['launch-template']),
      conditions: ours,
    },
  ];
}

function profiles({ partition, account, region, clusterName }: PermissionScope): Permission[] {
  const to = ['resolve'] as const;
  const any = `arn:${partition}:iam::${account}:instance-profile`;
  const changes = [
    'CreateInstanceProfile',
    'TagInstanceProfile',
    'AddRoleToInstanceProfile',
    'RemoveRoleFromInstanceProfile',
    'DeleteInstanceProfile',
  ];
  return [
    { to, actions: ['iam:GetInstanceProfile', 'iam:ListInstanceProfiles'], resources: [`${any}/*`] },
    { to, actions: changes.map((action) => `iam:${action}`), resources: [`${any}/joiner/${region}/${clusterName}/*`] },
  ];
}

function encrypting({ kmsKeys, region }: PermissionScope): Permission[] {
  if (kmsKeys.length === 0) return [];
  const actions = [
    'kms:CreateGrant',
    'kms:Decrypt',
    'kms:DescribeKey',
    'kms:GenerateDataKeyWithoutPlaintext',
    'kms:ReEncryptFrom',
    'kms:ReEncryptTo',
  ];
  return [
    {
      to: ['launch'],
      actions,
      resources: kmsKeys,
      conditions: { StringLike: { 'kms:ViaService': `ec2.${region}.*` } },
    },
  ];
}

function kopsState({ kopsStateStore, partition, clusterName, kmsKeys }: PermissionScope): Permission[] {
  if (!kopsStateStore) return [];
  const { bucket, prefix } = stateStoreOf(kopsStateStore, clusterName);
  const to = ['resolve', 'launch'] as const;
  const resources = Object.values(stateKeysOf('*')).map((key) => `arn:${partition}:s3:::${bucket}/${prefix}${key}`);
  const decrypt = {
    to,
    actions: ['kms:Decrypt'],
    resources: kmsKeys,
    conditions: { StringLike: { 'kms:ViaService': 's3.*' } },
  };
  return [{ to, actions: ['s3:GetObject'], resources }, ...(kmsKeys.length > 0 ? [decrypt] : [])];
}
