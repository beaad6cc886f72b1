import { type EpochMs, SECOND_MS } from '../model/time.ts';
import { type Clock, withTimeout } from '../platform/clock.ts';
import type { KubeRequest, KubeResponse, KubeTransport } from './kube.ts';
import { KubeError, messageOf, statusOf } from './kube.ts';

const REQUEST_TIMEOUT_MS = 15 * SECOND_MS;
const MAX_ATTEMPTS = 4;

export interface ExchangeOptions {
  readonly clock: Clock;
  /** No request starts after it, and none is waited for beyond it. */
  readonly deadline?: EpochMs;
  readonly signal?: AbortSignal;
}

export interface Reply {
  readonly status: number;
  readonly body: string;
  /** For a reply that its caller has no use for. */
  refusal(): KubeError;
}

export type Exchange = (request: Omit<KubeRequest, 'signal'>) => Promise<Reply>;

const nameOf = ({ method, path }: KubeRequest): string => `${method} ${path.split('?')[0]}`;

export const noAnswer = (request: KubeRequest, cause: unknown): KubeError =>
  cause instanceof KubeError ? cause : new KubeError(`${nameOf(request)} failed: ${messageOf(cause)}`, { cause });

export async function readReply(request: KubeRequest, { status, headers, body: pieces }: KubeResponse): Promise<Reply> {
  let body = '';
  for await (const piece of pieces) body += piece;
  const retryAfterMs = Number(headers['retry-after']) * SECOND_MS || undefined;
  const refusal = (): KubeError =>
    new KubeError(`${nameOf(request)} was answered with ${status}: ${statusOf(body).message}`, {
      status,
      retryAfterMs,
    });
  return { status, body, refusal };
}

/** An eviction that a budget refuses is a 429 too, but asking again at once will not help it. */
export const isBudgetRefusal = ({ status, body }: Reply): boolean =>
  status === 429 && (statusOf(body).details?.causes ?? []).some(({ reason }) => reason === 'DisruptionBudget');

/** One request and its whole reply, within a time limit, waiting out the server's requests to slow down. */
export function createExchange(transport: KubeTransport, options: ExchangeOptions): Exchange {
  const { clock, deadline = Infinity } = options;

  async function attempt(request: KubeRequest): Promise<Reply> {
    const timeoutMs = Math.min(REQUEST_TIMEOUT_MS, deadline - clock.now());
    try {
      if (timeoutMs <= 0) throw new Error('the pass ran out of time');
      const ask = async (signal: AbortSignal) => readReply(request, await transport({ ...request, signal }));
      return await withTimeout(clock, timeoutMs, ask, options.signal);
    } catch (error) {
      throw noAnswer(request, error);
    }
  }

  return async (request) => {
    for (let attempts = 1; ; attempts++) {
      const reply = await attempt(request);
      if (reply.status !== 429 || attempts === MAX_ATTEMPTS || isBudgetRefusal(reply)) return reply;
      const waitMs = reply.refusal().retryAfterMs ?? SECOND_MS;
      if (clock.now() + waitMs >= deadline) return reply;
      await clock.sleep(waitMs, options.signal);
    }
  };
}
