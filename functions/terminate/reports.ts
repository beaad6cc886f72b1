import type { Regarding } from '../../events/report.ts';
import { factsOfClaim, regardingClaim, regardingNode } from '../../shared/claims/claim-writes.ts';
import type { Leaver } from '../../shared/decisions/termination/decide.ts';
import { removalOf } from '../../shared/model/claim-records.ts';

interface About {
  readonly regarding: Regarding[];
  readonly facts: { nodeClaim?: string; nodePool?: string; node?: string; cause: string };
}

/** The part of a report that says which node it is about, and why that node is going. */
export const about = ({ claim, node }: Leaver): About => ({
  regarding: [...(claim ? [regardingClaim(claim)] : []), ...(node ? [regardingNode(node)] : [])],
  facts: {
    ...(claim && factsOfClaim(claim)),
    node: node?.name ?? claim?.status.nodeName,
    cause: (claim && removalOf(claim)?.reason) ?? 'Deleted',
  },
});

export const nameOf = ({ claim, node }: Leaver): string =>
  node ? `Node ${node.name}` : `NodeClaim ${claim?.metadata.name}`;
