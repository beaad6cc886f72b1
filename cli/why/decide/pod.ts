import type { Regarding } from '../../../events/report.ts';
import { createBlockers } from '../../../functions/disrupt/decide/blockers.ts';
import type { DisruptionMoment } from '../../../functions/disrupt/decide/decide.ts';
import { isInitialized, isLeaving, takeInventory } from '../../../functions/disrupt/decide/inventory.ts';
import { KEPT_CODES, poolNamed } from '../../../functions/disrupt/decide/kept.ts';
import { dollars } from '../../../functions/disrupt/decide/move.ts';
import { pauseHold } from '../../../functions/disrupt/decide/stand-down.ts';
import { decideLaunches, type LaunchPlan } from '../../../shared/demand/launch-plan.ts';
import { findByName } from '../../../shared/model/api/metadata.ts';
import { STANDBY_CONDITION } from '../../../shared/model/capacity/standby.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { isTrue } from '../../../shared/model/conditions.ts';
import type { Market } from '../../../shared/model/market.ts';
import { classKey } from '../../../shared/model/market.ts';
import { fullPauseOn, withPausedPoolsClosed } from '../../../shared/model/pauses.ts';
import { isDaemon, isFinished, type Pod } from '../../../shared/model/pod.ts';
import type { Moment } from '../../../shared/model/settings.ts';
import { formatDuration } from '../../../shared/model/time.ts';
import { isServed } from '../../../shared/providers/registry.ts';
import type { Launch, Unplaced, UnplacedCode } from '../../../shared/scheduling/schedule.ts';
import type { Answer, Recorded } from './answer.ts';
import { whyNode } from './node.ts';
import { noPoolOffers, poolsWithDevices } from './resources.ts';

export const DEFAULT_SCHEDULER = 'default-scheduler';

type Holder = 'pool' | 'class' | 'volume' | 'pod';

/** For each reason that a pod has no place: whose setting it is, and what would change it. */
const REMEDIES: Readonly<Record<UnplacedCode, readonly [Holder, string]>> = {
  NoNodePool: ['pod', 'Apply a NodePool without replicas, and its node class.'],
  NodeClassNotReady: ['class', 'Apply the node class, or fix what its status conditions name.'],
  NoInstanceTypes: ['pool', "Loosen the pool's requirements."],
  UntoleratedTaint: ['pool', 'Add a toleration to the pod, or a pool without the taint.'],
  NodeSelectorMismatch: ['pool', "Change the pod's selector, or let a pool give that label."],
  VolumeZoneMismatch: ['volume', "Let a pool launch in the volume's zone."],
  HostPortConflict: ['pod', 'Give the pod or the DaemonSet another host port.'],
  TooLarge: ['pool', "Lower the pod's requests, or let a pool launch larger types."],
  CapacityUnavailable: ['pool', 'Wait a few minutes, or let the pool use more types, zones or capacity types.'],
  MinValuesUnmet: ['pool', "Lower the pool's minValues, or let it use more types."],
  LimitReached: ['pool', "Raise the pool's spec.limits."],
  PriceCapReached: ['pool', "Raise the pool's joiner.sh/max-price-per-hour."],
  CeilingReached: ['pod', "Raise that ceiling in the cluster's settings."],
  Asleep: ['pool', 'Wait, or run "joiner wake".'],
  TopologySpreadUnmet: ['pod', 'Let a pool launch in the domain that is short, or loosen the constraint.'],
  PodAffinityUnmet: ['pod', 'Start the pods that it must be near, or loosen its affinity.'],
  PodAntiAffinityUnmet: ['pod', 'Let a pool launch in more domains, or loosen the anti-affinity.'],
  VolumeNotReady: ['volume', 'Create or bind the PersistentVolumeClaim.'],
  DeviceMismatch: [
    'pod',
    'Change the claim, let the pool use types that have such devices, or state them in a NodeOverlay.',
  ],
  GangIncomplete: ['pod', "Make room for the whole gang, or lower its PodGroup's minimum."],
  SchedulingGated: ['pod', 'Have the controller that set the scheduling gate remove it.'],
  Unsupported: ['pod', 'Remove that field, or run the pod on nodes that something else provides.'],
  NoRoom: ['pod', 'Make room on a node, or let a pool launch one.'],
};

