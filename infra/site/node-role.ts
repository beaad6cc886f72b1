import { RemovalPolicy } from 'aws-cdk-lib';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import { ManagedPolicy, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { acknowledge } from '../acknowledge.ts';

const EVERY_NODE = ['AmazonEC2ContainerRegistryPullOnly', 'AmazonSSMManagedInstanceCore'];
const EKS_NODE = ['AmazonEKSWorkerNodePolicy', 'AmazonEKS_CNI_Policy'];

/** Running nodes need it, so it outlives the stack. It has only managed policies, which outlive the stack with it. */
export function addNodeRole(scope: Construct, { roleName, eks }: { roleName: string; eks: boolean }): Role {
  const assumedBy = new ServicePrincipal('ec2.amazonaws.com');
  const managedPolicies = [...EVERY_NODE, ...(eks ? EKS_NODE : [])].map(ManagedPolicy.fromAwsManagedPolicyName);
  const role = new Role(scope, 'NodeRole', { roleName, assumedBy, managedPolicies });
  role.applyRemovalPolicy(RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE);
  acknowledge(role, 'IAM4', 'These are the policies that AWS keeps up to date for Kubernetes nodes.');
  return role;
}

/** A role has one entry, whose type is fixed. Without it every running kubelet would be locked out, so it is kept too. */
export function addNodeAccess(
  scope: Construct,
  clusterName: string,
  role: Role,
  type: 'EC2_LINUX' | 'EC2_WINDOWS',
): CfnAccessEntry {
  const entry = new CfnAccessEntry(scope, 'NodeAccess', { clusterName, principalArn: role.roleArn, type });
  entry.applyRemovalPolicy(RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE);
  return entry;
}
