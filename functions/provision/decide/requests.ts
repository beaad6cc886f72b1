import {
  endOf,
  gangOfRequest,
  isRequestedPod,
  openRequests,
  requestedPods,
} from '../../../shared/demand/gangs/requests.ts';
import type { PlannedPlaces } from '../../../shared/demand/gangs/waiting.ts';
import type { Condition } from '../../../shared/model/api/metadata.ts';
import { CHECK_CAPACITY, type ProvisioningRequest } from '../../../shared/model/api/provisioning-request.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { type ConditionChange, conditionOf, isTrue, withConditions } from '../../../shared/model/conditions.ts';
import { canonicalJson } from '../../../shared/model/digest.ts';
import { gangKeyOf } from '../../../shared/model/kubernetes/pod-group.ts';
import type { Market } from '../../../shared/model/market.ts';
import type { Pod } from '../../../shared/model/pod.ts';
import type { Moment } from '../../../shared/model/settings.ts';
import { type EpochMs, earliest, SECOND_MS } from '../../../shared/model/time.ts';
import { createPlanner, type Planner } from '../../../shared/scheduling/planner.ts';
import type { Schedule } from '../../../shared/scheduling/schedule.ts';

const LOOK_MS = 30 * SECOND_MS;

export interface RequestUpdate {
  readonly request: ProvisioningRequest;
  readonly conditions: readonly Condition[];
}

const notYet = (reason: string, message: string): ConditionChange => ({
  type: 'Provisioned',
  status: 'False',
  reason,
  message,
});

/** Kueue starts the job on this, so it is true only once every node is ready for its pods. */
function provisioned(
  request: ProvisioningRequest,
  { launch, existing, unschedulable }: PlannedPlaces,
  planner: Planner,
): ConditionChange {
  const key = gangKeyOf(gangOfRequest(request));
  const isOwn = (pod: Pod) => isRequestedPod(pod) && gangKeyOf(pod) === key;
  const unplaced = unschedulable.find(({ pod }) => isOwn(pod));
  if (unplaced) return notYet('CapacityIsNotFound', unplaced.reason);
  const booting = new Set(planner.stateNodes.flatMap(({ name, state }) => (state === 'running' ? [] : name)));
  return [...launch, ...existing.filter(({ node }) => booting.has(node))].some(({ pods }) => pods.some(isOwn))
    ? notYet('CapacityIsComing', 'Its nodes are starting.')
    : {
        type: 'Provisioned',
        status: 'True',
        reason: 'CapacityIsProvisioned',
        message: 'There is room for all of its pods.',
      };
}

/** The conditions that ProvisioningRequests should now have. `plan` has placed the pods of those that ask for a scale-up. */
export function reviewRequests(
  view: ClusterView,
  market: Market,
  plan: PlannedPlaces,
  { now, settings }: Moment,
): { updates: RequestUpdate[]; lookAgainAt?: EpochMs } {
  const isBooked = (request: ProvisioningRequest) => isTrue(request, 'Provisioned');
  const open = openRequests(view).sort((a, b) => Number(isBooked(b)) - Number(isBooked(a)));
  if (open.length === 0) return { updates: [] };
  const planner = createPlanner(view, market, settings);
  planner.commit({ existing: plan.existing, launch: [], unschedulable: [] });

  /** Room that one check has found is not found again by the next. */
  function check(pods: readonly Pod[]): Schedule {
    const schedule = planner.place({ pods, launch: false, initializedOnly: true });
    if (schedule.unschedulable.length === 0) planner.commit(schedule);
    return schedule;
  }

  function changeFor(request: ProvisioningRequest): ConditionChange[] {
    if (now >= endOf(request)) {
      const cause = conditionOf(request, 'Provisioned')?.message ?? '';
      return isBooked(request)
        ? [{ type: 'BookingExpired', status: 'True', message: 'Room is no longer kept for pods that have not come.' }]
        : [
            {
              type: 'Failed',
              status: 'True',
              reason: 'CapacityIsNotFound',
              message: `Its ValidUntilSeconds have passed. ${cause}`.trim(),
            },
          ];
    }
    const pods = requestedPods(request, view);
    if (typeof pods === 'string') return isBooked(request) ? [] : [notYet('InvalidRequest', pods)];
    const placing = request.spec.provisioningClassName === CHECK_CAPACITY ? check(pods) : plan;
    return isBooked(request) ? [] : [provisioned(request, placing, planner)];
  }

  const updates = open.flatMap((request) => {
    const conditions = withConditions(
      request.status.conditions,
      [{ type: 'Accepted', status: 'True' }, ...changeFor(request)],
      now,
    );
    return canonicalJson(conditions) === canonicalJson(request.status.conditions) ? [] : { request, conditions };
  });
  return {
    updates,
    lookAgainAt: earliest(
      open.map((request) => (isBooked(request) ? endOf(request) : Math.min(endOf(request), now + LOOK_MS))),
    ),
  };
}
