import { setMaxListeners } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from '@aws-lambda-powertools/logger';
import { type EpochMs, earliest, HOUR_MS, SECOND_MS } from '../../shared/model/time.ts';
import { doze } from '../../shared/platform/clock.ts';
import type { Ports } from '../../shared/runtime/ports.ts';
import { RELAY_HEARTBEAT_MS, type RelayEntry } from '../../shared/state/lease-table.ts';
import { readPin } from '../../shared/state/pinned-identity.ts';
import { Agenda } from './agenda.ts';
import { EVERY_LOOP, type Woken } from './concerns.ts';
import { type Feeds, startFeeds } from './feeds.ts';
import { Mirror } from './mirror.ts';
import type { RelayLease } from './shift.ts';

/** The bucket expires snapshots after a day, and a quiet cluster's would go with the rest. */
const SNAPSHOT_LIFE_MS = 6 * HOUR_MS;
const RETRY_MS = SECOND_MS;

/** Mirrors one cluster, publishes snapshots of it, and wakes its loops. */
class ClusterRelay {
  readonly #ports: Ports;
  readonly #held: RelayLease;
  readonly #logger: Logger;
  readonly #stopping = new AbortController();
  #mirror = this.#newMirror();
  #agenda: Agenda;
  #published: Pick<RelayEntry, 'snapshot' | 'snapshotAt' | 'wokeAt'>;
  #nap: { until: EpochMs; alarm: AbortController } | undefined;
  #heartbeatAt: EpochMs;
  #restUntil: EpochMs = 0;
  #hasBeenWhole = false;

