import { createdAtOf } from '../../../model/claim-records.ts';
import { LABEL } from '../../../model/labels.ts';
import { podKey } from '../../../model/pod.ts';
import { MINUTE_MS } from '../../../model/time.ts';
import { isBufferPod } from '../../buffers.ts';
import { evictionCost } from '../disruption-cost.ts';
import type { Candidate } from '../fleet.ts';
import { type Hold, poolNamed } from '../kept.ts';
import type { Policy } from '../policy.ts';
import { quietHold } from '../quiet.ts';
import type { Slate } from '../slate.ts';
import { movesUnderway } from '../underway.ts';

/** A replacement that is slower than this holds up no other move. */
const LONGEST_TURN_MS = 3 * MINUTE_MS;

/** Why a node is no subject for the search, whatever that might find. */
export const unripeHold = (slate: Slate, node: Candidate): Hold | undefined =>
  policyHold(slate, node) ?? slate.guards.objection(node, 'Underutilized') ?? slate.clash([node], 'Underutilized');

function policyHold(slate: Slate, node: Candidate): Hold | undefined {
  const { policy, movable, labels, claim } = node;
  const quiet = quietHold(node, slate.now);
  if (policy.consolidation === 'WhenEmpty' && (!quiet || quiet.code === 'ConsolidateAfter')) {
    const pod = movable.find((each) => evictionCost(each) > 0) ?? movable[0];
    if (!pod) return bufferHold(slate, node);
    const reason = `It runs pod ${podKey(pod)}, and NodePool ${policy.name} consolidates only empty nodes.`;
    return { code: 'NotEmpty', reason, holder: poolNamed(policy.name) };
  }
  if (quiet || node.pricePerHour !== undefined) return quiet;
  const { kind, name } = claim.spec.nodeClassRef;
  const type = `${labels[LABEL.capacityType] ?? 'on-demand'} ${labels[LABEL.instanceType] ?? 'node of unknown type'}`;
  return { code: 'Unpriced', reason: `${kind} ${name} gives no price for a ${type}.`, holder: { kind, name } };
}

/** For a node with no pods of its own that still could not be removed. */
export function bufferHold({ floor }: Slate, node: Candidate): Hold | undefined {
  const { pods, crowded } = floor().departureOf([node]);
  const { namespace, owner } = pods.find(isBufferPod) ?? {};
  if (!owner) return crowded;
  const reason = `It holds spare room for CapacityBuffer ${namespace}/${owner.name}.`;
  return { code: 'CapacityBuffer', reason, holder: { ...owner, namespace } };
}

/**
 * By pool, the wait for a consolidation that is about to drain. Its new nodes would draw the pods of any move that
 * began meanwhile, which spoils both.
 */
export function turnHolds({ fleet, now }: Slate): Map<Policy | undefined, Hold> {
  const holds = new Map<Policy | undefined, Hold>();
  for (const { record, members, replacements } of movesUnderway(fleet)) {
    const until = Math.max(0, ...replacements.map(({ claim }) => createdAtOf(claim))) + LONGEST_TURN_MS;
    if (record.reason !== 'Underutilized' || until <= now) continue;
    const reason = `It waits to see where the pods of ${members[0]?.name} land, which is being consolidated.`;
    for (const { policy } of replacements) holds.set(policy, { code: 'AwaitingMove', reason, until, passing: true });
  }
  return holds;
}
