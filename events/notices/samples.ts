import { DETAIL_TYPE } from './patterns.ts';

export interface SampleFacts {
  readonly instanceId?: string;
  readonly account?: string;
  readonly region?: string;
  /** ISO 8601. */
  readonly time?: string;
  /** For a state change. */
  readonly state?: string;
  /** For maintenance, ISO 8601. */
  readonly startTime?: string;
}

/** A notice of each kind as EventBridge delivers it. No custom event may claim these sources, so send one to the queue. */
export function sampleNotice(kind: keyof typeof DETAIL_TYPE, facts: SampleFacts = {}): Record<string, unknown> {
  const { instanceId = 'i-0123456789abcdef0', account = '111111111111', region = 'us-east-1' } = facts;
  const { time = '2026-07-20T12:00:00Z', state = 'stopping', startTime = '2026-08-10T02:00:00Z' } = facts;
  const instance = { 'instance-id': instanceId };
  const eventTypeCode = 'AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED';
  const details = {
    spotWarning: { ...instance, 'instance-action': 'terminate' },
    rebalance: instance,
    stateChange: { ...instance, state },
    reservationWarning: {
      ...instance,
      'instance-action': 'terminate',
      'instance-termination-time': new Date(Date.parse(time) + 120_000).toISOString(),
    },
    health: {
      eventArn: `arn:aws:health:${region}::event/EC2/${eventTypeCode}/${eventTypeCode}_1`,
      service: 'EC2',
      eventTypeCode,
      eventTypeCategory: 'scheduledChange',
      statusCode: 'upcoming',
      eventRegion: region,
      affectedAccount: account,
      startTime: new Date(startTime).toUTCString(),
      affectedEntities: [{ entityValue: instanceId }],
    },
  };
  return {
    version: '0',
    id: '7f3c1b52-9d04-4e6a-8a11-52c0de7b90aa',
    'detail-type': DETAIL_TYPE[kind],
    source: kind === 'health' ? 'aws.health' : 'aws.ec2',
    account,
    time,
    region,
    resources: [kind === 'health' ? instanceId : `arn:aws:ec2:${region}:${account}:instance/${instanceId}`],
    detail: details[kind],
  };
}
