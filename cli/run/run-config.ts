import { dirname, resolve } from 'node:path';
import { clusterConfigOf } from '../../shared/config/cluster-configs.ts';
import { readDeployment } from '../../shared/config/file.ts';
import { type ClusterConfig, clusterConfig } from '../../shared/deployment/cluster-config.ts';
import type { Cluster } from '../../shared/deployment/schema.ts';
import { InputError } from '../../shared/model/input-error.ts';
import { providerOf } from '../../shared/providers/registry.ts';
import type { Host } from '../host.ts';

export interface RunConfig {
  readonly deployment: string;
  readonly relayOn: boolean;
  readonly region: string;
  readonly clusters: readonly { readonly cluster: ClusterConfig; readonly interruptionQueue?: string }[];
  readonly warnings: readonly string[];
}

const partitionOf = (region: string): string =>
  region.startsWith('cn-') ? 'aws-cn' : region.startsWith('us-gov-') ? 'aws-us-gov' : 'aws';

const hasMachinesInAws = (cluster: Cluster): boolean => providerOf(cluster)?.accountsOf !== undefined;

const needsAws = (cluster: Cluster): boolean =>
  hasMachinesInAws(cluster) ||
  [cluster.kubeconfig, cluster.poolsKubeconfig, cluster.clusterApi?.kubeconfig].some(
    (each) => each && ('secretId' in each || 'eks' in each),
  );

/** Keys that only shape the CDK stacks, where they have been set. */
function stackOnly(at: string, keys: Readonly<Record<string, unknown>>): string[] {
  const set = Object.keys(keys).filter((key) => keys[key]);
  return set.map((key) => `${at}${key} is for "cdk deploy", and does nothing under "joiner run".`);
}

function warningsOf(cluster: Cluster, index: number): string[] {
  const { name, interruptionQueue, nodeRoles, privateEndpoint, kmsKeys, imageParameters, install } = cluster;
  const at = `clusters[${index}].`;
  const missesNotices = hasMachinesInAws(cluster) && !interruptionQueue && cluster.mode !== 'observe';
  return [
    ...stackOnly(at, { nodeRoles, privateEndpoint, kmsKeys: kmsKeys[0], imageParameters: imageParameters[0] }),
    ...stackOnly(at, { kopsStateStore: cluster.kopsStateStore, install: typeof install === 'object' }),
    ...(missesNotices
      ? [`${at}interruptionQueue is not set, so ${name}'s spot nodes will go without being drained.`]
      : []),
  ];
}

/** `joiner.yaml` as a process reads it. Kubeconfig paths are relative to the file. */
export function readRunConfig(path: string, env: Host['env']): RunConfig {
  const deployment = readDeployment(path);
  const { alarmTopic, network, relayMemoryMb, clusters } = deployment;
  const region =
    deployment.region ?? env.AWS_REGION ?? env.AWS_DEFAULT_REGION ?? clusters.find((each) => each.region)?.region;
  if (!region && clusters.some(needsAws)) {
    const problem = 'A cluster here uses AWS, and no region is given.';
    const fix = 'Add a region such as "region: us-east-1", or set AWS_REGION.';
    throw new InputError({ where: `${path}: region`, problem, fix });
  }

  const home = { region: region ?? '', partition: partitionOf(region ?? '') };
  function configOf(written: Cluster): ClusterConfig {
    const config = clusterConfig.parse(clusterConfigOf(deployment, written, home));
    for (const connection of Object.values(config.connections)) {
      if (connection && 'file' in connection) connection.file = resolve(dirname(path), connection.file);
    }
    return config;
  }
  const warnings = [...stackOnly('', { alarmTopic, network, relayMemoryMb }), ...clusters.flatMap(warningsOf)];
  return {
    deployment: deployment.name,
    relayOn: deployment.relay,
    region: home.region,
    clusters: clusters.map((each) => ({ cluster: configOf(each), interruptionQueue: each.interruptionQueue })),
    warnings: warnings.map((warning) => `${path}: ${warning}`),
  };
}
