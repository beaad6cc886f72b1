import { z } from 'zod';
import { type ObjectMeta, objectMeta } from '../../../shared/model/api/metadata.ts';
import { KIND, type KubeObject } from '../../../shared/model/kinds.ts';
import { readPod } from '../../../shared/model/kubernetes/pod.ts';
import { RELEASED_FROM } from '../../../shared/model/labels.ts';
import { podKey } from '../../../shared/model/pod.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import type { Blockers } from '../decide/blockers.ts';
import { type Inventory, isCandidate, isLeaving, type Member } from '../decide/inventory.ts';
import { TEMPLATE_HASH_LABEL } from '../decide/lone-replicas.ts';

/*
 * A pod that loses its template hash leaves its ReplicaSet, which starts another, while Services and PDBs still
 * select it. The Deployment is never written, so no autoscaler or GitOps tool has anything to revert, and the
 * ordinary drain evicts the old pod.
 */

const podMeta = z.object({ metadata: objectMeta });

interface Released {
  readonly pod: ObjectMeta;
  readonly replicaSet: string;
  readonly hash: string;
}

const releasedAmong = (pods: readonly KubeObject[]): Released[] =>
  pods.flatMap((object) => {
    const pod = podMeta.parse(object).metadata;
    const [version, replicaSet, hash] = pod.annotations[RELEASED_FROM]?.split(' ') ?? [];
    return version === 'v1' && replicaSet && hash && !pod.deletionTimestamp ? { pod, replicaSet, hash } : [];
  });

export interface SurgeContext {
  readonly inventory: Inventory;
  readonly blockers: Blockers;
  /** The pods on the nodes, as listed. */
  readonly pods: readonly KubeObject[];
}

/** Starts a successor for each lone replica on the nodes. True once every one of those is Ready elsewhere. */
export async function surge(
  pass: Pass,
  members: readonly Member[],
  { inventory, blockers, pods }: SurgeContext,
): Promise<boolean> {
  const lone = members.filter(isCandidate).flatMap((node) => node.movable.filter((pod) => blockers.surges(node, pod)));
  const loneKeys = new Set(lone.map(podKey));
  for (const object of loneKeys.size > 0 ? pods : []) {
    if (loneKeys.has(`${object.metadata.namespace}/${object.metadata.name}`)) await release(pass, object);
  }
  const going = new Set(inventory.members.filter((each) => each.move || isLeaving(each)).map(({ name }) => name));
  const succeeded = await Promise.all(releasedAmong(pods).map((released) => hasSuccessor(pass, released, going)));
  return lone.length === 0 && succeeded.every(Boolean);
}

async function release(pass: Pass, object: KubeObject): Promise<void> {
  const { metadata } = podMeta.parse(object);
  const pod = readPod(object);
  const annotations = { [RELEASED_FROM]: `v1 ${pod.owner?.name} ${metadata.labels[TEMPLATE_HASH_LABEL]}` };
  const patch = { metadata: { annotations, labels: { [TEMPLATE_HASH_LABEL]: null } } };
  if ((await pass.kube.patch(KIND.pod, metadata, patch)).outcome !== 'written') return;
  pass.report({
    reason: 'DisruptionSurging',
    message: `Pod ${podKey(pod)} is its Deployment's only replica, so it stays until a successor is Ready.`,
    regarding: [{ kind: 'Pod', namespace: pod.namespace, name: pod.name, uid: metadata.uid }],
    facts: { pod: podKey(pod), node: pod.nodeName ?? '' },
  });
}

async function hasSuccessor(
  pass: Pass,
  { pod, replicaSet, hash }: Released,
  going: ReadonlySet<string>,
): Promise<boolean> {
  const selection = { namespace: pod.namespace, labelSelector: `${TEMPLATE_HASH_LABEL}=${hash}` };
  return (await pass.kube.list(KIND.pod, selection))
    .map((object) => readPod(object))
    .filter(({ owner, nodeName = '' }) => owner?.name === replicaSet && !going.has(nodeName))
    .some(({ ready, deletedAt }) => ready && deletedAt === undefined);
}

/** Gives released pods back. Each ReplicaSet then has one too many, and deletes the less ready. */
export async function returnSurged(pass: Pass, pods: readonly KubeObject[]): Promise<void> {
  for (const { pod, replicaSet, hash } of releasedAmong(pods)) {
    if (!(await pass.kube.get(KIND.replicaSet, { namespace: pod.namespace, name: replicaSet }))) {
      // Its Deployment was deleted meanwhile, and would have taken the pod with it.
      await pass.kube.evict(pod);
      continue;
    }
    const metadata = { annotations: { [RELEASED_FROM]: null }, labels: { [TEMPLATE_HASH_LABEL]: hash } };
    if ((await pass.kube.patch(KIND.pod, pod, { metadata })).outcome === 'conflict') {
      throw new Error(`Pod ${pod.namespace}/${pod.name} changed while it was being given back to its ReplicaSet.`);
    }
  }
}
