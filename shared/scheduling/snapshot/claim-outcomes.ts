import type { NodeClaim } from '../../model/api/node-claim.ts';
import { memo } from '../../model/memo.ts';
import type { Resources } from '../../model/resources.ts';
import type { Taint } from '../../model/taints.ts';
import { choicesOfClaim, isLaunched } from './claim-choices.ts';
import { layeredLabels, UNNAMED } from './node-like.ts';
import { type FutureNode, type PoolCatalog, taintsOn } from './offers.ts';

/** The machines that a claim may turn out to be, and what holds for every one of them. */
export interface ClaimOutcomes {
  readonly machines: readonly FutureNode[];
  /** Those that any of them has. */
  readonly taints: readonly Taint[];
  readonly allocatable: Resources;
  readonly room: Resources;
  label(key: string): string | undefined;
}

function leastOf(all: readonly Resources[]): Resources {
  const least = { ...all[0] };
  for (const each of new Set(all)) for (const name in least) least[name] = Math.min(least[name] ?? 0, each[name] ?? 0);
  return least;
}

function outcomesOf(catalog: PoolCatalog, claim: NodeClaim): ClaimOutcomes {
  const { metadata, spec } = claim;
  const machines = choicesOfClaim(catalog.market, claim).map(({ type, offering }) => {
    const label = layeredLabels([offering.labels, metadata.labels, type.labels], UNNAMED);
    return catalog.futureNode(type, offering, label, taintsOn(type, spec));
  });
  const valuesByKey = new Map<string, (string | undefined)[]>();
  return {
    machines,
    taints: [...new Set([...(spec.taints ?? []), ...machines.flatMap(({ taints }) => taints)])],
    allocatable: leastOf(machines.map(({ type }) => type.allocatable)),
    room: leastOf(machines.map(({ room }) => room)),
    label(key) {
      const values = memo(valuesByKey, key, () => [...new Set(machines.map((machine) => machine.label(key)))]);
      return values.length === 1 ? values[0] : undefined;
    },
  };
}

/** A claim allows thousands of machines, and a large scale-up makes hundreds of claims alike, so those share one answer. */
export function outcomesFinder(catalog: PoolCatalog): (claim: NodeClaim) => ClaimOutcomes {
  const known = new Map<string, ClaimOutcomes>();
  return (claim) => {
    const { nodeClassRef, requirements, taints, startupTaints } = claim.spec;
    const basis = [nodeClassRef, requirements, taints, startupTaints, claim.metadata.labels, isLaunched(claim)];
    return memo(known, JSON.stringify(basis), () => outcomesOf(catalog, claim));
  };
}
