import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { Webhook } from '../../../shared/model/capacity/webhooks.ts';
import type { ClusterView, PodDisruptionBudget } from '../../../shared/model/cluster-view.ts';
import { conditionOf, isTrue } from '../../../shared/model/conditions.ts';
import type { Machine } from '../../../shared/model/machine.ts';
import type { Market } from '../../../shared/model/market.ts';
import { once } from '../../../shared/model/memo.ts';
import { isDisrupted, isReady, type Node } from '../../../shared/model/node.ts';
import { holdsDrain, type Pause } from '../../../shared/model/pauses.ts';
import type { Pod } from '../../../shared/model/pod.ts';
import { isServing, podKey } from '../../../shared/model/pod.ts';
import {
  awaitedStandbyOf,
  createdAtOf,
  deletedAtOf,
  hasMachine,
  isDeleting,
  isRequested,
  isUninstalled,
  LAUNCH,
  launchedAtOf,
  removalOf,
} from '../../../shared/model/records/claims.ts';
import { drainDeadline, UNREADY_EVICTION_MS } from '../../../shared/model/records/drain-deadline.ts';
import { plannedPodsOf } from '../../../shared/model/records/planned-pods.ts';
import type { Moment } from '../../../shared/model/settings.ts';
import { type EpochMs, earliest, MINUTE_MS, SECOND_MS } from '../../../shared/model/time.ts';
import { createPlanner } from '../../../shared/scheduling/planner.ts';
import { isPermanent } from '../../../shared/scheduling/schedule.ts';
import {
  type Blocker,
  doNotDisruptBlocker,
  lastReadyBlocker,
  type PodRules,
} from '../../../shared/workloads/pod-rules.ts';
import { type DrainStep, type DrainTerms, drainStep, hasComeBack, isAwaited } from './drain.ts';
import { drainEndsOf, lastReadyOf } from './last-ready.ts';
import type { LeavingNodes } from './leaving-nodes.ts';
import { sleepingDrainFinder } from './sleep.ts';
import { type CountedBudget, podsNotSpared } from './spare-pods.ts';

export const EXCLUDE_FROM_LOAD_BALANCERS = 'node.kubernetes.io/exclude-from-external-load-balancers';

/** Lets load balancers notice the label, and a binding that raced the taint arrive. */
const MIN_DRAIN_MS = 5 * SECOND_MS;
const SILENT_FOR_MS = 2 * MINUTE_MS;
/** Notices that leave time to have the replacement running before any pod is moved. */
const EARLY_NOTICES: readonly unknown[] = ['SpotRebalanceRecommendation', 'ScheduledMaintenance'];
const REPLACEMENT_WAIT = { leastMs: 10 * SECOND_MS, mostMs: 10 * MINUTE_MS };

/** A claim, a Node or both, as they were just read from the API server and the provider. */
export interface LeavingNode {
  readonly claim?: NodeClaim;
  readonly node?: Node;
  /** Read after the Node. Undefined when they could not be read. */
  readonly pods?: readonly Pod[];
  /** Undefined when the provider did not answer. */
  readonly machine?: Machine | 'absent';
  readonly lagMs: number;
}

export interface TerminationInput {
  readonly view: ClusterView;
  readonly rules: PodRules;
  readonly found: LeavingNodes;
  readonly leavingNodes: readonly LeavingNode[];
  /** Claims that were deleted along with their pool. They are no leaving nodes until a move has chosen them. */
  readonly poolless: readonly NodeClaim[];
  /** By key, the live pods of each workload that is at risk. Undefined where they could not be read. */
  readonly atRisk: ReadonlyMap<string, readonly Pod[] | undefined>;
  /** The PDBs whose own count is in doubt. */
  readonly counted: ReadonlyMap<PodDisruptionBudget, CountedBudget>;
  /** What can be bought. It is read only if a drain that a person asked for has a workload at risk. */
  readonly market?: Market;
  /** Names of PersistentVolumes by Node. Undefined when they could not be read. */
  readonly attachments?: ReadonlyMap<string, readonly string[]>;
  /** Read only while a pool falls asleep. */
  readonly webhooks?: readonly Webhook[];
  readonly pauses: readonly Pause[];
}

