import type { ClusterConfig } from '../deployment/cluster-config.ts';
import { createExchange } from '../kube/exchange.ts';
import type { KubeTransport } from '../kube/kube.ts';
import { listPages, type PageOptions } from '../kube/pages.ts';
import type { Kind, KubeObject } from '../model/kinds.ts';
import type { EpochMs } from '../model/time.ts';
import type { Clock } from '../platform/clock.ts';
import { isInScope, roleOf, type Servers, scopeOf, selectionOf } from './servers.ts';

export interface ListSource {
  readonly cluster: ClusterConfig;
  readonly transports: Servers<KubeTransport>;
  readonly clock: Clock;
  readonly deadline: EpochMs;
}

/** One cluster's objects of a kind, a page at a time, from the API server that holds them. */
export async function* scopedPages(
  source: ListSource,
  kind: Kind,
  options?: PageOptions,
): AsyncGenerator<KubeObject[]> {
  const scope = scopeOf(source.cluster);
  const exchange = createExchange(source.transports[roleOf(kind)], source);
  for await (const { items } of listPages(exchange, kind, { ...options, ...selectionOf(scope, kind, options) }))
    yield items.filter((object) => isInScope(scope, kind, object));
}
