import type { NodePool } from '../api/node-pool.ts';
import { conditionOf } from '../conditions.ts';
import type { ClassOffer } from '../market.ts';
import { CAPACITY_ANNOTATIONS } from './terms.ts';

/** On a NodePool, for as long as it has standby instances or asks for any. */
export const STANDBY_CONDITION = 'StandbyReady';

/** Launch looks after the standby instances of such a pool. Those of any other are orphans. */
export const keepsStandby = (pool: NodePool): boolean =>
  CAPACITY_ANNOTATIONS.standby.key in pool.metadata.annotations || conditionOf(pool, STANDBY_CONDITION) !== undefined;

export function standbyRefusalOf({ ref, standby }: ClassOffer): string | undefined {
  if (!standby) return `The machines of a ${ref.kind} cannot be prepared and stopped. Use an EC2NodeClass with AL2023.`;
  return 'refusal' in standby ? standby.refusal : undefined;
}

/** Dollars an hour for one stopped instance, which is its disks. */
export function standbyPriceOf({ standby, types }: ClassOffer, instanceType: string): number {
  const sized = types.find(({ name }) => name === instanceType)?.disk?.pricePerHour ?? 0;
  return sized + (standby && 'pricePerHour' in standby ? standby.pricePerHour : 0);
}