export type TerminationStage =
  | { readonly stage: 'paused' | 'awaiting-launch' | 'terminating' | 'gone' }
  | { readonly stage: 'draining'; readonly waitingFor?: string; readonly blocked?: boolean }
  | { readonly stage: 'detaching'; readonly volumes: readonly string[] };

export type TerminationStep = TerminationStage &
  Pick<DrainStep, 'evict' | 'force' | 'last' | 'lookAgainAt'> & {
    readonly leaving: LeavingNode;
    readonly deadline?: EpochMs;
  };

export interface TerminationDecision {
  readonly steps: readonly TerminationStep[];
  /** Pods of those steps that must not be evicted yet, although the API server might agree, and why. */
  readonly notSpared: ReadonlyMap<Pod, string>;
  readonly lookAgainAt?: EpochMs;
}

export const isFencedOff = (node: Node): boolean => isDisrupted(node) && EXCLUDE_FROM_LOAD_BALANCERS in node.labels;

/** Missing from a provider's read, and new enough for that to mean nothing. */
export const isOutOfSight = ({ claim, machine, lagMs }: LeavingNode, now: EpochMs): boolean =>
  claim !== undefined && typeof machine !== 'object' && now < launchedAtOf(claim) + lagMs;

/** A machine that is merely missing from a read counts as gone only when something else agrees. */
function isGone(leaving: LeavingNode, now: EpochMs): boolean {
  const { claim, node, machine } = leaving;
  if (!claim || machine === undefined) return false;
  if (machine !== 'absent') return machine.state === 'terminated';
  if (isOutOfSight(leaving, now)) return false;
  const silentSince = node && !isReady(node) ? node.conditions.find(({ type }) => type === 'Ready')?.since : undefined;
  return isTrue(claim, 'InstanceTerminating') || (silentSince !== undefined && now >= silentSince + SILENT_FOR_MS);
}

function awaitsReplacement({ claim, pods = [] }: LeavingNode, claims: readonly NodeClaim[], now: EpochMs): boolean {
  const deletedAt = claim && deletedAtOf(claim);
  if (!claim || deletedAt === undefined || !EARLY_NOTICES.includes(removalOf(claim)?.reason)) return false;
  if (now >= deletedAt + REPLACEMENT_WAIT.mostMs) return false;
  const isBootingForThem = (other: NodeClaim) =>
    !isDeleting(other) &&
    !isTrue(other, 'Initialized') &&
    createdAtOf(other) >= deletedAt &&
    pods.some(({ shape }) => plannedPodsOf(other).has(shape.id));
  return now < deletedAt + REPLACEMENT_WAIT.leastMs || claims.some(isBootingForThem);
}

/** The volume of a pod that is not being drained will stay attached however long one waits. */
function volumesToAwait(
  leaving: LeavingNode,
  { view, attachments }: TerminationInput,
  now: EpochMs,
): readonly string[] {
  const { node, pods = [] } = leaving;
  const attached = attachments?.get(node?.name ?? '') ?? [];
  if (attached.length === 0) return attached;
  const held = new Set(
    pods
      .filter((pod) => !isAwaited(pod, now) || hasComeBack(pod, chosenAt(leaving)))
      .flatMap((pod) => (pod.volumeClaims ?? []).map((name) => `${pod.namespace}/${name}`)),
  );
  const staying = new Set(
    view.volumeClaims
      .filter(({ namespace, name }) => held.has(`${namespace}/${name}`))
      .map(({ volumeName }) => volumeName),
  );
  return attached.filter((name) => !staying.has(name));
}

function drainBeganAt({ claim, node }: LeavingNode): EpochMs | undefined {
  if (!claim) return node?.deletedAt;
  const drained = conditionOf(claim, 'Drained');
  if (drained?.status === 'True') return 0;
  return drained && Date.parse(drained.lastTransitionTime);
}

