import { z } from 'zod';
import type { Kind, KubeObject } from '../model/kinds.ts';
import { noAnswer, readReply } from './exchange.ts';
import type { KubeRequest, KubeTransport, ListOptions } from './kube.ts';
import { KubeError, kubeStatus } from './kube.ts';
import { kubeObject } from './pages.ts';
import { collectionPath, withQuery } from './paths.ts';

const watchEvent = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK']), object: kubeObject }),
  z.object({ type: z.literal('ERROR'), object: kubeStatus }),
]);

export interface WatchEvent {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: KubeObject;
}

export interface WatchOptions extends ListOptions {
  readonly resourceVersion: string;
  readonly timeoutSeconds: number;
  readonly signal: AbortSignal;
  /** Called once the server has accepted the watch. */
  onOpen(): void;
  onEvent(event: WatchEvent): void;
}

/** One watch connection, until the server ends it. A version that is too old throws a 410, however it arrives. */
export async function watch(transport: KubeTransport, kind: Kind, options: WatchOptions): Promise<void> {
  const { namespace, signal, onOpen, onEvent, ...query } = options;
  const path = withQuery(collectionPath(kind, namespace), { watch: true, allowWatchBookmarks: true, ...query });
  const request: KubeRequest = { method: 'GET', path, headers: {}, signal };
  try {
    const response = await transport(request);
    if (response.status !== 200) throw (await readReply(request, response)).refusal();
    onOpen();
    // A line that the connection's end cuts short is dropped: the next watch delivers it again.
    let unfinished = '';
    for await (const piece of response.body) {
      const lines = piece.split('\n');
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? '';
      for (const line of lines) if (line && !signal.aborted) onEvent(eventOf(kind, line));
    }
  } catch (error) {
    throw noAnswer(request, error);
  }
}

function eventOf(kind: Kind, line: string): WatchEvent {
  const event = watchEvent.parse(JSON.parse(line));
  if (event.type !== 'ERROR') return event;
  throw new KubeError(`The watch on ${kind.plural} ended: ${event.object.message}`, { status: event.object.code });
}
