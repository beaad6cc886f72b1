import { namesOf } from '../shared/deployment/names.ts';
import type { Deployment } from '../shared/deployment/schema.ts';

/** The kubeconfigs that the functions read: each by its name, but all those under the deployment's prefix as one. */
export function secretsOf({ name, clusters }: Deployment): string[] {
  const prefix = namesOf(name).kubeconfigPrefix;
  const ids = clusters
    .flatMap((cluster) => [cluster.kubeconfig, cluster.poolsKubeconfig, cluster.clusterApi?.kubeconfig])
    .flatMap((connection) => (connection && 'secretId' in connection ? connection.secretId : []));
  return [...new Set(ids.map((id) => (id.startsWith(prefix) ? `${prefix}*` : id)))];
}
