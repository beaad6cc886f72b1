import type { FunctionName } from '../../shared/deployment/functions.ts';
import type { EpochMs } from '../../shared/model/time.ts';
import type { Container } from './container.ts';
import type { VirtualClock } from './virtual-clock.ts';

/** A round trip within a region, by action or else by service. Each call takes from half to one and a half times this. */
const LATENCY_MS: Readonly<Record<string, number>> = {
  'ec2:CreateFleet': 1500,
  ec2: 120,
  pricing: 200,
  iam: 100,
  eks: 60,
  s3: 25,
  dynamodb: 5,
};
const USUAL_LATENCY_MS = 10;
/** Headers both ways, most of it a signature or a bearer token. */
const OVERHEAD_BYTES = 2500;

/** One request from a function to AWS or to an API server. */
export interface Call {
  /** `ec2:CreateFleet`, or a verb and a resource: `kube:patch nodeclaims/status`, `kube:create pods/eviction`. */
  readonly action: string;
  readonly by: FunctionName;
  /** The API server that it went to. */
  readonly server?: string;
  readonly path: string;
  readonly body: string | Buffer;
  /** When it arrived. */
  readonly at: EpochMs;
}

export interface Reply {
  readonly status: number;
  readonly body: string | Buffer | AsyncIterable<string>;
}

export interface Refusal {
  readonly status: number;
  readonly code: string;
}

/** What befalls one call. */
export interface Mishap {
  readonly crash?: 'before' | 'after';
  /** `hang` loses the request, and does not say so. The other two break the connection. */
  readonly lose?: 'request' | 'reply' | 'hang';
  readonly refuse?: Refusal;
  /** The request is this long on its way, and lands even if its sender has died or given up meanwhile. */
  readonly delayMs?: number;
  editRequest?(body: string): string;
  editReply?(body: string): string;
  /** Runs once the call has taken effect, before its sender hears so. */
  afterwards?(): void;
}

export type Meddler = (call: Call) => Mishap | undefined;

export interface Destination<Answer extends Reply> {
  perform(body: string | Buffer): Answer;
  refuse(refusal: Refusal): Answer;
}

const serviceOf = (action: string): string => action.slice(0, action.indexOf(':'));

export const connectionError = (code: 'ECONNRESET' | 'ECONNREFUSED'): Error =>
  Object.assign(new Error(`the connection failed with ${code}`), { code });

/** Carries every call that a function makes, and is where faults strike. */
export class Network {
  readonly crashes: Call[] = [];
  /** Carried either way, by service. */
  readonly bytes = new Map<string, number>();
  /** The call that is taking effect at this instant, so that whoever sees a change can tell whose it is. */
  landing: Call | undefined;
  onMishap = (_call: Call, _mishap: Mishap): void => {};
  readonly #clock: VirtualClock;
  readonly #meddlers = new Set<Meddler>();
  readonly #listeners: ((call: Call, reply: Reply) => void)[] = [];

  constructor(clock: VirtualClock) {
    this.#clock = clock;
  }

  /** Gives the function that ends the meddling. */
  meddle(meddler: Meddler): () => void {
    this.#meddlers.add(meddler);
    return () => this.#meddlers.delete(meddler);
  }

  /** Hears of each call that is answered. */
  onCall(listener: (call: Call, reply: Reply) => void): void {
    this.#listeners.push(listener);
  }

  count(service: string, bytes: number): void {
    this.bytes.set(service, (this.bytes.get(service) ?? 0) + bytes);
  }

  send<Answer extends Reply>(
    from: Container,
    request: Omit<Call, 'by' | 'at'>,
    to: Destination<Answer>,
    signal?: AbortSignal,
  ): Promise<Answer> {
    const { action } = request;
    const usualMs = LATENCY_MS[action] ?? LATENCY_MS[serviceOf(action)] ?? USUAL_LATENCY_MS;
    return from.wait((resolve, reject) => {
      if (from.isDead) return undefined;
      const land = (call: Call, mishap: Mishap) => {
        if (mishap.lose === 'hang') return;
        const arrives = mishap.crash !== 'before' && mishap.lose !== 'request';
        const answer = arrives ? this.#perform(call, to, mishap) : undefined;
        if (mishap.crash) {
          this.crashes.push(call);
          from.kill();
        }
        if (answer && !mishap.lose) resolve(answer);
        else reject(connectionError(answer ? 'ECONNRESET' : 'ECONNREFUSED'));
      };
      this.#clock.after(usualMs * (0.5 + from.random.next()), () => {
        const call = { ...request, by: from.functionName, at: this.#clock.now() };
        const mishap: Mishap = {};
        for (const meddler of this.#meddlers) Object.assign(mishap, meddler(call));
        if (mishap.crash || mishap.lose || mishap.refuse || mishap.delayMs) this.onMishap(call, mishap);
        if (mishap.delayMs) this.#clock.after(mishap.delayMs, () => land(call, mishap));
        else land(call, mishap);
      });
      // No timer to cancel: a request that has left cannot be called back.
      return undefined;
    }, signal);
  }

  #perform<Answer extends Reply>(call: Call, to: Destination<Answer>, mishap: Mishap): Answer {
    this.landing = call;
    const body = mishap.editRequest?.(call.body.toString()) ?? call.body;
    const answer = mishap.refuse ? to.refuse(mishap.refuse) : to.perform(body);
    this.landing = undefined;
    this.count(serviceOf(call.action), OVERHEAD_BYTES + body.length + (Object(answer.body).length ?? 0));
    for (const listener of this.#listeners) listener(call, answer);
    mishap.afterwards?.();
    const isText = typeof answer.body === 'string';
    return mishap.editReply && isText ? { ...answer, body: mishap.editReply(String(answer.body)) } : answer;
  }
}
