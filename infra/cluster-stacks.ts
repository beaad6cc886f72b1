import { Annotations, Stack, Stage } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { type Cluster, type Deployment, isEks } from '../shared/deployment/schema.ts';
import { digest } from '../shared/model/digest.ts';
import { memo } from '../shared/model/memo.ts';
import { sumBy } from '../shared/model/ranking.ts';
import { type Place, placeOf, requireHubPlace, type Site, samePlace } from './sites.ts';

/**
 * What one stack has room for, of CloudFormation's 500 resources and 1 MB. These and the counts below decide where a
 * deployed cluster's resources are, so a change to them would move those of a running deployment.
 */
const ROOM = { hub: 418, spoke: 493, clusters: 80 };

/** A kubeconfig is in the hub's account, wherever the cluster's nodes are. */
export const installsFromHub = (cluster: Cluster): boolean => !isEks(cluster) && cluster.install !== false;

function resourcesOf(cluster: Cluster): number {
  if (!isEks(cluster)) return 2;
  const installer = cluster.install ? 7 : 0;
  const { network, securityGroupId } = cluster.privateEndpoint ?? {};
  const ownNetwork = network ? 1 + Number(securityGroupId !== undefined) : 0;
  return 4 + (cluster.windows ? 2 : 0) + installer + ownNetwork;
}

function fitInOneStack({ clusters = [], poolAccounts = [] }: Partial<Site>, fromHub?: readonly Cluster[]): boolean {
  const count = new Set([...clusters, ...poolAccounts.map(({ cluster }) => cluster), ...(fromHub ?? [])]).size;
  const resources = sumBy(clusters, resourcesOf) + 2 * poolAccounts.length;
  if (count > ROOM.clusters) return false;
  if (!fromHub) return resources <= ROOM.spoke;
  const groups = new Set(clusters.flatMap(({ privateEndpoint }) => privateEndpoint?.securityGroupId ?? []));
  // Each cluster of the hub's stack also has a parameter there.
  return resources + 5 * fromHub.length + groups.size + count <= ROOM.hub;
}

/** A stack's name takes no underscore, and "a_b" must not meet "a-b". */
const stackSafe = (name: string): string =>
  name.includes('_') ? `${name.replaceAll('_', '-')}-${digest(name).slice(0, 8)}` : name;

export interface ClusterStacksProps {
  readonly deployment: Deployment;
  readonly hub: Place;
  /** Absent for a hub in whose account and region no nodes run. */
  readonly site?: Site;
}

/** Says which clusters of one account and region have a stack of their own there, and makes those stacks. */
export class ClusterStacks {
  private readonly owner: Construct;
  private readonly props: ClusterStacksProps;
  private readonly byDefault: boolean;
  private readonly made = new Map<Cluster, Stack>();

  /** `owner` is the hub or the spoke, whose stack holds every other cluster. */
  constructor(owner: Construct, props: ClusterStacksProps) {
    const { deployment, hub, site } = props;
    const fromHub = samePlace(site ?? hub, hub) ? deployment.clusters.filter(installsFromHub) : undefined;
    this.owner = owner;
    this.props = props;
    this.byDefault = deployment.ownStack ?? !fitInOneStack(site ?? {}, fromHub);
    if (this.byDefault && deployment.ownStack === undefined) {
      Annotations.of(owner).addInfoV2(
        'joiner:ownStack',
        'The clusters here do not fit in one stack, so each gets its own. Write ownStack: true beside clusters to keep it so, and ownStack: false on any cluster that this stack already holds.',
      );
    }
  }

  hasOwn(cluster: Cluster): boolean {
    return cluster.ownStack ?? this.byDefault;
  }

  /** Undefined for a cluster that shares the owner's stack. */
  of(cluster: Cluster): Stack | undefined {
    return this.hasOwn(cluster) ? memo(this.made, cluster, () => this.add(cluster)) : undefined;
  }

  private add(cluster: Cluster): Stack {
    const { deployment, site } = this.props;
    const hub = requireHubPlace(this.props.hub, this.owner.node.path);
    const { account, region } = site ?? hub;
    const where = samePlace(placeOf(cluster, hub), { account, region }) ? [] : [account, region];
    const id = [deployment.name, 'cluster', stackSafe(cluster.name), ...where].join('-');
    const description = `Joiner: access to ${cluster.name}`;
    const stack = new Stack(Stage.of(this.owner), id, { env: { account, region }, description });
    // This order makes a cluster that would change stacks fail on its roles' names, before its old stack deletes them.
    Stack.of(this.owner).addStackDependency(stack);
    return stack;
  }
}
