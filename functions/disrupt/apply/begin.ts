import { isConsolidation, MOVE, MOVE_ANNOTATION, type MoveRecord } from '../../../shared/model/records/moves.ts';
import { sumResources } from '../../../shared/model/resources.ts';
import { MINUTE_MS, SECOND_MS } from '../../../shared/model/time.ts';
import { patchClaim } from '../../../shared/nodeclaims/claim-writes.ts';
import { type ClaimOptions, type CreatedClaims, createClaims } from '../../../shared/nodeclaims/create-claims.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import { hasTimeLeft } from '../../../shared/runtime/loop.ts';
import { isUnhealthy } from '../decide/health.ts';
import { type Inventory, podsOf } from '../decide/inventory.ts';
import type { Move } from '../decide/move.ts';
import { type Underway, type Undo, undo } from '../decide/underway.ts';
import { plannedReport } from './reports.ts';
import { taint } from './taint.ts';
import { undoMove } from './undo.ts';

const SHORTEST_DEADLINE_MS = 10 * MINUTE_MS;
const LEASE_ATTEMPTS = 5;

export interface Launching {
  readonly underway: Underway;
  readonly plan: Move;
}

function recordOf(pass: Pass, move: Move): MoveRecord {
  const { reason, message, members, savingPerHour, maxPricePerHour } = move;
  return {
    id: pass.newId(10),
    reason,
    message,
    claims: members.map(({ claim }) => claim.metadata.name),
    replacements: move.replacements.length,
    deadline: pass.clock.now() + Math.max(SHORTEST_DEADLINE_MS, pass.cluster.settings.registrationTimeout),
    savingPerHour,
    requests: isConsolidation(reason) ? sumResources(podsOf(members).map(({ shape }) => shape.requests)) : undefined,
    maxPricePerHour,
    abandoned: move.abandoned,
    rollback: (reason === 'Unhealthy' && !members.some(isUnhealthy)) || undefined,
  };
}

/** Records the move, then taints. In that order, a crash leaves no taint that the next pass cannot explain. */
export async function beginMove(pass: Pass, move: Move): Promise<Underway | undefined> {
  const record = recordOf(pass, move);
  const annotations = MOVE.write(record);
  const written = await Promise.all(move.members.map(({ claim }) => patchClaim(pass, claim, { annotations })));
  const underway = { record, members: move.members.filter((_, index) => written[index]), replacements: [] };
  if (written.includes(undefined)) {
    await undoMove(pass, underway, undo('One of its claims changed while the move was being planned.'));
    return undefined;
  }
  await Promise.all(move.members.map((member) => taint(pass, member)));
  return underway;
}

/** One move at a time, since each takes the capacity lease. */
export async function launchReplacements(
  pass: Pass,
  { view, market }: Inventory,
  moves: readonly Launching[],
): Promise<void> {
  const claims = [...view.claims];
  for (const { underway, plan } of moves) {
    if (!hasTimeLeft(pass)) {
      await undoMove(pass, underway, undo('The pass ran out of time.'));
      continue;
    }
    const outcome = await createWhenFree(pass, plan, {
      view: { pools: view.pools, nodes: view.nodes, claims },
      market,
      annotations: { [MOVE_ANNOTATION.replacementFor]: underway.record.id },
      leaving: plan.members.some(({ policy }) => policy?.isStatic) ? [] : underway.record.claims,
      allOrNone: true,
    });
    const created = outcome === 'busy' ? [] : outcome.created;
    claims.push(...created.map(({ claim }) => claim));
    // With only some created, the next pass finds them by their annotation and undoes the whole move.
    if (created.length === plan.replacements.length) pass.report(plannedReport('DisruptionLaunching', plan));
    else if (created.length === 0) await undoMove(pass, underway, notCreated(plan, outcome));
  }
}

/**
 * A move's own taint can make provision buy, for a waiting pod that had its place on that node. After a back-off the
 * same would happen again, so a move that must be made is planned again at once, while that claim stands.
 */
function notCreated({ reason }: Move, outcome: CreatedClaims | 'busy'): Undo {
  if (outcome === 'busy' || !outcome.isOvertaken) return undo('Its replacements were not created.', 'objection');
  return undo('Other claims were made for such pods meanwhile.', isConsolidation(reason) ? 'objection' : undefined);
}

async function createWhenFree(
  pass: Pass,
  { replacements }: Move,
  options: ClaimOptions,
): Promise<CreatedClaims | 'busy'> {
  for (let attempt = 1; ; attempt++) {
    const outcome = await createClaims(pass, replacements, options);
    if (outcome !== 'busy' || attempt === LEASE_ATTEMPTS) return outcome;
    await pass.clock.sleep(SECOND_MS / 2);
  }
}
