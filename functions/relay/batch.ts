import type { Settings } from '../../shared/model/settings.ts';
import type { EpochMs } from '../../shared/model/time.ts';

/** A lone source closes a batch after this share of `batchIdle`. Each further one doubles the wait. */
const FIRST_WAIT_SHARE = 0.1;

interface Source {
  seenAt: EpochMs;
  /** `expected`: it has grown, and kube-scheduler has yet to judge a pod of it. `planned`: a closed batch had it. */
  state: 'expected' | 'placed' | 'waiting' | 'planned';
}

/**
 * Decides when waiting pods are worth planning for. A source is a workload whose further pods can be foreseen, or
 * else a single pod. One pod of a source tells all there is to know of it, so only a new source prolongs a batch.
 */
export class Batch {
  readonly #settings: Pick<Settings, 'batchIdle' | 'batchMax'>;
  readonly #sources = new Map<string, Source>();
  #openedAt: EpochMs | undefined;
  #newsAt: EpochMs | undefined;

  constructor(settings: Pick<Settings, 'batchIdle' | 'batchMax'>) {
    this.#settings = settings;
  }

  /** A workload wants more pods than it did. */
  grew(source: string, now: EpochMs): void {
    if (this.#recall(source, now)) return;
    this.#sources.set(source, { seenAt: now, state: 'expected' });
    // Its pods may well fit where they are, so it holds up those that are known to wait only so long.
    if (this.#openedAt !== undefined && now - this.#openedAt < this.#settings.batchIdle) this.#newsAt = now;
  }

  /** One of its pods was given a node. */
  placed(source: string): void {
    const known = this.#sources.get(source);
    if (known?.state === 'expected') known.state = 'placed';
  }

  /** One of its pods was found no node. */
  waits(source: string, now: EpochMs): void {
    const state = this.#recall(source, now)?.state;
    this.#openedAt ??= now;
    if (state !== 'waiting' && state !== 'planned') this.#newsAt = now;
    this.#sources.delete(source);
    this.#sources.set(source, { seenAt: now, state: state === 'planned' ? state : 'waiting' });
  }

  get closesAt(): EpochMs | undefined {
    if (this.#openedAt === undefined) return undefined;
    const { batchIdle, batchMax } = this.#settings;
    const endsAt = this.#openedAt + batchMax;
    // These pods were bought for ahead. Another look is only a check.
    if (this.#newsAt === undefined) return Math.min(endsAt, this.#openedAt + 2 * batchIdle);
    const share = Math.min(1, FIRST_WAIT_SHARE * 2 ** (this.#sources.size - 1));
    const expecting = share < 1 && [...this.#sources.values()].some(({ state }) => state === 'expected');
    return Math.min(endsAt, this.#newsAt + batchIdle * (expecting ? 1 : share));
  }

  close(): void {
    for (const source of this.#sources.values()) if (source.state === 'waiting') source.state = 'planned';
    this.#openedAt = undefined;
    this.#newsAt = undefined;
  }

  /** Sources are held oldest first, and forgotten once quiet for `batchIdle`. */
  #recall(wanted: string, now: EpochMs): Source | undefined {
    for (const [name, { seenAt }] of this.#sources) {
      if (now - seenAt <= this.#settings.batchIdle) break;
      this.#sources.delete(name);
    }
    return this.#sources.get(wanted);
  }
}
