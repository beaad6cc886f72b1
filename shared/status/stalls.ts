import type { Regarding } from '../../events/report.ts';
import type { NodeClaim } from '../model/api/node-claim.ts';
import type { NodePool } from '../model/api/node-pool.ts';
import type { ClusterView, NodeClassSummary } from '../model/cluster-view.ts';
import {
  conditionOf,
  HELD_CONDITION,
  KEPT_CONDITION,
  POLICY_CONDITION,
  REGISTRATION_CONDITION,
} from '../model/conditions.ts';
import { LABEL } from '../model/labels.ts';
import { deletedAtOf, isDeleting, removalOf } from '../model/records/claims.ts';
import { IMAGE_SET_ASIDE, ROLLOUT } from '../model/records/rollouts.ts';
import { type EpochMs, MINUTE_MS, toTimestamp } from '../model/time.ts';
import { isServed } from '../providers/registry.ts';

/** A drain, a node or a pool may be held this long before a person is told. */
const STALLED_AFTER_MS = 15 * MINUTE_MS;
/** A drift is in less of a hurry, and often waits for a job to end. */
const DRIFT_STALLED_AFTER_MS = 30 * MINUTE_MS;

/** Something that is held, and will stay so unless a person acts. */
export interface Stall {
  readonly subject: 'drain' | 'node' | 'rollout' | 'image' | 'pool';
  /** A sentence. It speaks of the first object, and counts the others. */
  readonly message: string;
  readonly regarding: readonly Regarding[];
}

interface Held {
  readonly subject: Stall['subject'];
  /** Those that share it are one stall. */
  readonly cause: string;
  readonly since: EpochMs;
  readonly afterMs: number;
  readonly object: Regarding;
  readonly message: string;
}

function heldClaim(claim: NodeClaim): Held | undefined {
  const { name, uid, labels } = claim.metadata;
  const object = { kind: 'NodeClaim', name, uid };
  const node = claim.status.nodeName ? `Node ${claim.status.nodeName}` : `NodeClaim ${name}`;
  if (isDeleting(claim)) {
    const since = removalOf(claim)?.at ?? deletedAtOf(claim) ?? 0;
    const stage = ['Drained', 'VolumesDetached']
      .map((type) => conditionOf(claim, type))
      .find((each) => each?.status === 'Unknown');
    const message = `${node} has been leaving since ${toTimestamp(since)}. ${stage?.message ?? 'Its machine has not gone.'}`;
    const cause = `${labels[LABEL.nodePool]} ${stage?.reason}`;
    return { subject: 'drain', cause, since, afterMs: STALLED_AFTER_MS, object, message };
  }
  const held = conditionOf(claim, HELD_CONDITION);
  if (!held) return undefined;
  const since = Date.parse(held.lastTransitionTime);
  return {
    subject: 'node',
    cause: `${labels[LABEL.nodePool]} ${held.reason} ${conditionOf(claim, KEPT_CONDITION)?.reason}`,
    since,
    afterMs: held.reason === 'Drifted' ? DRIFT_STALLED_AFTER_MS : STALLED_AFTER_MS,
    object,
    message: `${node} must go (${held.reason}), and has been held since ${toTimestamp(since)}. ${held.message}`,
  };
}

function heldPool(pool: NodePool): Held[] {
  const { name, uid } = pool.metadata;
  const common = { cause: name, object: { kind: 'NodePool', name, uid } };
  const { stop } = ROLLOUT.read(pool) ?? {};
  const failing = ['Ready', POLICY_CONDITION, REGISTRATION_CONDITION]
    .map((type) => conditionOf(pool, type))
    .find((each) => each?.status === 'False');
  const held: Held[] = [];
  if (stop) {
    held.push({
      ...common,
      subject: 'rollout',
      since: 0,
      afterMs: 0,
      message: `NodePool ${name} moves no more pods. ${stop.message}`,
    });
  }
  if (failing) {
    const since = Date.parse(failing.lastTransitionTime);
    const message = `NodePool ${name} has had ${failing.type}=False since ${toTimestamp(since)}. ${failing.message}`;
    held.push({ ...common, subject: 'pool', since, afterMs: STALLED_AFTER_MS, message });
  }
  return held;
}

function heldClass(nodeClass: NodeClassSummary): Held[] {
  const images = conditionOf(nodeClass, 'AMIsReady');
  if (images?.reason !== IMAGE_SET_ASIDE) return [];
  const { kind, name } = nodeClass.ref;
  const object = { kind, name, uid: nodeClass.metadata.uid };
  return [
    { subject: 'image', cause: name, since: 0, afterMs: 0, object, message: `${kind} ${name}: ${images.message}` },
  ];
}

/** It reads only what the loops have written on the objects, so `joiner status` needs no more than a kubeconfig. */
export function stallsOf({ claims, pools, nodeClasses }: ClusterView, now: EpochMs): Stall[] {
  const held = [
    ...pools.filter(isServed).flatMap(heldPool),
    ...nodeClasses.flatMap(heldClass),
    ...claims.filter(isServed).flatMap((claim) => heldClaim(claim) ?? []),
  ].filter(({ since, afterMs }) => now >= since + afterMs);
  held.sort((a, b) => a.since - b.since || (a.object.name < b.object.name ? -1 : 1));
  return [...Map.groupBy(held, ({ subject, cause }) => `${subject} ${cause}`).values()].flatMap(
    ([first, ...others]) => {
      if (!first) return [];
      const more =
        others.length > 0
          ? ` ${others.length} more of its pool ${others.length === 1 ? 'is' : 'are'} held likewise.`
          : '';
      const regarding = [first, ...others].map(({ object }) => object);
      return { subject: first.subject, message: first.message + more, regarding };
    },
  );
}
