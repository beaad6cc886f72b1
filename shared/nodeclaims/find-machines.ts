import type { NodeClaim } from '../model/api/node-claim.ts';
import type { Machine } from '../model/machine.ts';
import { MACHINE } from '../model/records/claims.ts';
import type { Provider } from '../providers/provider.ts';
import type { Pass } from '../runtime/loop.ts';
import { eachAlone } from '../runtime/loop.ts';

export const machineIdOf = (provider: Provider, claim: NodeClaim): string | undefined =>
  MACHINE.read(claim)?.id ?? provider.machineIdOf(claim);

/** Calls `work` once for each provider. One that fails, or is no longer configured, stalls only its own claims. */
export const eachProvider = (
  pass: Pass,
  claims: readonly NodeClaim[],
  work: (provider: Provider, claims: readonly NodeClaim[]) => Promise<void>,
): Promise<number | undefined> =>
  eachAlone(pass, Map.groupBy(claims, (claim) => pass.providers.forClaim(claim)?.scope).values(), async (own) => {
    const provider = own[0] && pass.providers.forClaim(own[0]);
    if (!provider) throw new Error(`No provider is configured for NodeClaim ${own[0]?.metadata.name}.`);
    await work(provider, own);
  });

/** By claim name. `absent` is the provider's word; a claim whose look failed has no entry at all. */
export async function findMachines(pass: Pass, claims: readonly NodeClaim[]): Promise<Map<string, Machine | 'absent'>> {
  const found = new Map<string, Machine | 'absent'>();
  await eachProvider(pass, claims, async (provider, own) => {
    const ids = own.flatMap((claim) => machineIdOf(provider, claim) ?? []);
    const machines = new Map((ids.length > 0 ? await provider.list({ ids }) : []).map((each) => [each.id, each]));
    for (const claim of own)
      found.set(claim.metadata.name, machines.get(machineIdOf(provider, claim) ?? '') ?? 'absent');
  });
  return found;
}
