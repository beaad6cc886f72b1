import { z } from 'zod';
import { isConsolidation } from '../../../shared/model/records/moves.ts';
import type { EpochMs } from '../../../shared/model/time.ts';
import { HOUR_MS, MINUTE_MS } from '../../../shared/model/time.ts';
import type { DemandHistory } from './demand-trend.ts';
import { podsOf } from './inventory.ts';
import type { Move } from './move.ts';
import type { DepartureRecord } from './recovery.ts';

/** What one pass removed by choice. */
export const round = z.object({
  at: z.number(),
  /** The pool of each node. */
  pools: z.array(z.string()),
  /** The shapes of the pods that consolidation evicted. */
  shapes: z.array(z.string()),
  /** By pool, how many pods that was. */
  evictions: z.record(z.string(), z.number()).optional(),
});
export type Round = z.infer<typeof round>;

/** What only the store remembers. */
export interface DisruptionHistory {
  /** The last hour's removals. */
  readonly rounds: readonly Round[];
  /** By move id, the moves whose pods are still being watched. */
  readonly departures?: ReadonlyMap<string, DepartureRecord>;
  /** When the store was last found emptied. */
  readonly lostAt?: EpochMs;
  /** A long search for consolidations found none, and the next is not due before this. */
  readonly nextSearchAt?: EpochMs;
  readonly demand?: DemandHistory;
}

export const NO_HISTORY: DisruptionHistory = { rounds: [] };

/** A move has made its pods' successors by then, unless something holds it. */
export const SUCCESSOR_MS = 5 * MINUTE_MS;
export const ROUND_KEPT_MS = HOUR_MS + SUCCESSOR_MS;

/** Keeps a stored round well within the table's limit on size. */
const MOST_SHAPES = 2000;

export function roundOf(moves: readonly Pick<Move, 'reason' | 'members'>[], at: EpochMs): Round {
  const chosen = moves.filter(({ reason }) => reason !== 'Unhealthy');
  const pools = chosen.flatMap(({ members }) => members.flatMap(({ policy }) => policy?.name ?? []));
  const consolidated = moves.flatMap(({ reason, members }) => (isConsolidation(reason) ? members : []));
  const shapes = [...new Set(podsOf(consolidated).map(({ shape }) => shape.id))].slice(0, MOST_SHAPES);
  const byPool = [...Map.groupBy(consolidated, ({ policy }) => policy?.name ?? '')];
  return {
    at,
    pools,
    shapes,
    evictions: Object.fromEntries(byPool.map(([pool, nodes]) => [pool, podsOf(nodes).length])),
  };
}
