import type { PutEventsRequest, PutEventsRequestEntry } from '@aws-sdk/client-eventbridge';
import { toTimestamp } from '../../shared/model/time.ts';
import { AwsError, arnIn, type Place, type Service } from './call.ts';
import { matchesPattern } from './event-pattern.ts';
import { jsonService } from './json-protocol.ts';

export interface BusEvent {
  readonly version: '0';
  readonly id: string;
  readonly 'detail-type': string;
  readonly source: string;
  readonly account: string;
  readonly time: string;
  readonly region: string;
  readonly resources: readonly string[];
  readonly detail: unknown;
}

export type NewEvent = Pick<BusEvent, 'source' | 'detail-type' | 'resources' | 'detail'>;

export interface EventBridge {
  readonly service: Service;
  /** Any bus name will do. Gives a function that removes the rule. */
  addRule(bus: string, pattern: object, deliver: (event: BusEvent) => void): () => void;
  /** As an AWS service does, on the default bus. */
  announce(event: NewEvent): void;
  /** An event from another bus, which keeps its account and region. */
  forward(bus: string, event: BusEvent): void;
}

const MAX_ENTRIES = 10;
const MAX_REQUEST_BYTES = 2 ** 20;

export function createEventBridge(place: Place): EventBridge {
  const rules = new Set<{ bus: string; pattern: object; deliver(event: BusEvent): void }>();
  const forward = (bus: string, event: BusEvent): void => {
    for (const rule of rules) if (rule.bus === bus && matchesPattern(rule.pattern, event)) rule.deliver(event);
  };
  const publish = (bus: string, event: NewEvent): string => {
    const id = place.newId(16);
    const time = toTimestamp(place.clock.now());
    forward(bus, { version: '0', id, account: place.accountId, region: place.region, time, ...event });
    return id;
  };
  const busOf = ({ EventBusName = 'default' }: PutEventsRequestEntry) => EventBusName.split('/').at(-1) ?? '';

  const service = jsonService({
    PutEvents({ Entries = [] }: PutEventsRequest, call) {
      if (Entries.length === 0 || Entries.length > MAX_ENTRIES || JSON.stringify(Entries).length > MAX_REQUEST_BYTES) {
        throw new AwsError('ValidationException', `Send 1 to ${MAX_ENTRIES} entries, of under 1 MB in all.`);
      }
      for (const entry of Entries) {
        const context = { 'events:source': entry.Source, 'events:detail-type': entry.DetailType };
        call.authorize(arnIn(place, 'events', `event-bus/${busOf(entry)}`), context);
      }
      const results = Entries.map((entry) => {
        const { Source: source, DetailType, Detail, Resources: resources = [] } = entry;
        if (!source || !DetailType || !Detail) return { ErrorCode: 'InvalidArgument' };
        if (source.startsWith('aws.')) return { ErrorCode: 'NotAuthorizedForSourceException' };
        const event = { source, 'detail-type': DetailType, resources, detail: JSON.parse(Detail) };
        return { EventId: publish(busOf(entry), event) };
      });
      return { Entries: results, FailedEntryCount: results.filter((result) => result.ErrorCode).length };
    },
  });

  return {
    service,
    forward,
    announce: (event) => void publish('default', event),
    addRule(bus, pattern, deliver) {
      const rule = { bus, pattern, deliver };
      rules.add(rule);
      return () => void rules.delete(rule);
    },
  };
}
