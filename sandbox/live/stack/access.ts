import { z } from 'zod';
import type { Aws } from '../../aws/aws.ts';
import { readPolicy } from '../../aws/policy.ts';
import { fromTagList } from '../../aws/tags.ts';
import type { Resources } from './template.ts';

export const policyDocument = z.unknown().transform(readPolicy);

const role = z.object({
  AssumeRolePolicyDocument: policyDocument,
  Policies: z.array(z.object({ PolicyDocument: policyDocument })).default([]),
  Tags: z.array(z.object({ Key: z.string(), Value: z.string() })).optional(),
});
const attachedPolicy = z.object({ PolicyDocument: policyDocument, Roles: z.array(z.string()) });
const accessEntry = z.object({
  ClusterName: z.string(),
  PrincipalArn: z.string(),
  KubernetesGroups: z.array(z.string()).default([]),
  AccessPolicies: z.array(z.object({ PolicyArn: z.string() })).default([]),
});

/** Each role may do what the template grants it and nothing more. AWS's own managed policies count for nothing. */
export function createRoles(aws: Aws, resources: Resources): void {
  const attached = ['AWS::IAM::Policy', 'AWS::IAM::ManagedPolicy'].flatMap((type) => resources(type, attachedPolicy));
  for (const { name, stack, properties } of resources('AWS::IAM::Role', role)) {
    const own = attached.filter((policy) => policy.stack === stack && policy.properties.Roles.includes(name));
    const policies = [...properties.Policies, ...own.map((policy) => policy.properties)];
    aws.at(stack.accountId).iam.putRole({
      name,
      trust: properties.AssumeRolePolicyDocument,
      permissions: policies.flatMap((policy) => policy.PolicyDocument),
      tags: fromTagList(properties.Tags),
    });
  }
}

export function createAccessEntries(aws: Aws, resources: Resources): void {
  for (const { stack, properties } of resources('AWS::EKS::AccessEntry', accessEntry)) {
    const { ClusterName, PrincipalArn, KubernetesGroups, AccessPolicies } = properties;
    const isAdmin = AccessPolicies.some(({ PolicyArn }) => PolicyArn.endsWith('/AmazonEKSClusterAdminPolicy'));
    const groups = isAdmin ? [...KubernetesGroups, 'system:masters'] : KubernetesGroups;
    aws.at(stack.accountId, stack.region).eks.accessEntries.set(`${ClusterName}/${PrincipalArn}`, groups);
  }
}
