import { z } from 'zod';
import type { NodeClaim } from '../model/api/node-claim.ts';
import { conditionOf, isTrue, KEPT_CONDITION, trueSince } from '../model/conditions.ts';
import { LABEL } from '../model/labels.ts';
import { minBy } from '../model/ranking.ts';
import { createdAtOf, isDeleting } from '../model/records/claims.ts';
import { MOVE, MOVE_ANNOTATION } from '../model/records/moves.ts';
import { type EpochMs, earliest, formatDuration, MINUTE_MS, SECOND_MS } from '../model/time.ts';

export const rolloutProgress = z.object({
  pool: z.string(),
  /** Replacements that have taken over since the drift began. */
  replaced: z.int(),
  /** Drifted nodes that have not begun to drain. */
  left: z.int(),
  /** At the pace so far. Absent until a node has been replaced, and while the rollout is held. */
  secondsLeft: z.int().optional(),
  /** The code that keeps most of the rest, while none is moving. */
  heldBy: z.string().optional(),
});
export type RolloutProgress = z.infer<typeof rolloutProgress>;

/** What nodes wait for between two moves of a rollout that is going well. */
const BETWEEN_MOVES = ['AwaitingRecovery', 'AwaitingMove', 'AwaitingPods', 'Settling'];

/** A budget that has let a node go this lately sets the rollout's pace, and does not hold it. */
const BUDGET_PACES_FOR_MS = 15 * MINUTE_MS;

function progressOf(pool: string, claims: readonly NodeClaim[], now: EpochMs): RolloutProgress[] {
  const drifted = claims.filter((claim) => isTrue(claim, 'Drifted'));
  const left = drifted.filter((claim) => !isDeleting(claim));
  if (left.length === 0) return [];
  const beganAt = earliest(drifted.map((claim) => trueSince(claim, 'Drifted'))) ?? now;
  const underWay = new Set(left.flatMap((claim) => MOVE.read(claim)?.id ?? []));
  const replacements = claims.filter((claim) => {
    const move = claim.metadata.annotations[MOVE_ANNOTATION.replacementFor];
    // A first move starts in the pass that finds the drift, just before the others are marked.
    const isSince = createdAtOf(claim) >= beganAt - MINUTE_MS;
    return move !== undefined && !underWay.has(move) && isSince && !isTrue(claim, 'Drifted') && !isDeleting(claim);
  });

  const codes = left.flatMap((claim) => conditionOf(claim, KEPT_CONDITION)?.reason ?? []);
  const [commonest] =
    minBy(
      Map.groupBy(codes, (code) => code),
      ([, alike]) => -alike.length,
    ) ?? [];
  const hasJustMoved =
    drifted.some(isDeleting) || replacements.some((claim) => createdAtOf(claim) > now - BUDGET_PACES_FOR_MS);
  const isBetweenMoves = codes.some((code) => BETWEEN_MOVES.includes(code)) || (commonest === 'Budget' && hasJustMoved);
  const heldBy = underWay.size > 0 || isBetweenMoves ? undefined : commonest;
  const firstAt = earliest(replacements.map(createdAtOf));
  const secondsLeft =
    heldBy || firstAt === undefined
      ? undefined
      : Math.round(((now - firstAt) * left.length) / replacements.length / SECOND_MS);
  return [{ pool, replaced: replacements.length, left: left.length, secondsLeft, heldBy }];
}

/** How far each pool has got with its drifted nodes. It reads only the claims. */
export const rolloutsIn = (claims: readonly NodeClaim[], now: EpochMs): RolloutProgress[] =>
  [...Map.groupBy(claims, ({ metadata }) => metadata.labels[LABEL.nodePool])].flatMap(([pool, own]) =>
    pool ? progressOf(pool, own, now) : [],
  );

export function describeRollout({ pool, replaced, left, secondsLeft, heldBy }: RolloutProgress): string {
  const minutes =
    secondsLeft === undefined ? undefined : formatDuration(Math.max(1, Math.round(secondsLeft / 60)) * MINUTE_MS);
  const pace = minutes ? `About ${minutes} is left at this pace.` : 'It is too early to tell the time left.';
  return `NodePool ${pool} has replaced ${replaced} of ${replaced + left} drifted nodes. ${heldBy ? `The rest are held (${heldBy}).` : pace}`;
}
