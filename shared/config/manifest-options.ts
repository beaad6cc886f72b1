import type { ManifestOptions } from '../manifests/manifest.ts';
import type { Cluster } from './schema.ts';

/** For a cluster whose objects are all on one API server. */
export function manifestOptionsOf({ surge, clusterApi }: Cluster): ManifestOptions {
  if (!clusterApi) return { surge };
  return { surge, holds: ['nodes', 'pools', 'clusterApi'], clusterApiNamespace: clusterApi.namespace };
}
