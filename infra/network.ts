import { Stack } from 'aws-cdk-lib';
import { CfnSecurityGroup, CfnSecurityGroupIngress } from 'aws-cdk-lib/aws-ec2';
import { Construct } from 'constructs';
import type { Network } from '../shared/deployment/schema.ts';

/** Subnets for functions to run in, and the security group that they share. Takes ids, so synth looks nothing up. */
export class FunctionNetwork extends Construct {
  readonly subnetIds: string[];
  readonly securityGroupId: string;
  private readonly network: Network;
  private readonly opened = new Map<string, Construct>();

  constructor(scope: Construct, id: string, { vpcId, subnetIds }: Network) {
    super(scope, id);
    const groupDescription = 'Joiner functions: outbound only';
    const group = new CfnSecurityGroup(this, 'SecurityGroup', { vpcId, groupDescription });
    this.network = { vpcId, subnetIds };
    this.subnetIds = subnetIds;
    this.securityGroupId = group.attrGroupId;
  }

  /** A cluster's own stack comes before the hub's, so it has the same subnets with a security group of its own. */
  usableIn(scope: Construct): FunctionNetwork {
    return Stack.of(scope) === Stack.of(this) ? this : new FunctionNetwork(scope, 'Network', this.network);
  }

  /** Clusters that share a security group share the rule, which EC2 would refuse twice. */
  allowInto(groupId: string, scope: Construct = this): Construct {
    const known = this.opened.get(groupId);
    if (known) return known;
    const rule = new CfnSecurityGroupIngress(scope, `Into${groupId.startsWith('sg-') ? groupId : this.opened.size}`, {
      groupId,
      sourceSecurityGroupId: this.securityGroupId,
      ipProtocol: 'tcp',
      fromPort: 443,
      toPort: 443,
      description: 'Joiner to the API server',
    });
    this.opened.set(groupId, rule);
    return rule;
  }
}
