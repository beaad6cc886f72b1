import { accountOf } from '../model/account.ts';
import { PROVIDER_MODULES } from './modules.ts';
import type { Provider, ProviderPorts, Providers } from './provider.ts';
import { PROVIDERS, providerOfClass } from './registry.ts';

/** Make these anew for each pass: they remember what they have just seen. */
export async function createProviders(ports: ProviderPorts): Promise<Providers> {
  const modules = await PROVIDER_MODULES;
  const made = new Map(PROVIDERS.map((definition, index) => [definition, modules[index]?.connect(ports) ?? []]));
  function find(kind: string | undefined, alias: string | undefined): Provider | undefined {
    const definition = providerOfClass(kind);
    const own = (definition && made.get(definition)) ?? [];
    if (!definition?.accountsOf) return own[0];
    const account = definition.accountsOf(ports.cluster).find((each) => each.alias === alias);
    return own.find(({ scope }) => scope === account?.scope);
  }
  return {
    all: [...made.values()].flat(),
    forClass: (nodeClass) => find(nodeClass.kind, accountOf(nodeClass)),
    forClaim: ({ spec, metadata }) =>
      find(spec.nodeClassRef.kind, accountOf({ metadata: { labels: metadata.labels } })),
  };
}
