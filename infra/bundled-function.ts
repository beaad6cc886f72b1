import { Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { Effect, PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { acknowledge } from './acknowledge.ts';
import { type BundleName, bundleFolder } from './bundles/location.ts';
import type { FunctionNetwork } from './network.ts';

export interface BundledFunctionProps {
  readonly bundle: BundleName;
  readonly timeoutSeconds: number;
  readonly memoryMb: number;
  readonly logRetentionDays: number;
  readonly network?: FunctionNetwork;
  readonly functionName?: string;
  readonly roleName?: string;
  readonly environment?: Record<string, string>;
  readonly recursiveLoop?: lambda.RecursiveLoop;
}

const INTERFACE_ACTIONS = [
  'ec2:CreateNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:DeleteNetworkInterface',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

/** A prebuilt function with a role and a log group of its own, and no rights but to write its logs. */
export class BundledFunction extends Construct {
  readonly role: Role;
  readonly function: lambda.Function;

  constructor(scope: Construct, id: string, props: BundledFunctionProps) {
    super(scope, id);
    const retention = props.logRetentionDays as RetentionDays;
    const logGroup = new LogGroup(this, 'Logs', { retention, removalPolicy: RemovalPolicy.DESTROY });
    this.role = new Role(this, 'Role', {
      roleName: props.roleName,
      assumedBy: new ServicePrincipal('lambda.amazonaws.com'),
    });
    logGroup.grantWrite(this.role);

    this.function = new lambda.Function(this, 'Function', {
      functionName: props.functionName,
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture: lambda.Architecture.ARM_64,
      code: lambda.Code.fromAsset(bundleFolder(props.bundle)),
      handler: 'index.handler',
      timeout: Duration.seconds(props.timeoutSeconds),
      memorySize: props.memoryMb,
      environment: props.environment,
      recursiveLoop: props.recursiveLoop,
      role: this.role,
      logGroup,
    });
    acknowledge(this.function, 'L1', 'It runs on the Node version that the tests run on.');
    if (props.network) this.runIn(props.network);
  }

  allow(actions: string[], resources: string[]): void {
    this.role.addToPolicy(new PolicyStatement({ actions, resources }));
  }

  /** Secrets Manager adds six random characters to a secret's name to make its ARN. */
  allowSecret(secretId: string): void {
    const { partition, region, account } = Stack.of(this);
    const byName = `arn:${partition}:secretsmanager:${region}:${account}:secret:${secretId}-??????`;
    this.allow(['secretsmanager:GetSecretValue'], [secretId.startsWith('arn:') ? secretId : byName]);
  }

  private runIn({ subnetIds, securityGroupId }: FunctionNetwork): void {
    (this.function.node.defaultChild as lambda.CfnFunction).vpcConfig = {
      subnetIds,
      securityGroupIds: [securityGroupId],
    };
    // The Lambda service needs these to join the VPC. Only the function's own code carries the key that denies them.
    this.allow(INTERFACE_ACTIONS, ['*']);
    this.role.addToPolicy(
      new PolicyStatement({
        effect: Effect.DENY,
        actions: INTERFACE_ACTIONS,
        resources: ['*'],
        conditions: { Null: { 'lambda:SourceFunctionArn': 'false' } },
      }),
    );
    acknowledge(this.role, 'IAM5', 'Lambda requires its network interface actions on every resource to join a VPC.');
  }
}
