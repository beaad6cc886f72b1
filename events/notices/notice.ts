import { z } from 'zod';
import { DETAIL_TYPE } from './patterns.ts';

/** EC2 writes ISO 8601, and Health writes `Sat, 05 Jun 2027 15:10:09 GMT`. */
const epochMs = z
  .string()
  .transform((text) => Date.parse(text))
  .pipe(z.number('Not a date and time.'));

const envelope = z.object({ account: z.string(), region: z.string(), time: epochMs });
const instance = z.object({ 'instance-id': z.string().min(1) });

const fromEc2 = <Type extends string, Detail extends z.ZodType>(type: Type, detail: Detail) =>
  envelope.extend({ source: z.literal('aws.ec2'), 'detail-type': z.literal(type), detail });

const health = envelope.extend({
  source: z.literal('aws.health'),
  'detail-type': z.literal(DETAIL_TYPE.health),
  detail: z.object({
    service: z.string(),
    eventTypeCategory: z.string(),
    eventTypeCode: z.string(),
    statusCode: z.string().optional(),
    /** The envelope names where the event was delivered, which for a backup copy or an organization is elsewhere. */
    eventRegion: z.string().optional(),
    affectedAccount: z.string().optional(),
    startTime: epochMs.optional(),
    affectedEntities: z.array(z.object({ entityValue: z.string(), status: z.string().optional() })).default([]),
  }),
});

/** Every event that the rules in `NOTICE_PATTERNS` put on interrupt's queue. */
export const awsNotice = z.discriminatedUnion('detail-type', [
  fromEc2(DETAIL_TYPE.spotWarning, instance.extend({ 'instance-action': z.string().optional() })),
  fromEc2(DETAIL_TYPE.rebalance, instance),
  fromEc2(DETAIL_TYPE.stateChange, instance.extend({ state: z.string() })),
  fromEc2(DETAIL_TYPE.reservationWarning, instance.extend({ 'instance-termination-time': epochMs.optional() })),
  health,
]);
export type AwsNotice = z.output<typeof awsNotice>;
