/** Where kOps keeps one cluster's files. */
export interface StateStore {
  readonly bucket: string;
  /** Ends with the cluster's name and a slash. */
  readonly prefix: string;
}

export function stateStoreOf(url: string, clusterName: string): StateStore {
  const [bucket = '', ...path] = url.replace('s3://', '').split('/').filter(Boolean);
  return { bucket, prefix: `${[...path, clusterName].join('/')}/` };
}

/** All that Joiner reads there. The cluster's keys and secrets lie beside them, and are never granted. */
export const stateKeysOf = (group: string): Record<'cluster' | 'group' | 'config' | 'script', string> => ({
  cluster: 'cluster-completed.spec',
  group: `instancegroup/${group}`,
  config: `igconfig/node/${group}/nodeupconfig.yaml`,
  script: `igconfig/node/${group}/nodeupscript.sh`,
});
