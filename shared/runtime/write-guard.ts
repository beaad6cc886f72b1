import type { Kube } from '../kube/kube.ts';
import type { Provider, Providers } from '../providers/provider.ts';

/** Throws when a write may not go ahead. */
export type WriteCheck = () => void;

const guard =
  <Args extends unknown[], Result>(check: WriteCheck, write: (...args: Args) => Promise<Result>) =>
  async (...args: Args): Promise<Result> => {
    check();
    return write(...args);
  };

export const guardKube = (kube: Kube, check: WriteCheck): Kube => ({
  get: kube.get,
  list: kube.list,
  create: guard(check, kube.create),
  patch: guard(check, kube.patch),
  apply: guard(check, kube.apply),
  delete: guard(check, kube.delete),
  evict: guard(check, kube.evict),
});

const guardProvider = (provider: Provider, check: WriteCheck): Provider => ({
  ...provider,
  launch: guard(check, provider.launch),
  tag: guard(check, provider.tag),
  terminate: guard(check, provider.terminate),
  release: guard(check, provider.release),
  sweep: guard(check, provider.sweep),
  standby: provider.standby && { ...provider.standby, start: guard(check, provider.standby.start) },
});

export function guardProviders(providers: Providers, check: WriteCheck): Providers {
  const all = providers.all.map((provider) => guardProvider(provider, check));
  const guarded = (provider?: Provider) => provider && all.find(({ scope }) => scope === provider.scope);
  return {
    all,
    forClass: (nodeClass) => guarded(providers.forClass(nodeClass)),
    forClaim: (claim) => guarded(providers.forClaim(claim)),
  };
}
