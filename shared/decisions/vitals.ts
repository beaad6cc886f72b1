import { z } from 'zod';
import { isDeleting, removalOf } from '../model/claim-records.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { isTrue } from '../model/conditions.ts';
import { groupBy } from '../model/group-by.ts';
import { classKindOf } from '../model/kinds.ts';
import type { Market } from '../model/market.ts';
import { isDaemon, type Pod } from '../model/pod.ts';
import { billOf, summed } from './bill.ts';
import { MOVE } from './disruption/records.ts';
import { stallsOf } from './stalls.ts';

export const vitals = z.object({
  waitingPods: z.int(),
  /** Every Node and launched machine, whoever scales it. */
  nodes: z.int(),
  /** Claims that are not Initialized yet. */
  starting: z.int(),
  pricePerHour: z.number(),
  unpricedNodes: z.int(),
  /** Nodes on their way out, counted by stage and reason. */
  moves: z.array(z.object({ stage: z.enum(['replacing', 'draining']), reason: z.string(), nodes: z.int() })),
  /** Sentences on what has been held for long. */
  stalls: z.array(z.string()).optional(),
});
export type Vitals = z.infer<typeof vitals>;

/** Keeps a stored bulletin small. */
const MOST_STALLS = 20;

/** A pod without a uid is one that Joiner only foresees. */
const isWaiting = (pod: Pod): boolean =>
  pod.unschedulableSince !== undefined && pod.uid !== undefined && pod.deletedAt === undefined && !isDaemon(pod);

/** A cluster in a few figures. */
export function vitalsOf(view: ClusterView, market: Market): Vitals {
  const claims = view.claims.filter(({ spec }) => classKindOf(spec.nodeClassRef));
  const leaving = claims.flatMap((claim): Omit<Vitals['moves'][number], 'nodes'>[] => {
    if (isDeleting(claim)) return [{ stage: 'draining', reason: removalOf(claim)?.reason ?? 'Deleted' }];
    const move = MOVE.read(claim);
    return move ? [{ stage: 'replacing', reason: move.reason }] : [];
  });
  const { nodes, pricePerHour, unpriced } = summed(billOf(view, market));
  return {
    waitingPods: view.pods.filter(isWaiting).length,
    nodes,
    starting: claims.filter((claim) => !isTrue(claim, 'Initialized') && !isDeleting(claim)).length,
    pricePerHour,
    unpricedNodes: unpriced.length,
    stalls: stallsOf(view, view.takenAt)
      .slice(0, MOST_STALLS)
      .map(({ message }) => message),
    moves: [...groupBy(leaving, ({ stage, reason }) => stage + reason).values()].flatMap((alike) =>
      alike[0] ? { ...alike[0], nodes: alike.length } : [],
    ),
  };
}
