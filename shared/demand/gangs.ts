import type { ClusterView } from '../model/cluster-view.ts';
import { gangKeyOf } from '../model/kubernetes/pod-group.ts';
import { type Pod, podKey } from '../model/pod.ts';
import type { Refusal, Schedule } from '../scheduling/schedule.ts';

/** Each round plans again, so beyond this many, every gang that is still short is refused at once. */
const MOST_ROUNDS = 8;

/** Why the waiting members of a gang are refused, if the plan gives too few of them a place. */
function shortfallOf(members: readonly Pod[], bound: number, { unschedulable }: Schedule): Refusal | undefined {
  const [first] = members;
  const unplaced = unschedulable.filter(({ pod }) => members.includes(pod));
  const placed = bound + members.length - unplaced.length;
  if (!first?.gangSize || placed >= first.gangSize) return undefined;
  const [example] = unplaced;
  const cause = example ? `Pod ${podKey(example.pod)} has none. ${example.reason}` : 'The rest do not exist yet.';
  return {
    code: 'GangIncomplete',
    reason: `PodGroup ${first.gang?.split('/')[1]} needs ${first.gangSize} pods at once, and ${placed} could have a place. ${cause}`,
  };
}

/**
 * A scheduler binds a gang's minimum together or not at all, so nodes for a part of it would stand idle. A gang that is
 * short is taken out, newest first, which may leave room for another.
 */
export function placeWholeGangs(
  pods: readonly Pod[],
  view: ClusterView,
  place: (pods: readonly Pod[]) => Schedule,
): Schedule {
  const waiting = Map.groupBy(
    pods.filter(({ gangSize, nodeName }) => gangSize && !nodeName),
    gangKeyOf,
  );
  if (waiting.size === 0) return place(pods);
  const bound = Map.groupBy(
    view.pods.filter((pod) => pod.gang && pod.nodeName && pod.deletedAt === undefined && pod.phase !== 'Failed'),
    gangKeyOf,
  );
  const refused = new Map<Pod, Refusal>();
  for (let round = 1; ; round++) {
    const schedule = place(pods.filter((pod) => !refused.has(pod)));
    const short = [...waiting].flatMap(([key, members]) => {
      const refusal = shortfallOf(members, bound.get(key)?.length ?? 0, schedule);
      return refusal ? { key, members, refusal } : [];
    });
    if (short.length === 0)
      return {
        ...schedule,
        unschedulable: [...schedule.unschedulable, ...[...refused].map(([pod, refusal]) => ({ pod, ...refusal }))],
      };
    for (const { key, members, refusal } of round < MOST_ROUNDS ? short.slice(-1) : short) {
      waiting.delete(key);
      for (const pod of members) refused.set(pod, refusal);
    }
  }
}
