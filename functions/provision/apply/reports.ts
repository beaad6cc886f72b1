import type { Regarding, Report } from '../../../events/report.ts';
import { concerning } from '../../../shared/history/concerning.ts';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import { classKey } from '../../../shared/model/market.ts';
import { type Pod, podKey } from '../../../shared/model/pod.ts';
import { toTimestamp } from '../../../shared/model/time.ts';
import { regardingClaim } from '../../../shared/nodeclaims/claim-writes.ts';
import type { Launch } from '../../../shared/scheduling/schedule.ts';
import type { PurchaseInput, Purchases } from '../decide/purchases.ts';

/** An Event is a write to the API server, and a scale-up can have thousands of pods. */
const MAX_POD_EVENTS = 5;

const regardingPods = (pods: readonly Pod[]): Regarding[] =>
  pods
    .filter(({ uid }) => uid !== undefined)
    .slice(0, MAX_POD_EVENTS)
    .map(({ name, namespace, uid }) => ({ kind: 'Pod', name, namespace, uid }));

const factsOf = ({ nodePool, instanceType, zone, capacityType, pricePerHour, listPrice, pods }: Launch) => ({
  nodePool,
  instanceType,
  zone,
  capacityType,
  pricePerHour: listPrice ?? pricePerHour,
  pods: pods.length,
});

function describe({
  nodePool,
  instanceType,
  capacityType,
  pricePerHour,
  listPrice,
  pods: [first, ...others],
}: Launch): string {
  const node = `${instanceType} (${capacityType}, $${(listPrice ?? pricePerHour).toFixed(4)} an hour) from NodePool ${nodePool}`;
  if (!first) return node;
  return `${node} for pod ${podKey(first)}${others.length > 0 ? ` and ${others.length} more` : ''}`;
}

export const nominated = (launch: Launch, claim: NodeClaim): Report => ({
  reason: 'Nominated',
  message: `NodeClaim ${claim.metadata.name} asks for ${describe(launch)}.`,
  regarding: [regardingClaim(claim), ...regardingPods(launch.pods)],
  concerns: concerning(launch.pods),
  facts: { ...factsOf(launch), nodeClaim: claim.metadata.name },
});

export const wouldLaunch = (launch: Launch): Report => ({
  reason: 'WouldLaunch',
  message: `Joiner would launch ${describe(launch)}.`,
  regarding: [],
  concerns: concerning(launch.pods),
  facts: factsOf(launch),
});

export const failedScheduling = (unplaced: Purchases['unschedulable']): Report[] =>
  [...Map.groupBy(unplaced, ({ pod, reason }) => `${pod.shape.id} ${reason}`).values()].flatMap((alike) =>
    alike.slice(0, 1).map(({ code, reason }) => ({
      reason: 'FailedScheduling' as const,
      message: reason,
      regarding: regardingPods(alike.map(({ pod }) => pod)),
      concerns: concerning(alike.map(({ pod }) => pod)),
      facts: { code, pods: alike.length },
    })),
  );

export function braked({ brakes }: Purchases, pools: readonly NodePool[]): Report[] {
  const names = new Set([...brakes.values()].map(({ nodePool }) => nodePool));
  return pools
    .filter(({ metadata }) => names.has(metadata.name))
    .map(({ metadata: { name, uid } }) => ({
      reason: 'LaunchesBraked',
      message: `Three or more claims of NodePool ${name} in a row ran none of the pods that they were bought for, so it now tries one at a time for those pods. The Events of those claims say why. Editing the pool or its class lifts this.`,
      regarding: [{ kind: 'NodePool', name, uid }],
      facts: { nodePool: name },
    }));
}

export const avoidedPlaces = ({ view, market }: PurchaseInput): Report[] =>
  view.nodeClasses.flatMap(({ ref, metadata }) =>
    (market.get(classKey(ref))?.failingPlaces ?? []).map(({ key, value, how, until }) => ({
      reason: 'PlaceAvoided',
      message: `Machines of ${value} have ${how === 'late' ? 'not joined' : 'died'}. Until ${toTimestamp(until)}, ${ref.kind} ${ref.name} launches there only for pods that can run nowhere else.`,
      regarding: [{ kind: ref.kind, name: ref.name, uid: metadata.uid }],
      facts: { nodeClass: ref.name, key, value },
    })),
  );
