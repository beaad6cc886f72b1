import { EventBridgeClient, PutEventsCommand, type PutEventsRequestEntry } from '@aws-sdk/client-eventbridge';
import pMap from 'p-map';
import { EVENT_SOURCE } from '../../../events/outgoing.ts';
import type { AwsAccess } from '../../platform/aws.ts';
import type { Bus } from './backends.ts';

const ENTRIES_PER_CALL = 10;
const CALLS_AT_ONCE = 5;

export function eventBridgeBus(aws: AwsAccess, EventBusName: string): Bus {
  /** Entries fail one by one inside a 200. Those are sent once more. */
  async function put(Entries: PutEventsRequestEntry[], triesLeft = 1): Promise<void> {
    const { Entries: results = [] } = await aws.client(EventBridgeClient).send(new PutEventsCommand({ Entries }));
    const failed = Entries.filter((_entry, index) => results[index]?.ErrorCode);
    if (failed.length === 0) return;
    if (triesLeft > 0) return put(failed, triesLeft - 1);
    throw new Error(
      `EventBridge refused ${failed.length} events: ${results.find((each) => each.ErrorCode)?.ErrorCode}`,
    );
  }

  return {
    async publish(events) {
      const entries = events.map((event) => ({
        EventBusName,
        Source: EVENT_SOURCE,
        DetailType: event.reason,
        Detail: JSON.stringify(event),
      }));
      const calls = Array.from({ length: Math.ceil(entries.length / ENTRIES_PER_CALL) }, (_, index) =>
        entries.slice(index * ENTRIES_PER_CALL, (index + 1) * ENTRIES_PER_CALL),
      );
      await pMap(calls, (call) => put(call), { concurrency: CALLS_AT_ONCE });
    },
  };
}