const chosenAt = ({ claim, node }: LeavingNode): EpochMs =>
  (claim && (removalOf(claim)?.at ?? deletedAtOf(claim))) ?? node?.deletedAt ?? 0;

type BlockerOf = (leaving: LeavingNode, pod: Pod) => Blocker | undefined;

/** A pod that turned Ready on a leaving node after that node was read may end with the machine in this very pass. */
function latePodFinder(leavingNodes: readonly LeavingNode[]): (pod: Pod) => boolean {
  const readyOn = new Map(
    leavingNodes.flatMap(({ node, pods = [] }) => (node ? [[node.name, pods.filter(isServing).map(podKey)]] : [])),
  );
  return (pod) => readyOn.get(pod.nodeName ?? '')?.includes(podKey(pod)) === false;
}

function blockerFinder(input: TerminationInput, { now, settings }: Moment): BlockerOf {
  const { view, rules, atRisk, market } = input;
  const isLate = latePodFinder(input.leavingNodes);
  const drainEnds = once(() => drainEndsOf(view));
  const planner = once(() => market && createPlanner(view, market, settings, now));

  function isLastReady(pod: Pod): boolean {
    const key = rules.replicas.workloadOf(pod)?.key ?? '';
    if (!isServing(pod) || !atRisk.has(key)) return false;
    const pods = atRisk.get(key)?.filter((each) => !isLate(each));
    return !pods || lastReadyOf(pods, drainEnds())?.name === pod.name;
  }

  /** No successor could ever be Ready, so to wait for one would be to refuse what was asked. */
  const hasNowhereToGo = (pod: Pod): boolean =>
    rules.riskOf(pod) !== undefined ||
    (planner()
      ?.place({ pods: [pod], maxSteps: 0 })
      .unschedulable.some(isPermanent) ??
      false);

  return ({ claim }, pod) => {
    const annotated = doNotDisruptBlocker(pod, now);
    if (annotated || (claim && isUninstalled(claim))) return annotated;
    const requested = !claim || isRequested(claim);
    const risk = requested ? undefined : rules.riskOf(pod);
    if (risk) return risk;
    return isLastReady(pod) && !(requested && hasNowhereToGo(pod)) ? lastReadyBlocker(pod) : undefined;
  };
}

function termsOf(
  leaving: LeavingNode,
  deadline: EpochMs | undefined,
  { rules, blockerOf, sleepingOf }: Context,
): DrainTerms {
  const sleeping = sleepingOf(leaving.claim);
  const removal = leaving.claim && removalOf(leaving.claim);
  return {
    deadline,
    unreadyDeadline: removal?.reason === 'Unhealthy' ? removal.at + UNREADY_EVICTION_MS : undefined,
    since: chosenAt(leaving),
    budgetsEndAt: sleeping?.budgetsEndAt,
    blockerOf: (pod) => sleeping?.blockerOf(pod) ?? blockerOf(leaving, pod),
    mayEndTogether: (pods) =>
      [...Map.groupBy(pods.filter(isServing), (pod) => rules.budgetsOf(pod)[0])].every(
        ([budget, { length }]) => !budget || length <= budget.disruptionsAllowed,
      ),
  };
}

type Context = TerminationInput & {
  readonly blockerOf: BlockerOf;
  readonly sleepingOf: ReturnType<typeof sleepingDrainFinder>;
};