export interface PodCircumstances {
  /** The pod's own, oldest first. */
  readonly events?: readonly Recorded[];
  /** Set for a pod of a real cluster, where Joiner waits for a scheduler's verdict: the name of its scheduler. */
  readonly scheduler?: string;
}

/** The plan of the next pass, with the pods that no scheduler has tried yet. */
export const launchesFor = (view: ClusterView, market: Market, { now, settings }: Moment): LaunchPlan =>
  decideLaunches(view, market, { now, settings, untried: true });

/** Why a pod waits, or where it is and whether it will stay. */
export function whyPod(
  view: ClusterView,
  market: Market,
  at: DisruptionMoment,
  pod: Pod,
  { events = [], scheduler }: PodCircumstances = {},
): Answer {
  if (isFinished(pod)) return { code: 'Finished', reason: `It has ${pod.phase.toLowerCase()}, and needs no node.` };
  if (pod.nodeName !== undefined) return bound(view, market, at, pod, pod.nodeName);
  if (pod.deletedAt !== undefined) return { code: 'Finished', reason: 'It is being deleted, and needs no node.' };
  if (scheduler !== undefined && pod.unschedulableSince === undefined && !pod.gated) return untried(pod, scheduler, at);
  if (isDaemon(pod)) {
    const change = 'Give the DaemonSet a higher priority, or annotate the NodePool joiner.sh/daemon-drift=true.';
    const holder = pod.owner && { ...pod.owner, namespace: pod.namespace };
    const reason = 'It can run only on its own node, so no new node would help it.';
    return { code: 'DaemonPod', reason, holder, change };
  }
  const plan = launchesFor(view, market, at);
  const unplaced = plan.unschedulable.find((each) => each.pod === pod);
  if (unplaced) return withoutDevices(view, market, at, unplaced) ?? refused(view, unplaced);
  const launchIn = ({ launch }: LaunchPlan) => launch.find(({ pods }) => pods.includes(pod));
  const open = withPausedPoolsClosed(view, at.pauses ?? []);
  const launch = (open !== view && launchIn(launchesFor(open, market, at))) || launchIn(plan);
  if (launch) return unbought(view, launch, at, events);
  return placed(view, market, at, plan.existing.find(({ pods }) => pods.includes(pod))?.node ?? '');
}

function untried({ namespace, name, createdAt }: Pod, scheduler: string, { now }: Moment): Answer {
  const reason = `Its scheduler, ${scheduler}, has neither bound it nor marked it Unschedulable in ${formatDuration(now - createdAt)}. Joiner buys only for pods that a scheduler has turned down.`;
  const change =
    scheduler === DEFAULT_SCHEDULER
      ? 'Wait a few seconds, and then see that kube-scheduler is running.'
      : `See that ${scheduler} is running and has admitted the pod, or remove spec.schedulerName.`;
  return { code: 'NotTried', reason, holder: { kind: 'Pod', namespace, name }, change };
}

function withoutDevices(
  view: ClusterView,
  market: Market,
  at: Moment,
  { pod, code, nodePool }: Unplaced,
): Answer | undefined {
  const found = nodePool !== undefined && code !== 'NodeClassNotReady' && poolsWithDevices(view, market, at, pod);
  if (!found || found.pools.some(({ metadata }) => metadata.name === nodePool)) return undefined;
  // A pool whose class is not ready may be the one that was meant for it.
  const unready = view.pools.filter(({ spec }) => {
    const offer = market.get(classKey(spec.template.spec.nodeClassRef));
    return !offer || offer.notReady;
  });
  const pools = found.pools.length > 0 ? found.pools : unready.filter(isServed);
  if (pools.length === 0) return noPoolOffers(market, pod, found.resource);
  const unplaced = launchesFor({ ...view, pools }, market, at).unschedulable.find((each) => each.pod === pod);
  return unplaced && refused(view, unplaced);
}

