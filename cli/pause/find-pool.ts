import type { Kube } from '../../shared/kube/kube.ts';
import { findByName } from '../../shared/model/api/metadata.ts';
import { didYouMean, InputError } from '../../shared/model/input-error.ts';
import { KIND, type KubeObject } from '../../shared/model/kinds.ts';

export async function findPool(kube: Kube, name: string): Promise<KubeObject> {
  const pools = await kube.list(KIND.nodePool);
  const found = findByName(pools, name);
  if (found) return found;
  const hint = didYouMean(
    name,
    pools.flatMap(({ metadata }) => metadata.name ?? []),
  );
  throw new InputError({
    where: `NodePool/${name}`,
    problem: `It does not exist.${hint}`,
    fix: 'Check --pool and --context.',
  });
}
