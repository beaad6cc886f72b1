import type { NodeClaim } from '../model/api/node-claim.ts';
import { KIND } from '../model/kinds.ts';
import { recordProblems } from '../model/records/unreadable-claims.ts';
import { isServed } from '../providers/registry.ts';
import type { Pass } from '../runtime/loop.ts';
import { nodeClaim } from '../view/karpenter.ts';

/** Live, and without those that Joiner does not serve or cannot read. Not for deciding that a machine has no claim. */
export const listClaims = async (pass: Pass): Promise<NodeClaim[]> => (await pass.claims()).filter(isServed);

/** Undefined if it does not exist, or has a record that cannot be read and so must be left alone. */
export async function getClaim(pass: Pass, name: string): Promise<NodeClaim | undefined> {
  const object = await pass.kube.get(KIND.nodeClaim, { name });
  const claim = object && nodeClaim.parse(object);
  return claim && recordProblems(claim).length === 0 ? claim : undefined;
}