function bound(view: ClusterView, market: Market, at: DisruptionMoment, pod: Pod, node: string): Answer {
  const inventory = takeInventory(view, market);
  const member = inventory.members.find(({ name }) => name === node);
  const blocker = createBlockers(inventory, at.now).ofPod(pod);
  if (member && isLeaving(member)) {
    const reason = `It is on node ${node}, which is being drained. ${blocker?.reason ?? 'Nothing stops its eviction.'}`;
    const holder = blocker?.holder ?? { kind: 'Node', name: node };
    return { code: 'Draining', reason, holder, change: KEPT_CODES[blocker?.code ?? 'Terminating'] };
  }
  const reason = [`It is on node ${node}.`, blocker?.reason].filter(Boolean).join(' ');
  return { code: 'Bound', reason, holder: { kind: 'Node', name: node }, change: `See "joiner why node ${node}".` };
}

function refused(view: ClusterView, { pod, code, reason, nodePool, volumeClaim }: Unplaced): Answer {
  const [kind, change] = REMEDIES[code];
  const pool = findByName(view.pools, nodePool);
  const volume = volumeClaim?.split('/')[1];
  const nodeClass = pool?.spec.template.spec.nodeClassRef;
  const holders: Record<Holder, Regarding | undefined> = {
    pool: pool && poolNamed(pool.metadata.name),
    class: nodeClass && { kind: nodeClass.kind, name: nodeClass.name },
    volume:
      volume === undefined ? undefined : { kind: 'PersistentVolumeClaim', namespace: pod.namespace, name: volume },
    pod: undefined,
  };
  return { code, reason, holder: holders[kind] ?? { kind: 'Pod', namespace: pod.namespace, name: pod.name }, change };
}

function unbought(
  view: ClusterView,
  launch: Launch,
  { pauses = [] }: DisruptionMoment,
  events: readonly Recorded[],
): Answer {
  const { nodePool, capacityType, instanceType, zone, pricePerHour } = launch;
  const holder = poolNamed(nodePool);
  const paused = pauseHold(fullPauseOn(pauses, nodePool));
  if (paused) return { ...paused, change: KEPT_CODES.Paused };
  const last = events.at(-1);
  if (last?.code === 'LaunchesBraked') {
    const change =
      "Fix what stopped the pool's last claims, which their Events name. Editing the pool or its class lifts the brake.";
    return { code: 'LaunchesBraked', reason: last.message, holder, change };
  }
  // Ceilings and a whole cluster's sleep are the deployment's settings, which a kubeconfig does not reach.
  if (last?.code === 'CeilingReached' || last?.code === 'Asleep')
    return { code: last.code, reason: last.message, holder, change: REMEDIES[last.code][1] };
  const node = `${capacityType} ${instanceType} in ${zone} (${dollars(pricePerHour)} an hour)`;
  // Shortages and refused launches are known only to the running Joiner.
  const said = last?.reason === 'FailedScheduling' ? ` When it last looked, it said: ${last.message}` : '';
  const pool = findByName(view.pools, nodePool);
  const standby = pool && isTrue(pool, STANDBY_CONDITION) ? ', or start a standby instance that fits' : '';
  const change = 'Wait a few seconds. If no NodeClaim appears, run "joiner doctor".';
  return { code: 'WouldLaunch', reason: `Joiner would launch one ${node} for it${standby}.${said}`, holder, change };
}

function placed(view: ClusterView, market: Market, at: DisruptionMoment, node: string): Answer {
  const member = takeInventory(view, market).members.find(({ name }) => name === node);
  if (member && !isInitialized(member)) {
    const holder = { kind: 'NodeClaim', name: member.claim.metadata.name } as const;
    const { reason, change } = whyNode(view, market, at, holder) ?? {};
    return { code: 'NodeStarting', reason: `A node for it is on its way. ${reason}`, holder, change };
  }
  const change = 'Wait for kube-scheduler. If it refuses the node for two minutes, Joiner buys another.';
  return { code: 'FitsOnNode', reason: `It fits on node ${node}.`, holder: { kind: 'Node', name: node }, change };
}
