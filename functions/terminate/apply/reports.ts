import type { Regarding } from '../../../events/report.ts';
import { removalOf } from '../../../shared/model/records/claims.ts';
import { factsOfClaim, regardingClaim, regardingNode } from '../../../shared/nodeclaims/claim-writes.ts';
import type { LeavingNode } from '../decide/decide.ts';

interface About {
  readonly regarding: Regarding[];
  readonly facts: { nodeClaim?: string; nodePool?: string; node?: string; cause: string };
}

/** The part of a report that says which node it is about, and why that node is going. */
export const about = ({ claim, node }: LeavingNode): About => ({
  regarding: [...(claim ? [regardingClaim(claim)] : []), ...(node ? [regardingNode(node)] : [])],
  facts: {
    ...(claim && factsOfClaim(claim)),
    node: node?.name ?? claim?.status.nodeName,
    cause: (claim && removalOf(claim)?.reason) ?? 'Deleted',
  },
});

export const nameOf = ({ claim, node }: LeavingNode): string =>
  node ? `Node ${node.name}` : `NodeClaim ${claim?.metadata.name}`;
