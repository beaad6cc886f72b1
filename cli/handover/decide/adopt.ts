import type { ObjectMeta } from '../../../shared/model/api/metadata.ts';
import { findByName } from '../../../shared/model/api/metadata.ts';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import { KIND } from '../../../shared/model/kinds.ts';
import { LABEL, TERMINATION_FINALIZER } from '../../../shared/model/labels.ts';
import { classKey, classKeyOf } from '../../../shared/model/market.ts';
import { ADOPTED_DRIFT, isDeleting } from '../../../shared/model/records/claims.ts';
import { POOL_HASH_ANNOTATION, poolHash, recordedPoolHash } from '../../../shared/model/records/pool-hash.ts';
import { type Edit, type HandoverObjects, KARPENTER_HASH, versionKeyOf } from './edit.ts';

/** Karpenter's hashes cannot be computed here, but two that it wrote at one version can be compared. */
function differs(hashKey: string, claim: NodeClaim, owner: ObjectMeta | undefined): boolean {
  const [ours, theirs = {}] = [claim.metadata.annotations, owner?.annotations];
  const version = versionKeyOf(hashKey);
  return !!ours[hashKey] && !!theirs[hashKey] && ours[version] === theirs[version] && ours[hashKey] !== theirs[hashKey];
}

export interface Adoption {
  readonly edits: readonly Edit[];
  /** Claims that Karpenter had yet to replace. They stay drifted; no other claim drifts. */
  readonly drifted: readonly NodeClaim[];
}

export function planAdoption({ pools, claims, nodeClasses, nodes }: HandoverObjects): Adoption {
  const edits: Edit[] = [];
  const drifted: NodeClaim[] = [];
  for (const claim of claims.filter((each) => !isDeleting(each))) {
    const pool = findByName(pools, claim.metadata.labels[LABEL.nodePool]);
    const nodeClass = nodeClasses.find(({ ref }) => classKey(ref) === classKeyOf(claim));
    const metadata: Partial<ObjectMeta> = withFinalizer(claim.metadata.finalizers);
    if (pool && !recordedPoolHash(claim)) {
      const poolDrifted = differs(KARPENTER_HASH.pool, claim, pool.metadata);
      const classDrifted = differs(KARPENTER_HASH.class, claim, nodeClass?.metadata);
      if (poolDrifted || classDrifted) drifted.push(claim);
      metadata.annotations = {
        [POOL_HASH_ANNOTATION]: poolHash(pool) + (poolDrifted ? '-outdated' : ''),
        ...(classDrifted && { [ADOPTED_DRIFT]: 'NodeClassDrift' }),
      };
    }
    if (Object.keys(metadata).length > 0)
      edits.push({ kind: KIND.nodeClaim, object: claim.metadata, patch: { metadata } });
  }
  // Nodes that "joiner uninstall" set free have lost theirs.
  for (const node of nodes.filter(({ deletedAt, labels }) => deletedAt === undefined && labels[LABEL.registered])) {
    const metadata = withFinalizer(node.finalizers);
    if (metadata.finalizers) edits.push({ kind: KIND.node, object: node, patch: { metadata } });
  }
  return { edits, drifted };
}

const withFinalizer = (finalizers: readonly string[]): { finalizers?: string[] } =>
  finalizers.includes(TERMINATION_FINALIZER) ? {} : { finalizers: [...finalizers, TERMINATION_FINALIZER] };
