import { type NodeClaim, nodeClaim } from '../model/api/node-claim.ts';
import { isServed } from '../model/claim-records.ts';
import { KIND } from '../model/kinds.ts';
import type { Pass } from '../runtime/loop.ts';

/** Live, and without those that Joiner does not serve or cannot read. Not for deciding that a machine has no claim. */
export const listClaims = async (pass: Pass): Promise<NodeClaim[]> => (await pass.claims()).filter(isServed);

/** Undefined only if it does not exist. */
export async function getClaim(pass: Pass, name: string): Promise<NodeClaim | undefined> {
  const object = await pass.kube.get(KIND.nodeClaim, { name });
  return object && nodeClaim.parse(object);
}
