import { digest } from '../../../shared/model/digest.ts';
import { KIND } from '../../../shared/model/kinds.ts';
import { readPod } from '../../../shared/model/kubernetes/pod.ts';
import { type Pod, podKey } from '../../../shared/model/pod.ts';
import { regardingNode } from '../../../shared/nodeclaims/claim-writes.ts';
import { createClaims } from '../../../shared/nodeclaims/create-claims.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import { podNamed } from '../../../shared/workloads/pod-rules.ts';
import type { Inventory } from '../decide/inventory.ts';
import type { Resize } from '../decide/resize.ts';

/** The view may be behind: the resize may have been made, or the pod that is to leave protected or evicted since. */
async function evictIfStillNeeded(pass: Pass, { pod, node }: Resize, leaving: Pod): Promise<boolean> {
  const live = (await pass.kube.list(KIND.pod, { fieldSelector: `spec.nodeName=${node.name}` })).map((each) =>
    readPod(each),
  );
  const [growing, victim] = [pod, leaving].map((wanted) => live.find((each) => podKey(each) === podKey(wanted)));
  const stateOf = (pods: readonly Pod[]) =>
    digest(
      pods
        .map((each) => [podKey(each), each.deletedAt, each.doNotDisrupt, each.doNotEvict, each.safeToEvict].join())
        .sort(),
    );
  if (growing?.resizeDeferredAt === undefined || !victim?.uid || stateOf(live) !== stateOf(node.pods)) return false;
  return (await pass.kube.evict({ ...victim, uid: victim.uid })).outcome === 'evicted';
}

export async function stepResize(pass: Pass, resize: Resize, { view, market }: Inventory): Promise<void> {
  const { pod, node, launch, evict, refusal } = resize;
  const about = { regarding: [podNamed(pod), regardingNode(node.node)], facts: { pod: podKey(pod), node: node.name } };
  if (refusal) {
    const message = `Pod ${podKey(pod)} cannot be given room to grow on ${node.name}. ${refusal.reason}`;
    pass.report({ reason: 'ResizeBlocked', message, ...about });
  }
  if (launch) await createClaims(pass, launch, { view, market, allOrNone: true });
  if (evict && (await evictIfStillNeeded(pass, resize, evict))) {
    const message = `Evicted pod ${podKey(evict)}, so that pod ${podKey(pod)} can grow on ${node.name}.`;
    pass.report({ reason: 'EvictedForResize', message, ...about, regarding: [podNamed(evict), ...about.regarding] });
  }
}