function stepFor(leaving: LeavingNode, input: Context, now: EpochMs): TerminationStep {
  const { claim, node, pods, machine } = leaving;
  const idle = { leaving, evict: [], force: [], last: [] };
  if (claim && !hasMachine(claim))
    return {
      ...idle,
      stage: (LAUNCH.read(claim)?.id ?? awaitedStandbyOf(claim)) === undefined ? 'gone' : 'awaiting-launch',
    };
  const gone = isGone(leaving, now);
  const dead =
    gone || (typeof machine === 'object' && (machine.state === 'stopped' || machine.state === 'terminating'));
  const deadline = dead ? now : claim && drainDeadline(claim);
  const { done, blocker, last, ...drain } = drainStep(pods ?? [], termsOf(leaving, deadline, input), now);
  const step = { ...drain, last: [], leaving, deadline };
  const final = claim ? 'terminating' : 'gone';
  if (gone) return { ...step, stage: 'gone' };
  if (!node) return { ...idle, stage: final };
  if (!dead && holdsDrain(input.pauses, claim)) return { ...idle, stage: 'paused' };
  if (deadline !== undefined && now >= deadline) return { ...step, stage: final };
  if (!done && awaitsReplacement(leaving, input.view.claims, now)) {
    const waitingFor = 'It is waiting for its replacement to be Initialized.';
    return { ...step, evict: [], stage: 'draining', waitingFor };
  }
  const settledAt = (drainBeganAt(leaving) ?? now) + MIN_DRAIN_MS;
  if (!done || !pods || !isFencedOff(node) || now < settledAt) {
    const lookAgainAt = earliest([drain.lookAgainAt, settledAt > now ? settledAt : undefined]);
    return { ...step, lookAgainAt, stage: 'draining', waitingFor: blocker?.reason, blocked: blocker?.lasting };
  }
  const volumes = volumesToAwait(leaving, input, now);
  const awaitsVolumes = now < (input.sleepingOf(claim)?.waitsUntil ?? Infinity);
  if (awaitsVolumes && (volumes.length > 0 || !input.attachments)) return { ...step, stage: 'detaching', volumes };
  return { ...step, stage: final, last };
}

/** Brisk at first, and slower for a drain that has been going on for a while. */
function pollAt({ leaving: { claim, node }, ...step }: TerminationStep, now: EpochMs): EpochMs | undefined {
  if (step.stage === 'gone' || step.stage === 'paused') return undefined;
  const ageMs = now - ((claim && deletedAtOf(claim)) ?? node?.deletedAt ?? now);
  const slowestMs = step.stage === 'draining' ? MINUTE_MS : 10 * SECOND_MS;
  // Nothing waits on a machine that has been told to end: its share of the budget is back already.
  const briskestMs = (claim && isTrue(claim, 'InstanceTerminating') ? 6 : 2) * SECOND_MS;
  return now + Math.min(slowestMs, Math.max(briskestMs, ageMs / 20));
}

function notSparedIn(steps: readonly TerminationStep[], input: TerminationInput): Map<Pod, string> {
  const drainEnds = once(() => drainEndsOf(input.view));
  const isLate = latePodFinder(input.leavingNodes);
  const forced = new Set(steps.flatMap(({ force }) => force.map(({ pod }) => podKey(pod))));
  const isLost = (pod: Pod) => forced.has(podKey(pod)) || isLate(pod) || drainEnds().get(pod.nodeName ?? '') === 0;
  const due = steps
    .toSorted((a, b) => Number(a.deadline === undefined) - Number(b.deadline === undefined))
    .flatMap(({ evict, last }) => [...evict, ...last]);
  return podsNotSpared(due, input.counted, input.rules, isLost);
}

/** Fence off, drain, let volumes detach, terminate, and let go only once the machine is gone. */
export function decideTermination(input: TerminationInput, at: Moment): TerminationDecision {
  const { now } = at;
  const context = { ...input, blockerOf: blockerFinder(input, at), sleepingOf: sleepingDrainFinder(input, at) };
  const steps = input.leavingNodes.map((leaving) => stepFor(leaving, context, now));
  const { claims, strays, deletedNodes, more } = input.found;
  const unread = input.leavingNodes.length + input.poolless.length < claims.length + strays.length;
  return {
    steps,
    notSpared: notSparedIn(steps, input),
    lookAgainAt: earliest([
      ...steps.flatMap((step) => [step.lookAgainAt, pollAt(step, now)]),
      more === 'unbegun' || deletedNodes.length > 0 ? now : undefined,
      more || unread ? now + 2 * SECOND_MS : undefined,
    ]),
  };
}
