import { evictionCost } from '../disruption-cost.ts';
import type { Candidate } from '../fleet.ts';
import { isHold } from '../kept.ts';
import { moveOf } from '../move.ts';
import { quietHold } from '../quiet.ts';
import { rehearse } from '../rehome.ts';
import { NOTHING_TO_PLACE, type Slate } from '../slate.ts';

/** A pod whose owner has marked it as costing nothing to evict does not keep a node. */
const isEmpty = ({ movable }: Candidate): boolean => movable.every((pod) => evictionCost(pod) === 0);

/** Dearest first. A node that cannot go as Empty is left open if it may yet go for another reason. */
export function removeEmpty(slate: Slate, nodes: readonly Candidate[], isOutdated: (node: Candidate) => boolean): void {
  const empty = nodes.filter(isEmpty).sort((a, b) => (b.pricePerHour ?? 0) - (a.pricePerHour ?? 0));
  for (const node of empty) {
    const hold = quietHold(node, slate.now) ?? slate.guards.objection(node, 'Empty') ?? slate.clash([node], 'Empty');
    if (hold) {
      if (!isOutdated(node)) slate.keep(node, hold);
      continue;
    }
    const { planner, departureOf } = slate.floor();
    const departure = { ...departureOf([node]), launch: false };
    const schedule = departure.pods.length > 0 ? rehearse(planner, departure, NOTHING_TO_PLACE) : NOTHING_TO_PLACE;
    if (!isHold(schedule)) slate.accept(moveOf('Empty', [node], 'It runs no pod that needs it.'), schedule);
  }
}
