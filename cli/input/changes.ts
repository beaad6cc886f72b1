import type { NodeClaim } from '../../shared/model/api/node-claim.ts';
import { digest } from '../../shared/model/digest.ts';
import { KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { metadata } from '../../shared/model/kubernetes/metadata.ts';
import { describeObject, valueAt } from '../../shared/model/kubernetes/parse.ts';
import { readPod } from '../../shared/model/kubernetes/pod.ts';
import { readWorkload } from '../../shared/model/kubernetes/workloads.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { classKey, classKeyOf, classRefOf } from '../../shared/model/market.ts';
import { once } from '../../shared/model/memo.ts';
import { isFinished, type PodOwner } from '../../shared/model/pod.ts';
import { MACHINE } from '../../shared/model/records/claims.ts';
import { POOL_HASH_ANNOTATION, poolHash } from '../../shared/model/records/pool-hash.ts';
import { classNamed } from '../../shared/providers/registry.ts';
import { readClaim, readPool } from '../../shared/view/karpenter.ts';
import { createReader } from '../../shared/view/reader.ts';
import type { Remarks } from './manifests.ts';

const ROLLED_OUT = [KIND.deployment, KIND.statefulSet, KIND.daemonSet].map(({ kind }) => kind);

const ownersOf = (object: KubeObject) => metadata.safeParse(object.metadata).data?.ownerReferences ?? [];

/** Its pods, newest first. A Deployment's are known by their ReplicaSet's name, which input often lacks. */
function podsOf(
  { kind, metadata: { name, namespace } }: KubeObject,
  podsByNamespace: ReadonlyMap<unknown, KubeObject[]>,
): KubeObject[] {
  const isOwner = (owner: PodOwner) =>
    (owner.kind === kind && owner.name === name) ||
    (kind === KIND.deployment.kind &&
      owner.kind === KIND.replicaSet.kind &&
      owner.name.replace(/-[^-]+$/, '') === name);
  return (podsByNamespace.get(namespace) ?? [])
    .filter((pod) => !pod.metadata.deletionTimestamp && !isFinished(readPod(pod)) && ownersOf(pod).some(isOwner))
    .reverse();
}

/** The pods that applying `after` would end. The workload then lacks them, and so gets new ones. */
function podsEnded(before: KubeObject, after: KubeObject, pods: () => KubeObject[], remarks: Remarks): KubeObject[] {
  const [old, current] = [readWorkload(before), readWorkload(after)];
  if (old.template.shape.id === current.template.shape.id)
    return current.replicas < old.replicas ? pods().slice(0, old.replicas - current.replicas) : [];
  remarks.assume(
    `${describeObject(after)} has changed, and its rollout replaces every pod. The surge on the way is not counted.`,
  );
  return pods();
}

const differ = (field: string, a: KubeObject, b: KubeObject): boolean =>
  digest([valueAt(a, ['spec', field])]) !== digest([valueAt(b, ['spec', field])]);

/** Annotations that make a claim drift as it would from this change, whichever controller launched it. */
function driftMarker(
  before: KubeObject,
  after: KubeObject,
  remarks: Remarks,
): ((claim: NodeClaim) => object | false) | undefined {
  const { name } = after.metadata;
  if (after.kind === KIND.nodePool.kind) {
    const hash = poolHash(readPool(before));
    return ({ metadata: { labels, annotations } }) =>
      labels[LABEL.nodePool] === name && !(POOL_HASH_ANNOTATION in annotations) && { [POOL_HASH_ANNOTATION]: hash };
  }
  const hashOf = classNamed(after.kind)?.hashOf;
  if (!hashOf) return undefined;
  for (const field of ['subnetSelectorTerms', 'securityGroupSelectorTerms'].filter((each) =>
    differ(each, before, after),
  )) {
    remarks.warn(
      `${describeObject(after)}: spec.${field}: A plan cannot tell what this selects. Nodes that it no longer matches would drift.`,
    );
  }
  const hasNewImages = differ('amiSelectorTerms', before, after);
  if (hasNewImages) remarks.assume(`The new amiSelectorTerms of ${describeObject(after)} select other images.`);
  else if (hashOf(before) === hashOf(after)) return undefined;
  return (claim) => {
    const { id = '', launchedAt = 0, traits } = MACHINE.read(claim) ?? {};
    return (
      classKeyOf(claim) === classKey(classRefOf(after)) &&
      MACHINE.write({ id, launchedAt, traits: { ...traits, NodeClassDrift: 'before the change' } })
    );
  };
}

/** The objects once the controllers have reacted to those that a file replaced. Both maps are by `objectKey`. */
export function withChangesPlayed(
  objects: ReadonlyMap<string, KubeObject>,
  replaced: ReadonlyMap<string, KubeObject>,
  remarks: Remarks,
): KubeObject[] {
  const all = [...objects.values()];
  const read = createReader();
  const isValid = (object: KubeObject) => read(object)?.list !== 'rejected';
  const podsByNamespace = once(() =>
    Map.groupBy(
      all.filter((each) => each.kind === KIND.pod.kind && isValid(each)),
      (pod) => pod.metadata.namespace,
    ),
  );
  const changes = [...replaced]
    .filter(([, before]) => isValid(before))
    .map(([key, before]) => ({ before, after: objects.get(key) ?? before }));
  const ended = new Set(
    changes
      .filter(({ after }) => ROLLED_OUT.includes(after.kind ?? ''))
      .flatMap(({ before, after }) => podsEnded(before, after, () => podsOf(after, podsByNamespace()), remarks)),
  );
  const markers = changes.flatMap(({ before, after }) => driftMarker(before, after, remarks) ?? []);
  return all
    .filter((object) => !ended.has(object))
    .map((object) => {
      if (markers.length === 0 || object.kind !== KIND.nodeClaim.kind || !isValid(object)) return object;
      const annotations = Object.assign(
        {},
        object.metadata.annotations,
        ...markers.map((mark) => mark(readClaim(object))),
      );
      return { ...object, metadata: { ...object.metadata, annotations } };
    });
}
