import { CfnOutput, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import { Construct, type IConstruct } from 'constructs';
import { type Names, namesOf } from '../../shared/deployment/names.ts';
import type { Permission } from '../../shared/deployment/permissions.ts';
import { type Cluster, clusterNameOf, type Deployment, isEks } from '../../shared/deployment/schema.ts';
import { providerOf } from '../../shared/providers/registry.ts';
import { FunctionNetwork } from '../network.ts';
import type { Place, PoolAccount, Site } from '../sites.ts';
import { addAssumedRole } from './assumed-role.ts';
import { eksClusterArn, Installer } from './installer.ts';
import { addNodeRole } from './node-role.ts';

export interface SiteAccessProps {
  readonly deployment: Deployment;
  readonly hub: Place;
  readonly site: Site;
  /** The hub's network, when this site is the hub's own. */
  readonly network?: FunctionNetwork;
}

/** The roles and access entries for every cluster and pool account in one account and region. */
export class SiteAccess extends Construct {
  private readonly props: SiteAccessProps;
  private readonly names: Names;

  constructor(scope: Construct, id: string, props: SiteAccessProps) {
    super(scope, id);
    this.props = props;
    this.names = namesOf(props.deployment.name);
    for (const cluster of props.site.clusters) this.addCluster(cluster);
    for (const poolAccount of props.site.poolAccounts) this.addPoolAccount(poolAccount);
  }

  partsOf(cluster: Cluster): IConstruct[] {
    return this.node.children.filter(({ node }) => node.id.split('.')[0] === cluster.name);
  }

  private addCluster(cluster: Cluster): void {
    const scope = new Construct(this, cluster.name);
    const clusterName = clusterNameOf(cluster);
    const nodeRole = addNodeRole(scope, { roleName: this.names.nodeRole(cluster.name), eks: isEks(cluster) });
    const usual = [`KarpenterNodeRole-${clusterName}`];
    const nodeRoles = [this.names.nodeRole(cluster.name), ...(cluster.nodeRoles ?? usual)];
    const describe: Permission[] = isEks(cluster)
      ? [
          { actions: ['eks:DescribeCluster'], resources: [eksClusterArn(this, cluster)] },
          {
            to: ['resolve'],
            actions: ['arc-zonal-shift:GetManagedResource'],
            resources: ['*'],
            conditions: { StringEquals: { 'arc-zonal-shift:ResourceIdentifier': eksClusterArn(this, cluster) } },
          },
        ]
      : [];
    const machines = this.machinePermissions(cluster, nodeRoles);
    const role = this.addRole(scope, this.names.clusterRole(cluster.name), [...describe, ...machines]);
    new CfnOutput(scope, 'NodeRoleName', {
      value: nodeRole.roleName,
      description: `spec.role for ${cluster.name}'s node classes`,
    });
    if (!isEks(cluster)) return;

    const joiner = new CfnAccessEntry(scope, 'Access', {
      clusterName,
      principalArn: role.roleArn,
      kubernetesGroups: ['joiner'],
    });
    const nodes = new CfnAccessEntry(scope, 'NodeAccess', {
      clusterName,
      principalArn: nodeRole.roleArn,
      type: 'EC2_LINUX',
    });
    // Without it, every running kubelet would be locked out.
    nodes.applyRemovalPolicy(RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE);
    if (!cluster.install) return;

    const own = cluster.privateEndpoint?.network;
    const network = own ? new FunctionNetwork(scope, 'Network', own) : this.props.network;
    const { preflight } = new Installer(scope, 'Installer', { deployment: this.props.deployment, cluster, network });
    if (preflight) for (const entry of [joiner, nodes]) entry.node.addDependency(preflight);
  }

  private addPoolAccount({ cluster, alias, nodeRoles }: PoolAccount): void {
    const scope = new Construct(this, `${cluster.name}.${alias}`);
    const roleName = this.names.nodeRole(cluster.name, alias);
    const nodeRole = addNodeRole(scope, { roleName, eks: false });
    const permissions = this.machinePermissions(cluster, [roleName, ...nodeRoles]);
    this.addRole(scope, this.names.poolsRole(cluster.name, alias), permissions);
    new CfnOutput(scope, 'NodeRoleName', {
      value: nodeRole.roleName,
      description: `spec.role for ${cluster.name}'s classes in ${alias}`,
    });
  }

  private addRole(scope: Construct, roleName: string, permissions: readonly Permission[]) {
    return addAssumedRole(scope, 'Role', {
      roleName,
      names: this.names,
      hubAccount: this.props.hub.account,
      permissions,
    });
  }

  private machinePermissions(cluster: Cluster, nodeRoles: readonly string[]): Permission[] {
    const { partition, account, region } = Stack.of(this);
    const { imageParameters, kmsKeys } = cluster;
    const scope = {
      partition,
      account,
      region,
      clusterName: clusterNameOf(cluster),
      nodeRoles,
      imageParameters,
      kmsKeys,
    };
    return providerOf(cluster)?.permissions?.(scope) ?? [];
  }
}
