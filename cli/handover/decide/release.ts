import type { ObjectMeta } from '../../../shared/model/api/metadata.ts';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import { conditionOf, isTrue } from '../../../shared/model/conditions.ts';
import type { Problem } from '../../../shared/model/input-error.ts';
import { KIND, type Kind } from '../../../shared/model/kinds.ts';
import { LABEL } from '../../../shared/model/labels.ts';
import { classKey } from '../../../shared/model/market.ts';
import { isDeleting } from '../../../shared/model/records/claims.ts';
import { MOVE_ANNOTATION } from '../../../shared/model/records/moves.ts';
import { ROLLOUT_ANNOTATION } from '../../../shared/model/records/rollouts.ts';
import { EMPTYING_TAINT, sameTaint } from '../../../shared/model/taints.ts';
import { classKindOf, classNamed } from '../../../shared/providers/registry.ts';
import { type Edit, type HandoverObjects, KARPENTER_HASH, versionKeyOf } from './edit.ts';

const isJoinerKey = (key: string): boolean => key.startsWith('joiner.sh/');

/** Each reason why Karpenter could not keep a pool's nodes, or would remove them. */
export function releaseRefusals({ pools, claims, nodeClasses }: HandoverObjects): Problem[] {
  const problems: Problem[] = [];
  for (const pool of pools) {
    const at = (field: string): string => `NodePool/${pool.metadata.name}: spec.template.spec.${field}`;
    const { nodeClassRef, requirements } = pool.spec.template.spec;
    if (!classNamed(nodeClassRef.kind)?.isKarpenters) {
      const fix = 'Move its pods to a pool with an EC2NodeClass, then delete this pool.';
      problems.push({ where: at('nodeClassRef'), problem: `Karpenter has no ${nodeClassRef.kind}.`, fix });
    }
    for (const [index, { key }] of requirements.entries()) {
      if (!isJoinerKey(key)) continue;
      problems.push({
        where: at(`requirements[${index}].key`),
        problem: `Karpenter does not know the label ${key}, and would give it a value at random.`,
        fix: 'Use the karpenter.k8s.aws label of the same name, or remove the requirement.',
      });
    }
    const { annotations, labels } =
      nodeClasses.find(({ ref }) => classKey(ref) === classKey(nodeClassRef))?.metadata ?? {};
    const account = annotations?.[LABEL.account] ?? labels?.[LABEL.account];
    if (account) {
      problems.push({
        where: at('nodeClassRef'),
        problem: `Its class launches in account "${account}", where Karpenter would not find the instances.`,
        fix: "Move its pods to a pool in the cluster's own account, then delete this pool.",
      });
    }
  }
  // A pool that was changed to suit Karpenter may still have nodes from before.
  const stranded = claims.find(
    ({ metadata, spec }) => metadata.labels[LABEL.account] || !classNamed(spec.nodeClassRef.kind)?.isKarpenters,
  );
  if (stranded && problems.length === 0) {
    const where = `NodeClaim/${stranded.metadata.name}`;
    const problem = 'It is in another account or of a class kind that Karpenter does not have.';
    problems.push({ where, problem, fix: 'Delete it, and wait until it has gone.' });
  }
  return problems;
}

/** Claims in the midst of something that only Joiner's records can finish. */
export const unfinishedClaims = ({ claims }: HandoverObjects): NodeClaim[] =>
  claims.filter(
    (claim) => !isDeleting(claim) && (!isTrue(claim, 'Launched') || MOVE_ANNOTATION.move in claim.metadata.annotations),
  );

/** The pool settings that will have no effect under Karpenter, as sentences. */
export const lostSettings = (pools: readonly NodePool[]): string[] =>
  pools.flatMap(({ metadata }) =>
    Object.keys(metadata.annotations)
      .filter((key) => isJoinerKey(key) && key !== ROLLOUT_ANNOTATION)
      .map((key) => `Karpenter ignores the annotation ${key} on NodePool/${metadata.name}.`),
  );

/**
 * When a pool or class has no hash version, Karpenter stamps its own hash on every claim that is not Drifted.
 * So taking the versions away makes it keep exactly the nodes that Joiner would have kept.
 */
export function planRelease({ pools, claims, nodeClasses, nodes }: HandoverObjects): Edit[] {
  const versions = Object.values(KARPENTER_HASH).map(versionKeyOf);
  const claimEdits = claims.flatMap((claim) => {
    const keys = Object.keys(claim.metadata.annotations).filter(isJoinerKey);
    const stale = Object.fromEntries(
      [...keys, ...versions, ...Object.values(KARPENTER_HASH)].map((key) => [key, null]),
    );
    const reason = isTrue(claim, 'Drifted') ? conditionOf(claim, 'Drifted')?.reason : undefined;
    const hashKey = { NodePoolDrifted: KARPENTER_HASH.pool, NodeClassDrift: KARPENTER_HASH.class }[reason ?? ''];
    return annotate(KIND.nodeClaim, claim.metadata, { ...stale, ...(hashKey && { [hashKey]: 'outdated' }) });
  });
  const noVersions = Object.fromEntries(versions.map((key) => [key, null]));
  const nodeEdits = nodes.flatMap((node) => {
    const taints = node.taints.filter((taint) => !sameTaint(taint, EMPTYING_TAINT));
    return taints.length < node.taints.length ? { kind: KIND.node, object: node, patch: { spec: { taints } } } : [];
  });
  return [
    ...nodeEdits,
    ...claimEdits,
    ...pools.flatMap(({ metadata }) => annotate(KIND.nodePool, metadata, noVersions)),
    ...nodeClasses.flatMap(({ ref, metadata }) => annotate(classKindOf(ref), metadata, noVersions)),
  ];
}

function annotate(kind: Kind | undefined, object: ObjectMeta, annotations: Record<string, string | null>): Edit[] {
  const changes = Object.entries(annotations).some(([key, value]) => (object.annotations[key] ?? null) !== value);
  return kind && changes ? [{ kind, object, patch: { metadata: { annotations } } }] : [];
}
