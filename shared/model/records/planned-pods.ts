import type { NodeClaim } from '../api/node-claim.ts';
import type { Pod } from '../pod.ts';
import { SECOND_MS } from '../time.ts';

/** What a claim was bought for: `v1 <shape id>=<count> <shape id>=<count> ...`. */
export const PLANNED_PODS = 'joiner.sh/planned-pods';

/** Claims created this close together are one scale-up. */
export const SAME_SCALE_UP_MS = 15 * SECOND_MS;

const VERSION = 'v1';
const ENTRY = /^([^=]+)=([1-9]\d{0,5})$/;

export function formatPlannedPods(pods: readonly Pod[]): string {
  const counts = new Map<string, number>();
  for (const { shape } of pods) counts.set(shape.id, (counts.get(shape.id) ?? 0) + 1);
  return [VERSION, ...[...counts].map(([id, count]) => `${id}=${count}`).sort()].join(' ');
}

/** Counts by shape id. A claim with no readable record is plain room, like any other node. */
export function plannedPodsOf(claim: NodeClaim): Map<string, number> {
  const [version, ...entries] = (claim.metadata.annotations[PLANNED_PODS] ?? '').split(' ');
  const counts = new Map<string, number>();
  for (const entry of version === VERSION ? entries : []) {
    const [, id, count] = ENTRY.exec(entry) ?? [];
    if (id) counts.set(id, Number(count));
  }
  return counts;
}
