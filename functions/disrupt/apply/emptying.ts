import { setDeletionMark } from '../../../shared/cluster/deletion-marks.ts';
import { hasStatus } from '../../../shared/kube/kube.ts';
import { KIND } from '../../../shared/model/kinds.ts';
import { readPod } from '../../../shared/model/kubernetes/pod.ts';
import type { EpochMs } from '../../../shared/model/time.ts';
import { eachAlone, type Pass } from '../../../shared/runtime/loop.ts';
import type { Disruption } from '../decide/decide.ts';
import { isEmptying, needsMarkChanged } from '../decide/emptying.ts';
import { isLeaving, type Member } from '../decide/inventory.ts';
import { setEmptying } from './taint.ts';

/** What one pass takes on. The next does the rest. */
const MOST_NODES = 20;

async function markPods(pass: Pass, { name }: Member, rank: number | undefined): Promise<void> {
  const pods = await pass.kube.list(KIND.pod, { fieldSelector: `spec.nodeName=${name}` });
  try {
    for (const pod of pods.filter((each) => needsMarkChanged(readPod(each), rank)))
      await setDeletionMark(pass.kube, pod, rank);
  } catch (error) {
    // The marks only save evictions, so a cluster may refuse them.
    if (!hasStatus(error, 403)) throw error;
  }
}

/** New pods avoid the nodes that are to empty, and scale-downs take pods from them first. */
export function markEmptying(pass: Pass, { inventory, emptying }: Disruption): Promise<EpochMs | undefined> {
  const isTainted = (member: Member) => emptying.get(member)?.tainted ?? false;
  const rankOf = (member: Member) => emptying.get(member)?.rank;
  const hasWrongTaint = (member: Member) => isEmptying(member) !== isTainted(member);
  const hasWrongMarks = (member: Member) => member.pods.some((pod) => needsMarkChanged(pod, rankOf(member)));
  const changed = inventory.members.filter(
    (member) => !isLeaving(member) && !member.move && (hasWrongTaint(member) || hasWrongMarks(member)),
  );
  return eachAlone(pass, changed.slice(0, MOST_NODES), async (member) => {
    if (hasWrongTaint(member)) await setEmptying(pass, member, isTainted(member));
    if (hasWrongMarks(member)) await markPods(pass, member, rankOf(member));
  });
}
