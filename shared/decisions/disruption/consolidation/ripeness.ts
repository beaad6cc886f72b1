import { LABEL } from '../../../model/labels.ts';
import { podKey } from '../../../model/pod.ts';
import { isBufferPod } from '../../buffers.ts';
import { evictionCost } from '../disruption-cost.ts';
import type { Candidate } from '../fleet.ts';
import { type Hold, poolNamed } from '../kept.ts';
import { quietHold } from '../quiet.ts';
import type { Slate } from '../slate.ts';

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