  constructor(ports: Ports, held: RelayLease) {
    const { snapshot, snapshotAt, wokeAt = {} } = held.inherited ?? {};
    this.#ports = ports;
    this.#held = held;
    this.#logger = ports.logger.createChild({ persistentKeys: { cluster: held.cluster.name } });
    this.#agenda = new Agenda(this.#mirror, held.cluster.settings);
    this.#published = { snapshot, snapshotAt, wokeAt };
    this.#heartbeatAt = ports.clock.now() + RELAY_HEARTBEAT_MS;
    setMaxListeners(0, this.#stopping.signal);
  }

  async run(signal?: AbortSignal): Promise<void> {
    const { clock } = this.#ports;
    const versions = await this.#restore();
    // A relay that was killed, or never ran, may owe any loop a wake.
    if (!versions || this.#held.inherited?.holder) this.#wakeAll();
    const feeds = startFeeds(this.#ports, this.#held.cluster, {
      mirror: this.#mirror,
      versions: versions ?? {},
      logger: this.#logger,
      signal: this.#stopping.signal,
      onSwitch: () => this.#wakeAll(),
      onHealthy: (afterFailure) => (afterFailure ? this.#wakeAll() : this.#rouse()),
    });
    const stop = (): void => this.#stopping.abort();
    feeds.stopped.catch(stop);
    signal?.addEventListener('abort', stop);
    this.#stopping.signal.addEventListener('abort', () => this.#nap?.alarm.abort());
    try {
      while (clock.now() < this.#held.until && !this.#stopping.signal.aborted && !signal?.aborted) {
        if ((await this.#step(feeds)) === 'lost') return;
      }
      stop();
      await this.#publish(feeds, { handingOver: true });
    } finally {
      stop();
      signal?.removeEventListener('abort', stop);
      await feeds.stopped;
    }
  }

  #newMirror(): Mirror {
    return new Mirror((change) => {
      if (this.#hasBeenWhole) this.#ports.meter.changed?.(this.#held.cluster.name, change.before, change.after);
      this.#agenda.note(change, this.#ports.clock.now());
      this.#rouse();
    });
  }

  /** The last snapshot is the checkpoint. Gives the versions to watch on from, or undefined to list afresh. */
  async #restore(): Promise<RelayEntry['versions'] | undefined> {
    const { inherited, cluster } = this.#held;
    if (!inherited?.snapshot) return undefined;
    try {
      const mirror = this.#newMirror();
      const [bytes, pin] = await Promise.all([
        this.#ports.bucket.get(inherited.snapshot),
        readPin(this.#ports, cluster.name),
      ]);
      if (!bytes || !pin || mirror.restore(bytes) !== pin.nodes) return undefined;
      this.#mirror = mirror;
      this.#agenda = new Agenda(mirror, cluster.settings, inherited.wokeAt);
      return inherited.versions;
    } catch (error) {
      this.#logger.warn('Could not carry on from the last snapshot, so the cluster is listed.', { error });
      return undefined;
    }
  }

  #wakeAll(): void {
    this.#agenda.add(EVERY_LOOP, this.#ports.clock.now());
    this.#rouse();
  }

  /** Cuts the nap short if a wake has fallen due before its end. */
  #rouse(): void {
    const { nextAt } = this.#agenda;
    if (this.#nap && nextAt !== undefined && Math.max(nextAt, this.#restUntil) < this.#nap.until)
      // Without a reason, each call would make an exception with a stack trace.
      this.#nap.alarm.abort('due');
  }

  async #step(feeds: Feeds): Promise<'lost' | undefined> {
    const { clock } = this.#ports;
    const now = clock.now();
    // Wakes wait for a whole mirror. If that takes long, the loops see a silent relay and list for themselves.
    const wakeAt = feeds.state(now) && this.#agenda.nextAt;
    const dueAt = Math.max(earliest([wakeAt, this.#heartbeatAt]) ?? now, this.#restUntil);
    if (dueAt > now) {
      this.#nap = { until: Math.min(dueAt, this.#held.until), alarm: new AbortController() };
      await doze(clock, this.#nap.until - now, this.#nap.alarm.signal);
      this.#nap = undefined;
      return undefined;
    }
    try {
      if (!(await this.#publish(feeds, { handingOver: false }))) return 'lost';
      const { cluster } = this.#held;
      if (!isDeepStrictEqual(await this.#ports.clusters.find(cluster.name), cluster)) this.#stopping.abort();
    } catch (error) {
      this.#logger.warn('Could not publish. Trying again.', { error });
      this.#restUntil = clock.now() + RETRY_MS;
    }
    return undefined;
  }

  /** Snapshot, then lease table, then wakes: a loop that is woken finds what it was woken for. False if the post is lost. */
  async #publish(feeds: Feeds, { handingOver }: { handingOver: boolean }): Promise<boolean> {
    const { clock, queues } = this.#ports;
    const now = clock.now();
    const state = feeds.state(now);
    this.#hasBeenWhole ||= !!state;
    this.#ports.meter.mirrored?.(this.#held.cluster.name, !!state);
    const loops = state ? this.#agenda.take(handingOver ? Number.MAX_SAFE_INTEGER : now, now) : [];
    try {
      if (state) await this.#saveSnapshot(state.clusterUid, now);
      const wokeAt = { ...this.#published.wokeAt, ...Object.fromEntries(loops.map((loop) => [loop, now])) };
      this.#published = { ...this.#published, wokeAt };
      const held = await this.#held.write({
        objects: this.#mirror.size,
        ...(state && { ...this.#published, currentAt: state.currentAt, versions: state.versions }),
        ...(handingOver && { until: now, ...(state && { holder: undefined }) }),
      });
      const cluster = this.#held.cluster.name;
      await Promise.all(loops.map((loop) => queues.send(loop, { version: 1, type: 'wake', cluster })));
      this.#heartbeatAt = now + RELAY_HEARTBEAT_MS;
      return held;
    } catch (error) {
      this.#agenda.add(Object.fromEntries(loops.map((loop: Woken) => [loop, 'soon'])), now);
      throw error;
    }
  }

  async #saveSnapshot(clusterUid: string, now: EpochMs): Promise<void> {
    const { clock, bucket, newId } = this.#ports;
    if (!this.#mirror.changed && now - (this.#published.snapshotAt ?? 0) < SNAPSHOT_LIFE_MS) return;
    const bytes = this.#mirror.encode(clusterUid);
    // However large the cluster, its snapshots take no more than a third of the relay's time.
    this.#restUntil = clock.now() + 2 * (clock.now() - now);
    const snapshot = `snapshots/${this.#held.cluster.name}/${now}-${newId(6)}.jsonl.gz`;
    try {
      await bucket.put(snapshot, bytes);
    } catch (error) {
      this.#mirror.changed = true;
      throw error;
    }
    this.#published = { ...this.#published, snapshot, snapshotAt: now };
  }
}

/** Runs until the post ends, is lost, or the signal aborts. It never throws: other clusters share the relay. */
export async function relayCluster(ports: Ports, held: RelayLease, signal?: AbortSignal): Promise<void> {
  try {
    await new ClusterRelay(ports, held).run(signal);
  } catch (error) {
    ports.logger.error('The relay let go of a cluster without handing over.', { cluster: held.cluster.name, error });
  }
}
