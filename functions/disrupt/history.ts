import { podsOf } from '../../shared/decisions/disruption/fleet.ts';
import { type History, type Round, round } from '../../shared/decisions/disruption/history.ts';
import { isConsolidation } from '../../shared/decisions/disruption/move.ts';
import type { Underway } from '../../shared/decisions/disruption/underway.ts';
import { HOUR_MS } from '../../shared/model/time.ts';
import type { Pass } from '../../shared/runtime/loop.ts';
import type { RecordType } from '../../shared/runtime/store.ts';

const ROUND: RecordType<Round> = { name: 'disruption-round', version: 1, schema: round };
/** Keeps an item well within the table's limit on size. */
const MOST_SHAPES = 2000;

export async function readHistory({ store, storeLostAt }: Pass): Promise<History> {
  return { rounds: [...(await store.list(ROUND)).values()], lostAt: storeLostAt };
}

/** Call it before the removals, so that a crash can only count too many against an hourly cap. */
export async function recordRound(pass: Pass, moves: readonly Underway[]): Promise<void> {
  const at = pass.clock.now();
  const pools = moves.flatMap(({ members }) => members.flatMap(({ policy }) => policy?.name ?? []));
  const evicted = moves.flatMap(({ record, members }) => (isConsolidation(record.reason) ? podsOf(members) : []));
  const shapes = [...new Set(evicted.map(({ shape }) => shape.id))].slice(0, MOST_SHAPES);
  await pass.store.put(ROUND, `${at}-${pass.newId(6)}`, { at, pools, shapes }, at + HOUR_MS);
}
