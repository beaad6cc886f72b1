import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import type { Machine } from '../../../shared/model/machine.ts';
import { awaitedStandbyOf, createdAtOf, MACHINE, openLaunches } from '../../../shared/model/records/claims.ts';
import { MINUTE_MS } from '../../../shared/model/time.ts';

/** Whether a machine belongs to any claim, even an unreadable one or one that is still waiting to learn of it. */
export function ownershipIn({
  claims,
  rejected,
}: Pick<ClusterView, 'claims' | 'rejected'>): (machine: Machine) => boolean {
  const unreadable = rejected.filter(({ kind }) => kind === 'NodeClaim' || kind === 'Node');
  const marks = new Set<string | undefined>([
    ...claims.flatMap((claim) => [claim.metadata.name, claim.status.providerID, MACHINE.read(claim)?.id]),
    ...unreadable.flatMap(({ name, providerId }) => [name, providerId]),
    ...openLaunches(claims).keys(),
    ...claims.map(awaitedStandbyOf),
  ]);
  marks.delete(undefined);
  // Only its records tie a claim to a machine that it has yet to name, so any later one without a name may be its own.
  const unnamedSince = Math.min(
    ...rejected
      .filter(({ kind, providerId }) => kind === 'NodeClaim' && providerId === undefined)
      .map(({ claim }) => (claim ? createdAtOf(claim) - MINUTE_MS : 0)),
  );
  return ({ id, providerId, claimName, launchId, launchedAt }) =>
    [id, providerId, claimName, launchId].some((mark) => marks.has(mark)) ||
    (claimName === undefined && launchedAt >= unnamedSince);
}
