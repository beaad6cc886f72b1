export const DETAIL_TYPE = {
  spotWarning: 'EC2 Spot Instance Interruption Warning',
  rebalance: 'EC2 Instance Rebalance Recommendation',
  stateChange: 'EC2 Instance State-change Notification',
  reservationWarning: 'EC2 Capacity Reservation Instance Interruption Warning',
  health: 'AWS Health Event',
} as const;

export const ENDING_STATES = ['stopping', 'stopped', 'shutting-down', 'terminated'] as const;

/** An EventBridge event pattern, as its JSON is written. */
export interface NoticePattern {
  readonly source: readonly string[];
  readonly 'detail-type': readonly string[];
  readonly detail?: Readonly<Record<string, readonly string[]>>;
}

/** One rule each, on the default bus of every account and region that has nodes. */
export const NOTICE_PATTERNS: Readonly<Record<keyof typeof DETAIL_TYPE, NoticePattern>> = {
  spotWarning: { source: ['aws.ec2'], 'detail-type': [DETAIL_TYPE.spotWarning] },
  rebalance: { source: ['aws.ec2'], 'detail-type': [DETAIL_TYPE.rebalance] },
  stateChange: { source: ['aws.ec2'], 'detail-type': [DETAIL_TYPE.stateChange], detail: { state: ENDING_STATES } },
  reservationWarning: { source: ['aws.ec2'], 'detail-type': [DETAIL_TYPE.reservationWarning] },
  health: {
    source: ['aws.health'],
    'detail-type': [DETAIL_TYPE.health],
    detail: { service: ['EC2'], eventTypeCategory: ['scheduledChange'] },
  },
};
