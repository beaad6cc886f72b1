import type { Kube, Written } from '../kube/kube.ts';
import { objectMeta } from '../model/api/metadata.ts';
import { KIND, type KubeObject } from '../model/kinds.ts';
import { DELETION_COST, GOES_FIRST } from '../model/pod.ts';

/** Under the pod's version, so that a value which a user has just written is never replaced. */
export async function setDeletionMark(kube: Kube, pod: KubeObject, isWanted: boolean): Promise<Written> {
  const annotations = { [DELETION_COST]: isWanted ? GOES_FIRST : null };
  return kube.patch(KIND.pod, objectMeta.parse(pod.metadata), { metadata: { annotations } });
}

/** Takes Joiner's mark off every pod that has it. */
export async function clearDeletionMarks(kube: Kube): Promise<void> {
  for (let raced = true; raced; ) {
    raced = false;
    for (const pod of await kube.list(KIND.pod)) {
      if (Object(pod.metadata.annotations)[DELETION_COST] !== GOES_FIRST) continue;
      if ((await setDeletionMark(kube, pod, false)).outcome === 'conflict') raced = true;
    }
  }
}
