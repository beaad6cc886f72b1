import { JOINER_GROUP } from '../../../shared/deployment/manifest.ts';
import type { KubeResponse, KubeTransport } from '../../../shared/kube/kube.ts';
import type { Container } from '../container.ts';
import type { MemoryControlPlane } from '../control-plane.ts';
import { connectionError, type Network, type Refusal } from '../network.ts';
import { type Answer, streamed } from './api-server.ts';
import { routeOf } from './route.ts';

const WATCH_LATENCY_MS = 5;

/** Priority and fairness refuses in plain text, and everything else with a Status. */
const refusalOf = ({ status, code }: Refusal): Answer =>
  status === 429
    ? { status, headers: { 'retry-after': '1' }, body: 'Too many requests.\n' }
    : { status, headers: {}, body: JSON.stringify({ kind: 'Status', code: status, reason: code, message: code }) };

/** Node keeps the result of `AbortSignal.any` until it aborts, and a watch left open would keep its whole world. */
function firstOf(signals: readonly AbortSignal[]): AbortSignal {
  const first = new AbortController();
  const abort = () => {
    for (const signal of signals) signal.removeEventListener('abort', abort);
    first.abort(signals.find(({ aborted }) => aborted)?.reason);
  };
  for (const signal of signals) signal.addEventListener('abort', abort);
  if (signals.some(({ aborted }) => aborted)) abort();
  return first.signal;
}

/** An API server's address: what is behind it, and whether it can be reached. */
export class Endpoint {
  readonly name: string;
  /** How far behind the cluster the functions' watches run. */
  watchLagMs = 0;
  /** Another control plane here is a wrong cluster behind the right address. */
  leadsTo: MemoryControlPlane;
  readonly #own: MemoryControlPlane;
  readonly #network: Network;
  #outages = 0;

  constructor(name: string, controlPlane: MemoryControlPlane, network: Network) {
    this.name = name;
    this.leadsTo = controlPlane;
    this.#own = controlPlane;
    this.#network = network;
  }

  get isDown(): boolean {
    return this.#outages > 0;
  }

  /** For the kubelets and whatever else runs in the cluster. */
  readonly inside: KubeTransport = async (request) => {
    if (this.isDown) throw connectionError('ECONNREFUSED');
    return this.#own.server.admin(request);
  };

  /** Stops the server and its controllers, until the function that it gives is called. It comes back with no history. */
  stop(how: 'refuses' | 'hangs'): () => void {
    const { server, manager } = this.#own;
    const lose = how === 'hangs' ? 'hang' : 'request';
    const stopLosing = this.#network.meddle((call) => (call.server === this.name ? { lose } : undefined));
    this.#outages++;
    manager.paused = true;
    server.watches.closeAll(connectionError('ECONNRESET'));
    return () => {
      stopLosing();
      server.watches.compact();
      manager.paused = --this.#outages > 0;
    };
  }

  /** A function's connection, held to the RBAC that Joiner ships. */
  transportFor(container: Container): KubeTransport {
    return async (request) => {
      const route = routeOf(request);
      const { verb, plural, subresource } = route;
      const call = {
        action: `kube:${verb} ${subresource ? `${plural}/${subresource}` : plural}`,
        server: this.name,
        path: request.path,
        body: request.body ?? '',
      };
      // Without it, every watch that ran its course would leave a listener on its container.
      const ended = verb === 'watch' ? new AbortController() : undefined;
      const perform = (body: string | Buffer) => {
        const signal = ended && firstOf([container.killed, request.signal ?? container.killed, ended.signal]);
        return this.leadsTo.server.handle({ ...request, body: body.toString(), signal }, route, JOINER_GROUP);
      };
      const answer = await this.#network.send(container, call, { perform, refuse: refusalOf }, request.signal);
      return typeof answer.body === 'string'
        ? streamed(answer)
        : { ...answer, body: this.#carry(answer.body, container, request.signal, ended) };
    };
  }

  async *#carry(
    pieces: AsyncIterable<string>,
    container: Container,
    signal?: AbortSignal,
    ended?: AbortController,
  ): KubeResponse['body'] {
    try {
      for await (const piece of pieces) {
        await container.clock.sleep(WATCH_LATENCY_MS + this.watchLagMs, signal);
        this.#network.count('kube', piece.length);
        yield piece;
      }
    } catch (error) {
      // The dead hear of no broken connection.
      await container.clock.sleep(0, signal);
      throw error;
    } finally {
      ended?.abort();
    }
  }
}
