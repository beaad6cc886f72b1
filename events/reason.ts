import type { z } from 'zod';

/** One reason for a report: how grave it is, the facts that come with it, and a sample of them. */
export interface ReasonSpec<Facts extends z.ZodType = z.ZodType> {
  readonly severity: 'Normal' | 'Warning';
  readonly meaning: string;
  /** A CloudWatch metric that counts these reports. */
  readonly metric?: 'ClusterUnreachable' | 'LaunchFailures' | 'Stalled';
  readonly facts: Facts;
  readonly sample: z.input<Facts>;
}

export const defineReason = <Facts extends z.ZodType>(spec: ReasonSpec<Facts>): ReasonSpec<Facts> => spec;
