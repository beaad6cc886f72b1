import { loopMessage } from '../../events/wake.ts';
import { type EpochMs, MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import type { Ports } from '../../shared/runtime/ports.ts';
import { createSqsHandler, type SqsHandler } from '../../shared/runtime/sqs-handler.ts';
import { relayCluster } from './relay.ts';
import { takeClusters } from './shift.ts';

export const SHIFT_MS = 14 * MINUTE_MS;
const HAND_OVER_MS = 20 * SECOND_MS;

/** Every relay's shift ends at the same times, so that one successor can take over from several. */
const shiftEnd = (now: EpochMs, endsAt: EpochMs): EpochMs =>
  Math.min((Math.floor(now / SHIFT_MS) + 1) * SHIFT_MS, endsAt - HAND_OVER_MS);

/** Any message starts a shift over the clusters that no relay holds. With none of those, it returns at once. */
export const createHandler = (ports: Ports): SqsHandler =>
  createSqsHandler(ports, ({ endsAt, memoryMb }) => async ({ body }) => {
    loopMessage.parse(JSON.parse(body));
    const until = shiftEnd(ports.clock.now(), endsAt);
    if (!ports.relayOn || until <= ports.clock.now()) return;
    const callRelay = (): Promise<void> => ports.queues.send('relay', { version: 1, type: 'tick' });

    const { posts, someLeft } = await takeClusters(ports, { until, memoryMb });
    const shift = Promise.all(posts.map((held) => relayCluster(ports, held)));
    if (someLeft) await callRelay().catch((error) => ports.logger.warn('Could not call another relay.', { error }));
    await shift;
    if (posts.length > 0) await callRelay();
  });
