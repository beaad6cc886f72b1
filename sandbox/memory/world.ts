import type { FunctionName } from '../../shared/deployment/functions.ts';
import { type EpochMs, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import type { Aws } from '../aws/aws.ts';
import type { Message } from './aws/sqs.ts';
import { Cluster, type ClusterOptions } from './cluster.ts';
import { Hub, type HubOptions } from './hub.ts';
import type { Manifest } from './kube/store.ts';
import type { Invocation } from './lambda.ts';
import type { Call, Mishap, Refusal } from './network.ts';
import { unrest } from './rest.ts';

export interface WorldOptions extends HubOptions, ClusterOptions {}

export interface Span {
  readonly seconds?: number;
  readonly minutes?: number;
  readonly hours?: number;
}

/** An action such as `ec2:CreateFleet`, a prefix such as `kube:*`, or any test of a call. */
export type Which = string | ((call: Call) => boolean);

/** With neither, it lasts until the function that comes back is called. */
export interface Lasting {
  readonly times?: number;
  readonly seconds?: number;
}

export interface Settling {
  /** @default 15 */
  readonly withinMinutes?: number;
  /** How long it must stay at rest. @default 30, or 75 with the relay off */
  readonly quietSeconds?: number;
  /** Pods that wait are no sign of unrest. */
  readonly allowPending?: boolean;
  /** Further signs of unrest, as sentences. */
  readonly also?: () => readonly string[];
}

const matches = (which: Which, call: Call): boolean =>
  typeof which === 'function'
    ? which(call)
    : which.endsWith('*')
      ? call.action.startsWith(which.slice(0, -1))
      : call.action === which;

/** A deployment of Joiner and its clusters, on a virtual clock. It is also its own first cluster, `sandbox`. */
export class World extends Cluster {
  readonly clusters: Cluster[] = [this];
  /** Called after every step. A throw ends the run. */
  readonly checks: (() => void)[] = [];
  readonly startedAt: EpochMs;
  readonly #calls: Call[] = [];

  constructor(objects: readonly Manifest[], options: WorldOptions) {
    super(new Hub(options), 'sandbox', objects, options);
    this.startedAt = this.now;
    this.hub.network.onCall((call) => this.#calls.push(call));
  }

  get now(): EpochMs {
    return this.hub.clock.now();
  }

  get aws(): Aws {
    return this.hub.aws;
  }

  get crashes(): readonly Call[] {
    return this.hub.network.crashes;
  }

  get deadLetters(): readonly Message[] {
    return this.hub.sqs.deadLetters;
  }

  get invocations(): Invocation[] {
    return [...this.hub.lambdas.values()].flatMap(({ invocations }) => invocations);
  }

  /** Log lines at the error level. */
  get errors(): string[] {
    return this.hub.logs.filter((line) => line.includes('"level":"ERROR"'));
  }

  /** The calls that were answered, oldest first. */
  calls(which: Which = '*'): Call[] {
    return this.#calls.filter((call) => matches(which, call));
  }

  addCluster(name: string, objects: readonly Manifest[] = [], options: ClusterOptions = {}): Cluster {
    const cluster = new Cluster(this.hub, name, objects, options);
    this.clusters.push(cluster);
    return cluster;
  }

  async advance({ seconds = 0, minutes = 0, hours = 0 }: Span): Promise<void> {
    await this.#run(seconds * SECOND_MS + minutes * MINUTE_MS + hours * HOUR_MS, () => false);
  }

  /** Stops at the very step that makes `condition` true, and gives the seconds that it took. */
  async until(condition: () => unknown, { withinMinutes = 15 }: Pick<Settling, 'withinMinutes'> = {}): Promise<number> {
    const from = this.now;
    if (await this.#run(withinMinutes * MINUTE_MS, condition)) return (this.now - from) / SECOND_MS;
    throw new Error(`After ${withinMinutes} minutes this is still false: ${condition}\n${this.describe()}`);
  }

  /** Runs until every pod runs and nothing has been launching, draining or leaking for a while. */
  async settle({
    withinMinutes = 15,
    quietSeconds = this.hub.relayOn ? 30 : 75,
    allowPending,
    also = () => [],
  }: Settling = {}): Promise<void> {
    const giveUpAt = this.now + withinMinutes * MINUTE_MS;
    for (let restingSeconds = 0; restingSeconds < quietSeconds; restingSeconds++) {
      await this.advance({ seconds: 1 });
      if (this.clusters.every((cluster) => unrest(cluster, allowPending).length === 0) && also().length === 0) continue;
      if (this.now >= giveUpAt)
        throw new Error([`Not at rest after ${withinMinutes} minutes.`, ...also(), this.describe()].join('\n'));
      restingSeconds = -1;
    }
  }

  /** What is under way, and Joiner's last words. */
  describe(): string {
    const reports = this.hub.reports.slice(-12).map(({ time, reason, message }) => `${time} ${reason}: ${message}`);
    const errors = this.errors.slice(-3).map((line) => line.slice(0, 1500));
    return [...this.clusters.flatMap((cluster) => unrest(cluster)), ...reports, ...errors].join('\n');
  }

  /** The general form of the faults below. */
  inject(
    which: Which,
    mishap: Mishap | ((call: Call) => Mishap | undefined),
    { times, seconds }: Lasting = {},
  ): () => void {
    let left = times;
    const stop = this.hub.network.meddle((call) => {
      if (!matches(which, call)) return undefined;
      if (left !== undefined && --left === 0) stop();
      return typeof mishap === 'function' ? mishap(call) : mishap;
    });
    if (seconds !== undefined) this.hub.clock.after(seconds * SECOND_MS, stop);
    return stop;
  }

  /** Kills the function that makes the next such call. */
  crashOnce(when: { before: Which } | { after: Which }): void {
    if ('before' in when) this.inject(when.before, { crash: 'before' }, { times: 1 });
    else this.inject(when.after, { crash: 'after' }, { times: 1 });
  }

  fail(
    which: Which,
    { code = 'InternalError', status = 500, ...lasting }: Partial<Refusal> & Lasting = {},
  ): () => void {
    return this.inject(which, { refuse: { code, status } }, lasting);
  }

  /** Makes a race: `act` runs once, in the instant before the next such call takes effect. */
  justBefore(which: Which, act: (call: Call) => void): void {
    this.inject(which, (call) => void act(call), { times: 1 });
  }

  justAfter(which: Which, act: (call: Call) => void): void {
    this.inject(which, (call) => ({ afterwards: () => act(call) }), { times: 1 });
  }

  emptyTable(): void {
    this.hub.table.empty();
  }

  /** Kills a function wherever it has got to, and loses its warm containers. */
  restart(name: FunctionName): void {
    this.hub.lambdas.get(name)?.restart();
  }

  /** Puts a message on a function's queue. */
  send(name: FunctionName, message: object | string): void {
    this.hub.sqs.send(name, typeof message === 'string' ? message : JSON.stringify(message));
  }

  #run(durationMs: number, stop: () => unknown): Promise<boolean> {
    return this.hub.clock.runUntil(this.now + durationMs, () => {
      for (const check of this.checks) check();
      return Boolean(stop());
    });
  }
}

/** The real handlers and SDK clients in a world that runs in this process, and the same way every time. */
export const simulate = (objects: readonly Manifest[] = [], options: WorldOptions = {}): World =>
  new World(objects, options);
