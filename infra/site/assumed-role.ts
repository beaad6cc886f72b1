import { Stack } from 'aws-cdk-lib';
import { AccountPrincipal, PolicyDocument, PolicyStatement, Role } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { type Names, roleArn } from '../../shared/deployment/names.ts';
import type { Permission } from '../../shared/deployment/permissions.ts';
import { acknowledge } from '../acknowledge.ts';

/** On each function's role in the hub, with the function's name as its value. */
export const FUNCTION_TAG = 'joiner:function';

export interface AssumedRoleProps {
  readonly roleName: string;
  readonly names: Names;
  readonly hubAccount: string;
  readonly permissions: readonly Permission[];
}

/**
 * The one role through which the hub acts on a cluster or a pool account. A function can assume it only under its own
 * name, and each permission names the sessions that it is for, so one role and one access entry still give each
 * function its own least rights.
 */
export function addAssumedRole(scope: Construct, id: string, props: AssumedRoleProps): Role {
  const functionRoles = roleArn(Stack.of(scope).partition, props.hubAccount, props.names.functionRole('*'));
  const role = new Role(scope, id, {
    roleName: props.roleName,
    assumedBy: new AccountPrincipal(props.hubAccount).withConditions({
      ArnLike: { 'aws:PrincipalArn': functionRoles },
      StringEquals: { 'sts:RoleSessionName': `\${aws:PrincipalTag/${FUNCTION_TAG}}` },
    }),
    inlinePolicies: { joiner: new PolicyDocument({ statements: props.permissions.map(statementFor) }) },
  });
  acknowledge(
    role,
    'IAM5',
    "Instances have no ARN before they launch, so writes are scoped by the cluster's tag. Describe calls take no resource.",
  );
  return role;
}

function statementFor({ to, actions, resources, conditions = {} }: Permission): PolicyStatement {
  const sessions = to && { StringLike: { ...conditions.StringLike, 'aws:userid': to.map((name) => `*:${name}`) } };
  return new PolicyStatement({
    actions: [...actions],
    resources: [...resources],
    conditions: { ...conditions, ...sessions },
  });
}
