import { z } from 'zod';
import type { StandbyStock } from '../demand/standby-split.ts';
import { keepsStandby } from '../model/capacity/standby.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { claimedMachineIds } from '../model/records/claims.ts';
import type { Pass } from '../runtime/loop.ts';
import { recordType } from '../state/store.ts';

const stock = z.object({ id: z.string(), pool: z.string(), instanceType: z.string(), zone: z.string() });

/** Under the key `ready`, what launch last saw. It only shapes a plan: launch looks again before it starts one. */
export const STANDBY_STOCK = recordType('standby-stock', z.array(stock).readonly());

export async function readStandbyStock(
  { store }: Pick<Pass, 'store'>,
  { pools, claims }: ClusterView,
): Promise<StandbyStock[]> {
  const ready = pools.some(keepsStandby) ? await store.get(STANDBY_STOCK, 'ready') : undefined;
  const taken = ready && claimedMachineIds(claims);
  return ready?.filter(({ id }) => !taken?.has(id)) ?? [];
}
