import { Stack, Stage, Token } from 'aws-cdk-lib';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import { RegionInfo } from 'aws-cdk-lib/region-info';
import type { Construct, IConstruct } from 'constructs';
import { clusterConfigOf } from '../../shared/config/cluster-configs.ts';
import { namesOf } from '../../shared/deployment/names.ts';
import type { Cluster, Deployment } from '../../shared/deployment/schema.ts';
import type { BundledFunction } from '../bundled-function.ts';
import { type ClusterStacks, installsFromHub } from '../cluster-stacks.ts';
import type { FunctionNetwork } from '../network.ts';
import { Installer } from '../site/installer.ts';
import type { SiteAccess } from '../site/site-access.ts';
import type { Place } from '../sites.ts';
import { ClusterList } from './cluster-list.ts';
import type { State } from './state.ts';

export interface Registration {
  readonly deployment: Deployment;
  readonly hub: Place;
  readonly stacks: ClusterStacks;
  readonly state: State;
  readonly functions: readonly BundledFunction[];
  readonly network?: FunctionNetwork;
  /** Absent when no nodes run in the hub's account and region. */
  readonly access?: SiteAccess;
}

/** The group that the hub must open. One that comes with a network is opened to a spoke's installer alone. */
const groupOf = ({ privateEndpoint }: Cluster): string | undefined =>
  privateEndpoint?.network ? undefined : privateEndpoint?.securityGroupId;

/** Adds what the hub's account needs for a cluster besides its roles, and gives all that the hub's own stack has for it. */
function addParts(
  scope: Construct,
  cluster: Cluster,
  { deployment, stacks, network, access }: Registration,
): IConstruct[] {
  const parts = access?.partsOf(cluster) ?? [];
  if (installsFromHub(cluster)) {
    const own = stacks.of(cluster);
    const props = { deployment, cluster, network: network?.usableIn(own ?? scope) };
    const installer = new Installer(own ?? scope, `install-${cluster.name}`, props);
    if (!own) parts.push(installer);
  }
  const groupId = groupOf(cluster);
  if (network && groupId && !stacks.hasOwn(cluster)) parts.push(network.allowInto(groupId));
  return parts;
}

/** These rules need the hub's security group, so they cannot be in the clusters' own stacks, which come before it. */
function openEndpoints(scope: Construct, { deployment, hub, stacks, network }: Registration): void {
  const groupsOf = (hasOwn: boolean) =>
    deployment.clusters.flatMap((cluster) => (stacks.hasOwn(cluster) === hasOwn && groupOf(cluster)) || []);
  const opened = new Set(groupsOf(false));
  const groups = groupsOf(true).filter((groupId) => !opened.has(groupId));
  if (!network || groups.length === 0) return;
  const description = "Joiner: the hub's way to private endpoints";
  const stack = new Stack(Stage.of(scope), `${deployment.name}-endpoints`, { env: hub, description });
  for (const groupId of groups) network.allowInto(groupId, stack);
  stack.addStackDependency(Stack.of(scope));
}

/** Tells the functions of every cluster: by a parameter if it must wait for this stack, and otherwise in the list. */
export function registerClusters(scope: Construct, registration: Registration): void {
  const { deployment, hub, state, functions } = registration;
  const names = namesOf(deployment.name);
  const stack = Stack.of(scope);
  const known = Token.isUnresolved(hub.region) ? undefined : RegionInfo.get(hub.region).partition;
  const home = { ...hub, partition: known ?? stack.partition };

  const configs = deployment.clusters.flatMap((cluster) => {
    const config = clusterConfigOf(deployment, cluster, home);
    const parts = addParts(scope, cluster, registration);
    if (parts.length === 0 && !Token.isUnresolved(JSON.stringify(config))) return config;
    // The functions start on a cluster as soon as its parameter exists, so that comes last and goes first.
    new StringParameter(scope, `cluster-${cluster.name}`, {
      parameterName: `${names.clustersPath}/${cluster.name}`,
      stringValue: stack.toJsonString(config),
    }).node.addDependency(...parts);
    return [];
  });
  openEndpoints(scope, registration);
  if (configs.length === 0) return;
  new ClusterList(scope, 'List', {
    parameterName: names.listParameter,
    configs,
    bucket: state.bucket,
    readers: functions,
  });
}
