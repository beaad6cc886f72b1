import { loopMessage } from '../../events/wake.ts';
import type { ClusterConfig } from '../../shared/deployment/cluster-config.ts';
import { type EpochMs, MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import type { Ports } from '../../shared/runtime/ports.ts';
import { createSqsHandler, type SqsHandler } from '../../shared/runtime/sqs-handler.ts';
import { relayCluster } from './relay.ts';
import { groupsOf, takeClusters } from './shift.ts';

export const SHIFT_MS = 14 * MINUTE_MS;
const HAND_OVER_MS = 20 * SECOND_MS;

/** Every relay's shift ends at the same times, so that one successor can take over from several. */
const shiftEnd = (now: EpochMs, endsAt: EpochMs): EpochMs =>
  Math.min((Math.floor(now / SHIFT_MS) + 1) * SHIFT_MS, endsAt - HAND_OVER_MS);

/** Calls a relay for each group that has one of these clusters. */
async function callRelays(ports: Ports, clusters: readonly ClusterConfig[]): Promise<void> {
  const names = new Set(clusters.map(({ name }) => name));
  const called = groupsOf(await ports.clusters.all()).flatMap(
    (group) => group.find(({ name }) => names.has(name)) ?? [],
  );
  await Promise.all(called.map(({ name }) => ports.queues.send('relay', { version: 1, type: 'wake', cluster: name })));
}

/**
 * A wake starts a shift over those of its cluster's group that no relay holds, and with none returns at once. A tick does
 * so for the first group, and wakes the others.
 */
export const createHandler = (ports: Ports): SqsHandler =>
  createSqsHandler(ports, ({ endsAt, memoryMb }) => async ({ body }) => {
    const message = loopMessage.parse(JSON.parse(body));
    const until = shiftEnd(ports.clock.now(), endsAt);
    if (!ports.relayOn || until <= ports.clock.now()) return;

    const groups = groupsOf(await ports.clusters.all());
    const wanted =
      message.type === 'tick' ? groups[0] : groups.find((each) => each.some(({ name }) => name === message.cluster));
    const group = wanted ?? [];
    const { posts, someLeft } = await takeClusters(ports, group, { until, memoryMb });
    const shift = Promise.all(posts.map((held) => relayCluster(ports, held)));
    const others = [...(someLeft ? group : []), ...(message.type === 'tick' ? groups.slice(1).flat() : [])];
    await callRelays(ports, others).catch((error) => ports.logger.warn('Could not call another relay.', { error }));
    await shift;
    await callRelays(
      ports,
      posts.map(({ cluster }) => cluster),
    );
  });
