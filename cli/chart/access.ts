import { clusterManifests } from '../../shared/config/manifests/cluster-manifests.ts';
import type { Connection } from '../../shared/deployment/cluster-config.ts';
import type { Manifest, ServerContents, Subject } from '../../shared/deployment/manifest.ts';
import type { Cluster, Deployment } from '../../shared/deployment/schema.ts';

const isHere = (connection?: Connection): boolean => connection !== undefined && 'inCluster' in connection;

/** What of a cluster is on the API server that the chart is installed to. Each connection defaults to the one before. */
function heldHere({ kubeconfig, poolsKubeconfig = kubeconfig, clusterApi }: Cluster): ServerContents[] {
  const connections = {
    nodes: kubeconfig,
    pools: poolsKubeconfig,
    clusterApi: clusterApi && (clusterApi.kubeconfig ?? poolsKubeconfig),
  };
  return (['nodes', 'pools', 'clusterApi'] as const).filter((part) => isHere(connections[part]));
}

/** The kubeconfig Secrets that are read from this API server. */
function secretsHere({ kubeconfig, poolsKubeconfig, clusterApi }: Cluster): { namespace: string; name: string }[] {
  if (!isHere(clusterApi?.kubeconfig ?? poolsKubeconfig)) return [];
  return [kubeconfig, poolsKubeconfig].flatMap((each) =>
    each && 'clusterApiSecret' in each ? each.clusterApiSecret : [],
  );
}

/** The CRDs and rights that all of a deployment's clusters need on this API server, and no more. */
export function manifestsHere({ clusters }: Deployment, subject: Subject): Manifest[] {
  const secrets = clusters.flatMap(secretsHere);
  const surge = clusters.some((cluster) => cluster.surge && isHere(cluster.kubeconfig));
  const manifests = clusters.flatMap((cluster) => {
    const holds = heldHere(cluster);
    const clusterApiNamespace = cluster.clusterApi?.namespace;
    // Clusters that share a namespace share its Role.
    const clusterApiSecrets = secrets.flatMap(({ namespace, name }) => (namespace === clusterApiNamespace ? name : []));
    return holds.length === 0
      ? []
      : clusterManifests({ holds, subjects: [subject], surge, clusterApiNamespace, clusterApiSecrets });
  });
  return [
    ...new Map(
      manifests.map((each) => [[each.kind, each.metadata.namespace, each.metadata.name].join('/'), each]),
    ).values(),
  ];
}

/** Kubeconfig Secrets of a cluster that `manifestsHere` gives no right to read. */
export const ungranted = (cluster: Cluster): { namespace: string; name: string }[] =>
  secretsHere(cluster).filter(({ namespace }) => namespace !== cluster.clusterApi?.namespace);
