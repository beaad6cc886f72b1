import { CLAIM_ANNOTATION, createdAtOf } from '../../../shared/model/records/claims.ts';
import { type EpochMs, SECOND_MS } from '../../../shared/model/time.ts';
import { type Inventory, isLeaving, type Member } from './inventory.ts';
import type { Hold } from './kept.ts';

/** The offers say that a rollout has begun within a minute. Until then, its new and still empty Machine must stay. */
const FOUND_FOR_MS = 90 * SECOND_MS;

/** Nothing removes a node of such a group: its pods would be evicted, and its machine would stay. */
export function frozenGroupHold({ type }: Member): Hold | undefined {
  return type?.keeps && type.keeps.count === undefined
    ? { code: 'MachineGroup', reason: type.keeps.reason }
    : undefined;
}

/** The nodes that their group would only make again, were they removed to save money. The busiest fill the minimum. */
export function minimumSizeHolds({ members }: Inventory, now: EpochMs): Map<Member, Hold> {
  const holds = new Map<Member, Hold>();
  for (const member of members.filter(({ claim }) => CLAIM_ANNOTATION.found in claim.metadata.annotations)) {
    const until = createdAtOf(member.claim) + FOUND_FOR_MS;
    if (now < until) holds.set(member, { code: 'Settling', reason: 'It has only just been adopted.', until });
  }
  const staying = members.filter((member) => member.type?.keeps?.count && !isLeaving(member) && !member.move);
  for (const group of Map.groupBy(staying, ({ type }) => type?.name).values()) {
    const { count, reason = '' } = group[0]?.type?.keeps ?? {};
    group.sort(
      (a, b) =>
        b.movable.length - a.movable.length ||
        createdAtOf(a.claim) - createdAtOf(b.claim) ||
        a.name.localeCompare(b.name),
    );
    for (const member of group.slice(0, count)) holds.set(member, { code: 'MachineGroup', reason });
  }
  return holds;
}
