import { findByName } from '../shared/model/api/metadata.ts';
import { didYouMean, InputError } from '../shared/model/input-error.ts';
import type { KubeObject } from '../shared/model/kinds.ts';

export function findPool(pools: readonly KubeObject[], name: string): KubeObject {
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
