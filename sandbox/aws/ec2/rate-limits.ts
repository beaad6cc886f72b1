import { SECOND_MS } from '../../../shared/model/time.ts';
import { AwsError } from '../call.ts';
import type { Ec2State } from './state.ts';

export interface RateLimits {
  /** Whether the bucket, named for an operation or a resource, had the tokens. */
  take(bucket: string, tokens?: number): boolean;
  /** As `take`, but throws what EC2 answers. */
  spend(bucket: string, tokens?: number): void;
}

type Rate = readonly [burst: number, perSecond: number];

// From https://docs.aws.amazon.com/ec2/latest/devguide/ec2-api-throttling.html
const DESCRIBE: Rate = [100, 20];
const MUTATE: Rate = [50, 5];
const RATES: Readonly<Record<string, Rate>> = {
  TerminateInstances: [100, 5],
  CreateTags: [100, 10],
  'launched instances': [1000, 2],
  'terminated instances': [1000, 20],
};

export function createRateLimits({ place, behaviour }: Ec2State): RateLimits {
  const buckets = new Map<string, { tokens: number; at: number }>();
  const take = (name: string, tokens = 1): boolean => {
    if (!behaviour.rateLimits) return true;
    const [burst, perSecond] = RATES[name] ?? (name.startsWith('Describe') ? DESCRIBE : MUTATE);
    const now = place.clock.now();
    const before = buckets.get(name) ?? { tokens: burst, at: now };
    const held = Math.min(burst, before.tokens + ((now - before.at) / SECOND_MS) * perSecond);
    if (held < tokens) return false;
    buckets.set(name, { tokens: held - tokens, at: now });
    return true;
  };
  return {
    take,
    spend(name, tokens) {
      if (!take(name, tokens)) throw new AwsError('RequestLimitExceeded', 'Request limit exceeded.', 503);
    },
  };
}
