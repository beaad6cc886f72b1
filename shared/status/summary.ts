import { z } from 'zod';
import { capacityNotesOf } from '../demand/capacity-notes.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { isTrue } from '../model/conditions.ts';
import type { Market } from '../model/market.ts';
import { isDaemon, type Pod } from '../model/pod.ts';
import { isDeleting, removalOf } from '../model/records/claims.ts';
import { MOVE } from '../model/records/moves.ts';
import { DEFAULT_SETTINGS, type Settings } from '../model/settings.ts';
import { isServed } from '../providers/registry.ts';
import { billOf, summed } from './bill.ts';
import { rolloutProgress, rolloutsIn } from './rollout-progress.ts';
import { stallsOf } from './stalls.ts';

export const summary = z.object({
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
  rollouts: z.array(rolloutProgress).optional(),
  /** Sentences on ceilings, sleep, floors, shares and standby. */
  capacity: z.array(z.string()).optional(),
});
export type ClusterSummary = z.infer<typeof summary>;

/** Keeps the stored summary small. */
const MOST_STALLS = 20;

/** A pod without a uid is one that Joiner only foresees. */
const isWaiting = (pod: Pod): boolean =>
  pod.unschedulableSince !== undefined && pod.uid !== undefined && pod.deletedAt === undefined && !isDaemon(pod);

/** A cluster in a few figures. */
export function summaryOf(view: ClusterView, market: Market, settings: Settings = DEFAULT_SETTINGS): ClusterSummary {
  const claims = view.claims.filter(isServed);
  const leaving = claims.flatMap((claim): Omit<ClusterSummary['moves'][number], 'nodes'>[] => {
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
    rollouts: rolloutsIn(claims, view.takenAt),
    capacity: capacityNotesOf(view, market, { now: view.takenAt, settings }).slice(0, MOST_STALLS),
    stalls: stallsOf(view, view.takenAt)
      .slice(0, MOST_STALLS)
      .map(({ message }) => message),
    moves: [...Map.groupBy(leaving, ({ stage, reason }) => stage + reason).values()].flatMap((alike) =>
      alike[0] ? { ...alike[0], nodes: alike.length } : [],
    ),
  };
}
