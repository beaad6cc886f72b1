import type { InstanceType } from '../../../model/market.ts';
import type { InstanceSpec } from './instance-spec.ts';
import { partsOfName } from './type-labels.ts';

/** The share of each vCPU that the hourly price covers, from the EC2 User Guide. */
const BASELINES: Readonly<Record<string, number>> = {
  nano: 0.05,
  micro: 0.1,
  small: 0.2,
  medium: 0.2,
  large: 0.3,
  xlarge: 0.4,
  '2xlarge': 0.4,
  't2.xlarge': 0.225,
  't2.2xlarge': 0.17,
};

/** Dollars for each vCPU-hour above that. A t2 is throttled instead, which is counted as costing the same. */
const SURPLUS_PRICES: Readonly<Record<string, number>> = { t4g: 0.04, t8i: 0.06 };
const USUAL_SURPLUS_PRICE = 0.05;

export function burstOf({ name, vcpus }: InstanceSpec): InstanceType['burst'] {
  const { category, family, size } = partsOfName(name);
  const share = category === 't' ? (BASELINES[name] ?? BASELINES[size]) : undefined;
  return share === undefined
    ? undefined
    : { baselineCpu: Math.round(share * vcpus * 1000), pricePerCore: SURPLUS_PRICES[family] ?? USUAL_SURPLUS_PRICE };
}
