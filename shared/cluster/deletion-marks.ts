import type { Kube, Written } from '../kube/kube.ts';
import { objectMeta } from '../model/api/metadata.ts';
import { KIND, type KubeObject } from '../model/kinds.ts';
import { DELETION_COST, DELETION_MARKS } from '../model/pod.ts';

/** No rank takes the mark off. It is written under the pod's version, so that a value which a user has just set is never replaced. */
export async function setDeletionMark(kube: Kube, pod: KubeObject, rank?: number): Promise<Written> {
  const annotations = { [DELETION_COST]: DELETION_MARKS[rank ?? -1] ?? null };
  return kube.patch(KIND.pod, objectMeta.parse(pod.metadata), { metadata: { annotations } });
}

/** Takes Joiner's mark off every pod that has it. */
export async function clearDeletionMarks(kube: Kube): Promise<void> {
  for (let raced = true; raced; ) {
    raced = false;
    for (const pod of await kube.list(KIND.pod)) {
      if (!DELETION_MARKS.includes(Object(pod.metadata.annotations)[DELETION_COST])) continue;
      if ((await setDeletionMark(kube, pod)).outcome === 'conflict') raced = true;
    }
  }
}
