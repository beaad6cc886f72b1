import type { NodeClaim } from '../api/node-claim.ts';
import type { ClusterView } from '../cluster-view.ts';
import type { Problem } from '../input-error.ts';
import { CLAIM_ANNOTATION, type ClaimRecord, isDeleting, LAUNCH, MACHINE, MAINTENANCE, REMOVAL } from './claims.ts';
import { MOVE_ANNOTATION } from './moves.ts';

const RECORDS = new Map<string, ClaimRecord<unknown> | undefined>([
  [CLAIM_ANNOTATION.launch, LAUNCH],
  [CLAIM_ANNOTATION.machine, MACHINE],
  [CLAIM_ANNOTATION.removal, REMOVAL],
  [CLAIM_ANNOTATION.maintenance, MAINTENANCE],
]);

/** Only their form and version are checked. */
const MOVE_RECORDS: readonly string[] = [MOVE_ANNOTATION.move, MOVE_ANNOTATION.backoff, MOVE_ANNOTATION.podsSeen];

function faultIn(claim: NodeClaim, key: string, text: string): string | undefined {
  let version: unknown;
  try {
    version = JSON.parse(text)?.version;
  } catch {
    return 'It is not JSON.';
  }
  if (version !== 1) return `Its version is ${JSON.stringify(version) ?? 'missing'}, and this release reads version 1.`;
  const record = RECORDS.get(key);
  return record && record.read(claim) === undefined ? 'Its fields are not those that this release knows.' : undefined;
}

/** The records on a claim that this release cannot read, as after a rollback or an edit by hand. */
export function recordProblems(claim: NodeClaim): Problem[] {
  const { name, annotations } = claim.metadata;
  return Object.entries(annotations).flatMap(([key, text]) => {
    const isRecord =
      RECORDS.has(key) ||
      MOVE_RECORDS.includes(key) ||
      (key.startsWith('joiner.sh/') && text.startsWith('{"version":'));
    const problem = isRecord && faultIn(claim, key, text);
    if (!problem) return [];
    return {
      where: `NodeClaim/${name}: metadata.annotations["${key}"]`,
      problem,
      effect: 'The claim, its machine and its Node are left alone.',
      fix: `Deploy the release that wrote it. To be rid of the claim instead, run "kubectl delete nodeclaim ${name} --wait=false" and then "kubectl annotate nodeclaim ${name} ${key}-".`,
    };
  });
}

/** Claims that are rejected only for a record. Nothing acts on them, but they still count against their pool. */
export const unreadableClaims = ({ rejected }: Partial<Pick<ClusterView, 'rejected'>>): NodeClaim[] =>
  (rejected ?? []).flatMap(({ claim }) => (claim && !isDeleting(claim) ? [claim] : []));
