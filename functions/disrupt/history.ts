import { type History, type Round, round, roundOf } from '../../shared/decisions/disruption/history.ts';
import type { Underway } from '../../shared/decisions/disruption/underway.ts';
import { HOUR_MS } from '../../shared/model/time.ts';
import type { Pass } from '../../shared/runtime/loop.ts';
import type { RecordType } from '../../shared/runtime/store.ts';

const ROUND: RecordType<Round> = { name: 'disruption-round', version: 1, schema: round };

export async function readHistory({ store, storeLostAt }: Pass): Promise<History> {
  return { rounds: [...(await store.list(ROUND)).values()], lostAt: storeLostAt };
}

/** Call it before the removals, so that a crash can only count too many against an hourly cap. */
export async function recordRound(pass: Pass, moves: readonly Underway[]): Promise<void> {
  const at = pass.clock.now();
  const removed = moves.map(({ record, members }) => ({ reason: record.reason, members }));
  await pass.store.put(ROUND, `${at}-${pass.newId(6)}`, roundOf(removed, at), at + HOUR_MS);
}
