import type { Regarding } from '../../events/report.ts';
import type { Written } from '../kube/kube.ts';
import type { NodeClaim } from '../model/api/node-claim.ts';
import { type ConditionChange, withConditions } from '../model/conditions.ts';
import { KIND } from '../model/kinds.ts';
import { LABEL } from '../model/labels.ts';
import type { Node } from '../model/node.ts';
import type { Pass } from '../runtime/loop.ts';
import { nodeClaim } from '../view/karpenter.ts';

const claimIn = (written: Written): NodeClaim | undefined =>
  written.outcome === 'written' ? nodeClaim.parse(written.object) : undefined;

export interface MetadataPatch {
  /** Null removes a key. */
  readonly labels?: Readonly<Record<string, string | null>>;
  readonly annotations?: Readonly<Record<string, string | null>>;
  readonly finalizers?: readonly string[];
}

/** The claim as written, or undefined if it has changed or gone since it was read. */
export const patchClaim = async (
  pass: Pass,
  claim: NodeClaim,
  metadata: MetadataPatch,
): Promise<NodeClaim | undefined> => claimIn(await pass.kube.patch(KIND.nodeClaim, claim.metadata, { metadata }));

/** As `patchClaim`, for conditions and other status fields. */
export async function patchClaimStatus(
  pass: Pass,
  claim: NodeClaim,
  changes: readonly ConditionChange[],
  fields: Partial<NodeClaim['status']> = {},
): Promise<NodeClaim | undefined> {
  const observed = changes.map((change) => ({ ...change, observedGeneration: claim.metadata.generation }));
  const conditions = withConditions(claim.status.conditions, observed, pass.clock.now());
  return claimIn(
    await pass.kube.patch(KIND.nodeClaim, claim.metadata, { status: { ...fields, conditions } }, 'status'),
  );
}

export const regardingClaim = ({ metadata: { name, uid } }: NodeClaim): Regarding => ({ kind: 'NodeClaim', name, uid });
export const regardingNode = ({ name, uid }: Node): Regarding => ({ kind: 'Node', name, uid });

export const factsOfClaim = ({ metadata }: NodeClaim): { nodeClaim: string; nodePool?: string } => ({
  nodeClaim: metadata.name,
  nodePool: metadata.labels[LABEL.nodePool],
});
