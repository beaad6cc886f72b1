import type { CapacityBuffer } from '../model/api/capacity-buffer.ts';
import { sleepOf } from '../model/capacity/sleep.ts';
import { CAPACITY_ANNOTATIONS, withoutAnnotations } from '../model/capacity/terms.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { type ConditionChange, withConditions } from '../model/conditions.ts';
import { canonicalJson } from '../model/digest.ts';
import { LABEL } from '../model/labels.ts';
import { once } from '../model/memo.ts';
import type { Pod } from '../model/pod.ts';
import { isDeleting } from '../model/records/claims.ts';
import { unreadableClaims } from '../model/records/unreadable-claims.ts';
import type { Moment } from '../model/settings.ts';
import { type EpochMs, SECOND_MS } from '../model/time.ts';
import type { Planner } from '../scheduling/planner.ts';
import type { Launch, Schedule } from '../scheduling/schedule.ts';
import { type Reserve, reservesOf } from './buffers.ts';
import { lastingClaims, type TermsKeeper } from './pool-terms.ts';
import { replicasOf } from './static-pools.ts';

export interface BufferUpdate {
  readonly buffer: CapacityBuffer;
  readonly status: CapacityBuffer['status'];
}

/** Nodes that no pod is waiting for: a static pool's replicas, a pool's floor, and the room that CapacityBuffers keep. */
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
  pools: view.pools.map((pool) =>
    pool.spec.replicas
      ? { ...pool, spec: { ...pool.spec, replicas: 0 } }
      : withoutAnnotations(pool, [CAPACITY_ANNOTATIONS.minNodes.key]),
  ),
});

/** `forPods` is the plan for real pods, which come first. The planner is of no use afterwards. */
export function decideSpareCapacity(
  { planner, terms }: SpareBuyers,
  view: ClusterView,
  forPods: Schedule,
  at: Moment,
): SpareCapacity {
  const { now } = at;
  const commit = once(() => planner.commit(forPods));
  if (view.capacityBuffers.length > 0) commit();
  const wanted = wantedNodes({ planner, terms }, view, forPods, at);
  if (wanted.length > 0) commit();
  const kept = buy(planner, wanted);
  const steered = (launches: readonly Launch[]) =>
    terms.steer(terms.count(lastingClaims(view), forPods.launch), launches);
  const reserves = reservesOf(view);
  const launching = forPods.launch.length + kept.length > 0;
  if (launching && reserves.length > 0) {
    // The nodes that are being bought may have room to spare, which shows once they are claims.
    return { launch: steered(kept), bufferUpdates: [], lookAgainAt: now + AFTER_LAUNCH_MS };
  }
  const pods = reserves.flatMap((reserve) => reserve.pods);
  const schedule = pods.length > 0 ? planner.place({ pods }) : { launch: [], existing: [], unschedulable: [] };
  const booting = new Set(planner.stateNodes.filter(({ state }) => state === 'booting').map(({ name }) => name));
  const isShort = kept.length < wanted.length || schedule.unschedulable.length > 0;
  return {
    launch: steered([...kept, ...schedule.launch]),
    bufferUpdates: reserves.flatMap((reserve) => bufferUpdate(reserve, conditionsOf(reserve, schedule, booting), now)),
    lookAgainAt: isShort ? now + SHORTAGE_LOOK_MS : undefined,
  };
}

interface SpareBuyers {
  readonly planner: Planner;
  readonly terms: TermsKeeper;
}

/** A node that a pool lacks whatever its pods need. Asking gives the launch for it, within what limits are left by then. */
type WantedNode = () => Launch | undefined;

function wantedNodes({ planner, terms }: SpareBuyers, view: ClusterView, forPods: Schedule, at: Moment): WantedNode[] {
  return view.pools.flatMap((pool) => {
    const { name, deletionTimestamp } = pool.metadata;
    const { replicas } = pool.spec;
    if (deletionTimestamp !== undefined || (replicas === undefined ? !terms.pools.has(name) : sleepOf(pool, at)))
      return [];
    const unreadable = unreadableClaims(view).filter(({ metadata }) => metadata.labels[LABEL.nodePool] === name);
    if (replicas !== undefined) {
      const length = replicas - replicasOf(name, view).length - unreadable.length;
      return Array.from({ length }, () => () => planner.emptyLaunch(name));
    }
    const nodes = terms.count([...view.claims.filter((claim) => !isDeleting(claim)), ...unreadable], forPods.launch);
    return terms.lackingZones(name, nodes).map((zone) => () => terms.launchIn(name, zone));
  });
}

function buy(planner: Planner, wanted: readonly WantedNode[]): Launch[] {
  return wanted.flatMap((ask) => {
    const launch = ask();
    if (launch) planner.commit({ launch: [launch], existing: [], unschedulable: [] });
    return launch ?? [];
  });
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
