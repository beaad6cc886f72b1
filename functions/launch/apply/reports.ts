import type { Report } from '../../../events/report.ts';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { Rejected } from '../../../shared/model/cluster-view.ts';
import { describeProblem } from '../../../shared/model/input-error.ts';
import { KIND } from '../../../shared/model/kinds.ts';
import type { Taint } from '../../../shared/model/taints.ts';
import { factsOfClaim, regardingClaim } from '../../../shared/nodeclaims/claim-writes.ts';

export function undeclaredTaint(claim: NodeClaim, { key, effect }: Taint): Report {
  const facts = factsOfClaim(claim);
  const pool = facts.nodePool === undefined ? 'the claim' : `NodePool ${facts.nodePool}`;
  return {
    reason: 'UndeclaredTaint',
    message: `The Node of NodeClaim ${facts.nodeClaim} has the taint ${key}:${effect}, which keeps its pods off. Joiner waits for it to be lifted. If an agent lifts it, add it to the startupTaints of ${pool}; if it stays, to its taints.`,
    regarding: [regardingClaim(claim)],
    facts: { ...facts, taint: key },
  };
}

export const unreadableClaimReports = (rejected: readonly Rejected[]): Report[] =>
  rejected
    .filter(({ kind }) => kind === KIND.nodeClaim.kind)
    .map(({ kind, name, claim, problems }) => ({
      reason: 'NodeClaimUnreadable',
      message: problems.slice(0, 3).map(describeProblem).join(' '),
      regarding: [{ kind, name, uid: claim?.metadata.uid }],
      facts: claim ? factsOfClaim(claim) : { nodeClaim: name },
    }));
