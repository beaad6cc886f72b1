import type { ClusterConfigInput, Home } from '../deployment/cluster-config.ts';
import type { ManifestOptions } from '../deployment/manifest.ts';
import type { Cluster, Deployment } from '../deployment/schema.ts';
import { clusterNameOf } from '../deployment/schema.ts';
import { providerOf } from '../providers/registry.ts';

/** One entry of `joiner.yaml` with its defaults and role ARNs worked out, as the functions read it. */
export function clusterConfigOf(deployment: Deployment, cluster: Cluster, home: Home): ClusterConfigInput {
  const { name, mode, settings } = cluster;
  const own = providerOf(cluster)?.entry?.configOf(cluster, deployment, home);
  const nodes = cluster.kubeconfig ?? { eks: clusterNameOf(cluster) };
  const connections = { nodes, pools: cluster.poolsKubeconfig, clusterApi: cluster.clusterApi?.kubeconfig };
  return { version: 1, name, mode, connections, settings, ...own };
}

/** For a cluster whose objects are all on one API server. */
export const manifestOptionsOf = (cluster: Cluster): ManifestOptions => ({
  surge: cluster.surge,
  ...providerOf(cluster)?.entry?.manifestOptionsOf?.(cluster),
});
