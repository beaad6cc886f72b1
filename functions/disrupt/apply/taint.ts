import { KIND } from '../../../shared/model/kinds.ts';
import { readNode } from '../../../shared/model/kubernetes/node.ts';
import type { Node } from '../../../shared/model/node.ts';
import { isGoing } from '../../../shared/model/records/claims.ts';
import { DISRUPTED_TAINT, EMPTYING_TAINT, sameTaint, type Taint } from '../../../shared/model/taints.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import { readClaim } from '../../../shared/view/karpenter.ts';
import type { Member } from '../decide/inventory.ts';

const ATTEMPTS = 3;

const isOurs = (taint: Taint): boolean => sameTaint(taint, DISRUPTED_TAINT);

/** `change` gives the new taints, or nothing to leave the node alone. A node that has gone needs no change. */
async function changeTaints(
  pass: Pass,
  { name, claim }: Member,
  change: (node: Node) => Promise<Taint[] | undefined>,
): Promise<void> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const object = await pass.kube.get(KIND.node, { name });
    const node = object && readNode(object);
    if (!node || node.providerId !== claim.status.providerID) return;
    const taints = await change(node);
    if (!taints || (await pass.kube.patch(KIND.node, node, { spec: { taints } })).outcome !== 'conflict') return;
  }
  throw new Error(`Node ${name} kept changing while its taints were being written.`);
}

export const taint = (pass: Pass, member: Member): Promise<void> =>
  changeTaints(pass, member, async ({ taints }) => (taints.some(isOurs) ? undefined : [...taints, DISRUPTED_TAINT]));

export const untaint = (pass: Pass, member: Member): Promise<void> =>
  changeTaints(pass, member, async (node) => {
    const { taints } = node;
    if (!taints.some(isOurs)) return undefined;
    // The claim is read after the node, so a drain that has begun is either seen here or fails the patch.
    const claim = await pass.kube.get(KIND.nodeClaim, member.claim.metadata);
    return claim && !isGoing(readClaim(claim), node) ? taints.filter((each) => !isOurs(each)) : undefined;
  });

export const setEmptying = (pass: Pass, member: Member, isWanted: boolean): Promise<void> =>
  changeTaints(pass, member, async ({ taints }) => [
    ...taints.filter((each) => !sameTaint(each, EMPTYING_TAINT)),
    ...(isWanted ? [EMPTYING_TAINT] : []),
  ]);
