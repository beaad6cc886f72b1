import { memo } from '../../model/memo.ts';
import type { Pod } from '../../model/pod.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import type { StateNode } from '../snapshot/state-nodes.ts';
import { type Axes, plus, type Vector } from '../snapshot/vector.ts';
import { attachmentsUsed } from '../snapshot/volumes.ts';
import type { Demand } from './demand.ts';
import type { Bin } from './placement.ts';
import type { PodGroup } from './pod-groups.ts';

/** A claim that several pods mount. Only the first of them on a node uses one of its attachments. */
export interface SharedVolume {
  readonly claim: string;
  readonly attachment: Vector;
  isAttachedTo(stateNode: StateNode): boolean;
}

export const sharedVolumesOf = ({ shared }: PodGroup, { mountsOf }: Snapshot, axes: Axes): SharedVolume[] =>
  shared.map((mount) => {
    const known = new Map<StateNode, boolean>();
    const mountsIt = (pod: Pod) => mountsOf(pod).some(({ claim }) => claim === mount.claim);
    const isAttachedTo = (stateNode: StateNode) => memo(known, stateNode, () => stateNode.pods.some(mountsIt));
    return { claim: mount.claim, attachment: axes.ofRequests(attachmentsUsed([mount])), isAttachedTo };
  });

/** What one more pod of the demand would take of this bin, or of a new node. */
export function requestsOn(bin: Bin | undefined, { requests, sharedVolumes }: Demand): Vector {
  let total = requests;
  for (const { claim, attachment, isAttachedTo } of sharedVolumes) {
    const isPlanned = bin?.demands.some((other) => other.sharedVolumes.some((each) => each.claim === claim));
    if (!isPlanned && !(bin?.stateNode && isAttachedTo(bin.stateNode))) total = plus(total, attachment);
  }
  return total;
}
