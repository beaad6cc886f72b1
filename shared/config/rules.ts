import type { Cluster, Deployment } from '../deployment/schema.ts';
import { isEks } from '../deployment/schema.ts';
import type { Problem } from '../model/input-error.ts';
import { PROVIDERS, providerOf } from '../providers/registry.ts';

/** Mistakes that involve more than one key. Each `where` is a path from the top of the file. */
export function* conflictsIn(deployment: Deployment): Generator<Problem> {
  for (const [index, cluster] of deployment.clusters.entries()) {
    for (const problem of conflictsOf(cluster, deployment.clusters.slice(0, index), deployment)) {
      yield { ...problem, where: `clusters[${index}].${problem.where}` };
    }
  }
}

const isSet = (value: unknown): boolean => value !== undefined && Object.keys(Object(value)).length > 0;

function* conflictsOf(cluster: Cluster, earlier: readonly Cluster[], deployment: Deployment): Generator<Problem> {
  // IAM does not tell role names apart by case.
  if (earlier.some(({ name }) => name.toLowerCase() === cluster.name.toLowerCase())) {
    const fix = 'Give each cluster its own name, and put the name that they share in clusterName.';
    yield { where: 'name', problem: `"${cluster.name}" is used twice.`, fix };
  }
  const provider = providerOf(cluster);
  const alike = earlier.filter((other) => providerOf(other) === provider);
  yield* provider?.entry?.conflictsIn(cluster, alike, deployment) ?? [];
  if (isEks(cluster) && typeof cluster.install === 'object') {
    yield {
      where: 'install',
      problem: 'On EKS the installer has an access entry of its own.',
      fix: 'Write true or false.',
    };
  }
  for (const { title, entry } of PROVIDERS.filter((other) => other !== provider)) {
    const problem = `This is for ${title}, and this cluster scales through ${provider?.title}.`;
    for (const where of entry?.ownKeys ?? []) if (isSet(cluster[where])) yield { where, problem, fix: 'Remove it.' };
  }
}
