import { CfnOutput, Stack } from 'aws-cdk-lib';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import { Construct, type IConstruct } from 'constructs';
import { type Names, namesOf } from '../../shared/deployment/names.ts';
import type { Permission } from '../../shared/deployment/permissions.ts';
import { type Cluster, clusterNameOf, type Deployment, isEks } from '../../shared/deployment/schema.ts';
import { providerOf } from '../../shared/providers/registry.ts';
import type { ClusterStacks } from '../cluster-stacks.ts';
import { FunctionNetwork } from '../network.ts';
import type { Place, PoolAccount, Site } from '../sites.ts';
import { addAssumedRole } from './assumed-role.ts';
import { eksClusterArn, Installer } from './installer.ts';
import { addNodeAccess, addNodeRole } from './node-role.ts';

export interface SiteAccessProps {
  readonly deployment: Deployment;
  readonly hub: Place;
  readonly site: Site;
  readonly stacks: ClusterStacks;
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

  /** What this stack holds for a cluster. */
  partsOf(cluster: Cluster): IConstruct[] {
    return this.node.children.filter(({ node }) => node.id.split('.')[0] === cluster.name);
  }

  private addCluster(cluster: Cluster): void {
    const scope = new Construct(this.props.stacks.of(cluster) ?? this, cluster.name);
    const clusterName = clusterNameOf(cluster);
    const nodeRole = addNodeRole(scope, { roleName: this.names.nodeRole(cluster.name), eks: isEks(cluster) });
    const usual = [`KarpenterNodeRole-${clusterName}`];
    const windowsRole = cluster.windows && isEks(cluster) ? this.names.windowsRole(cluster.name) : undefined;
    const nodeRoles = [
      this.names.nodeRole(cluster.name),
      ...(windowsRole ? [windowsRole] : []),
      ...(cluster.nodeRoles ?? usual),
    ];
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
    const entries = [joiner, addNodeAccess(scope, clusterName, nodeRole, 'EC2_LINUX')];
    if (windowsRole) {
      const windows = new Construct(scope, 'Windows');
      entries.push(
        addNodeAccess(windows, clusterName, addNodeRole(windows, { roleName: windowsRole, eks: true }), 'EC2_WINDOWS'),
      );
    }
    if (!cluster.install) return;

    const own = cluster.privateEndpoint?.network;
    const network = own ? new FunctionNetwork(scope, 'Network', own) : this.props.network?.usableIn(scope);
    const { preflight } = new Installer(scope, 'Installer', { deployment: this.props.deployment, cluster, network });
    if (preflight) for (const entry of entries) entry.node.addDependency(preflight);
  }

  private addPoolAccount({ cluster, alias, nodeRoles }: PoolAccount): void {
    const scope = new Construct(this.props.stacks.of(cluster) ?? this, `${cluster.name}.${alias}`);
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
    const { imageParameters, kmsKeys, kopsStateStore } = cluster;
    const scope = {
      partition,
      account,
      region,
      clusterName: clusterNameOf(cluster),
      nodeRoles,
      imageParameters,
      kmsKeys,
      kopsStateStore,
    };
    return providerOf(cluster)?.permissions?.(scope) ?? [];
  }
}
