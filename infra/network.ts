import { CfnSecurityGroup, CfnSecurityGroupIngress } from 'aws-cdk-lib/aws-ec2';
import { Construct } from 'constructs';
import type { Network } from '../shared/deployment/schema.ts';

/** Subnets for functions to run in, and the security group that they share. Takes ids, so synth looks nothing up. */
export class FunctionNetwork extends Construct {
  readonly subnetIds: string[];
  readonly securityGroupId: string;
  private readonly opened = new Map<string, Construct>();

  constructor(scope: Construct, id: string, { vpcId, subnetIds }: Network) {
    super(scope, id);
    const groupDescription = 'Joiner functions: outbound only';
    const group = new CfnSecurityGroup(this, 'SecurityGroup', { vpcId, groupDescription });
    this.subnetIds = subnetIds;
    this.securityGroupId = group.attrGroupId;
  }

  /** Clusters that share a security group share the rule, which EC2 would refuse twice. */
  allowInto(groupId: string): Construct {
    const known = this.opened.get(groupId);
    if (known) return known;
    const rule = new CfnSecurityGroupIngress(this, `Into${groupId.startsWith('sg-') ? groupId : this.opened.size}`, {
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
