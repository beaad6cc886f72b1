import { createExchange } from '../shared/kube/exchange.ts';
import type { KubeTransport } from '../shared/kube/kube.ts';
import { listPages } from '../shared/kube/pages.ts';
import { type WatchEvent, watch } from '../shared/kube/watch.ts';
import type { Kind, KubeObject } from '../shared/model/kinds.ts';
import type { Clock } from '../shared/platform/clock.ts';

export interface Following {
  readonly transport: KubeTransport;
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

const RETRY_MS = 1000;
const WATCH_SECONDS = 24 * 3600;

/** Keeps a map of every object of a kind, by `namespace/name` or name, and says which key has changed. */
export function follow(
  { transport, clock, signal }: Following,
  kind: Kind,
  onChange: (key: string) => void = () => {},
): ReadonlyMap<string, KubeObject> {
  const objects = new Map<string, KubeObject>();
  const onEvent = ({ type, object }: WatchEvent): void => {
    if (type === 'BOOKMARK') return;
    const { namespace, name = '' } = object.metadata;
    const key = namespace ? `${namespace}/${name}` : name;
    if (type === 'DELETED') objects.delete(key);
    else objects.set(key, object);
    onChange(key);
  };
  const listThenWatch = async (): Promise<void> => {
    const listed: KubeObject[] = [];
    let resourceVersion = '';
    for await (const page of listPages(createExchange(transport, { clock }), kind)) {
      listed.push(...page.items);
      resourceVersion = page.resourceVersion;
    }
    objects.clear();
    for (const object of listed) onEvent({ type: 'ADDED', object });
    await watch(transport, kind, { resourceVersion, timeoutSeconds: WATCH_SECONDS, signal, onOpen() {}, onEvent });
  };
  void (async () => {
    while (!signal.aborted) await listThenWatch().catch(() => clock.sleep(RETRY_MS, signal).catch(() => {}));
  })();
  return objects;
}
