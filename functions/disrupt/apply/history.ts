import { z } from 'zod';
import { DAY_MS, type EpochMs, HOUR_MS } from '../../../shared/model/time.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import { recordType } from '../../../shared/state/store.ts';
import { demandHistory } from '../decide/demand-trend.ts';
import { type DisruptionHistory, ROUND_KEPT_MS, round, roundOf } from '../decide/history.ts';
import type { Recovery } from '../decide/recovery.ts';
import { type DepartureRecord, departure } from '../decide/recovery.ts';
import type { Underway } from '../decide/underway.ts';

export const ROUND = recordType('disruption-round', round);
export const SEARCH = recordType('disruption-search', z.object({ at: z.number() }));

export const DEMAND = recordType('demand', demandHistory);

export const DEPARTURE = recordType('departure', departure);
/** A departure is deleted once its pods have recovered. This only ends one whose pods never do. */
const DEPARTURE_KEPT_MS = DAY_MS;

export async function readHistory(pass: Pass): Promise<DisruptionHistory> {
  const { store, storeLostAt } = pass;
  const [rounds, departures, search, demand] = await Promise.all([
    store.list(ROUND),
    store.list(DEPARTURE),
    store.get(SEARCH, 'next'),
    store.get(DEMAND, 'pools'),
  ]);
  // A search of a cluster at rest finds what the last one did, and is most of what such a cluster costs.
  const nextSearchAt = pass.routine ? pass.clock.now() + HOUR_MS : search?.at;
  return { rounds: [...rounds.values()], departures, demand, lostAt: storeLostAt, nextSearchAt };
}

export const recordNextSearch = ({ store }: Pass, at: EpochMs): Promise<void> => store.put(SEARCH, 'next', { at }, at);

/** Call it before the removals, so that a crash can only count too many against an hourly cap. */
export async function recordRound(pass: Pass, moves: readonly Underway[]): Promise<void> {
  const at = pass.clock.now();
  const removed = moves.map(({ record, members }) => ({ reason: record.reason, members }));
  await pass.store.put(ROUND, `${at}-${pass.newId(6)}`, roundOf(removed, at), at + ROUND_KEPT_MS);
}

export const recordDeparture = ({ store }: Pass, id: string, value: DepartureRecord): Promise<void> =>
  store.put(DEPARTURE, id, value, value.at + DEPARTURE_KEPT_MS);

export async function recordVerdict(
  pass: Pass,
  { id, state, departure }: Recovery,
  { departures }: DisruptionHistory,
): Promise<void> {
  if (state === 'over') await pass.store.delete(DEPARTURE, id);
  else if (departure !== departures?.get(id)) await recordDeparture(pass, id, departure);
}
