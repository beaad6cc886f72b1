import type { CapacityBuffer } from '../model/api/capacity-buffer.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { type ConditionChange, withConditions } from '../model/conditions.ts';
import { canonicalJson } from '../model/digest.ts';
import { LABEL } from '../model/labels.ts';
import type { Pod } from '../model/pod.ts';
import { unreadableClaims } from '../model/records/unreadable-claims.ts';
import { type EpochMs, SECOND_MS } from '../model/time.ts';
import type { Planner } from '../scheduling/planner.ts';
import type { Launch, Schedule } from '../scheduling/schedule.ts';
import { type Reserve, reservesOf } from './buffers.ts';
import { replicasOf } from './static-pools.ts';

export interface BufferUpdate {
  readonly buffer: CapacityBuffer;
  readonly status: CapacityBuffer['status'];
}

/** Nodes that no pod is waiting for: a static pool's replicas, and the room that CapacityBuffers keep. */
export interface SpareCapacity {
  readonly launch: readonly Launch[];
  readonly bufferUpdates: readonly BufferUpdate[];
  readonly lookAgainAt?: EpochMs;
}

const AFTER_LAUNCH_MS = 2 * SECOND_MS;
const SHORTAGE_LOOK_MS = 30 * SECOND_MS;

/** For a plan that is to buy for pods alone. */
export const withoutSpareCapacity = (view: ClusterView): ClusterView => ({
  ...view,
  capacityBuffers: [],
  pools: view.pools.map((pool) => (pool.spec.replicas ? { ...pool, spec: { ...pool.spec, replicas: 0 } } : pool)),
});

/** `forPods` is the plan for real pods, which come first. The planner is of no use afterwards. */
export function decideSpareCapacity(
  planner: Planner,
  view: ClusterView,
  forPods: Schedule,
  now: EpochMs,
): SpareCapacity {
  if (view.capacityBuffers.length > 0) planner.commit(forPods);
  const statics = staticLaunches(planner, view);
  const reserves = reservesOf(view);
  const launching = forPods.launch.length + statics.launch.length > 0;
  if (launching && reserves.length > 0) {
    // The nodes that are being bought may have room to spare, which shows once they are claims.
    return { launch: statics.launch, bufferUpdates: [], lookAgainAt: now + AFTER_LAUNCH_MS };
  }
  const pods = reserves.flatMap((reserve) => reserve.pods);
  const schedule = pods.length > 0 ? planner.place({ pods }) : { launch: [], existing: [], unschedulable: [] };
  const booting = new Set(planner.stateNodes.filter(({ state }) => state === 'booting').map(({ name }) => name));
  const isShort = statics.isShort || schedule.unschedulable.length > 0;
  return {
    launch: [...statics.launch, ...schedule.launch],
    bufferUpdates: reserves.flatMap((reserve) => bufferUpdate(reserve, conditionsOf(reserve, schedule, booting), now)),
    lookAgainAt: isShort ? now + SHORTAGE_LOOK_MS : undefined,
  };
}

function staticLaunches(planner: Planner, view: ClusterView): { launch: Launch[]; isShort: boolean } {
  const launch: Launch[] = [];
  let isShort = false;
  for (const { metadata, spec } of view.pools) {
    if (spec.replicas === undefined || metadata.deletionTimestamp !== undefined) continue;
    const unreadable = unreadableClaims(view).filter(
      (claim) => claim.metadata.labels[LABEL.nodePool] === metadata.name,
    );
    for (let count = replicasOf(metadata.name, view).length + unreadable.length; count < spec.replicas; count++) {
      const next = planner.emptyLaunch(metadata.name);
      isShort ||= !next;
      if (!next) break;
      planner.commit({ launch: [next], existing: [], unschedulable: [] });
      launch.push(next);
    }
  }
  return { launch, isShort };
}

function conditionsOf({ pods, fault }: Reserve, schedule: Schedule, booting: ReadonlySet<string>): ConditionChange[] {
  const provisioning = (status: 'True' | 'False', reason: string, message?: string): ConditionChange[] => [
    { type: 'ReadyForProvisioning', status: fault ? 'False' : 'True', reason: 'Resolved', ...fault },
    { type: 'Provisioning', status, reason, message },
  ];
  if (fault) return provisioning('False', 'NotReadyForProvisioning');
  if (pods.length === 0) return provisioning('False', 'BufferEmpty');
  const own = new Set<Pod>(pods);
  const unplaced = schedule.unschedulable.find(({ pod }) => own.has(pod));
  const coming = [...schedule.launch, ...schedule.existing.filter(({ node }) => booting.has(node))];
  return unplaced || coming.some((each) => each.pods.some((pod) => own.has(pod)))
    ? provisioning('False', 'RequiresNewCapacity', unplaced?.reason)
    : provisioning('True', 'FitsExistingCapacity');
}

function bufferUpdate(reserve: Reserve, changes: readonly ConditionChange[], now: EpochMs): BufferUpdate[] {
  const { buffer, pods, templateGeneration } = reserve;
  const observed = changes.map((change) => ({ ...change, observedGeneration: buffer.metadata.generation }));
  const status = {
    ...buffer.status,
    replicas: pods.length,
    provisioningStrategy: buffer.spec.provisioningStrategy,
    ...(templateGeneration !== undefined && {
      podTemplateRef: buffer.spec.podTemplateRef,
      podTemplateGeneration: templateGeneration,
    }),
    conditions: withConditions(buffer.status.conditions, observed, now),
  };
  return canonicalJson(status) === canonicalJson(buffer.status) ? [] : [{ buffer, status }];
}
