import { type Pod, podKey } from '../../../shared/model/pod.ts';
import type { PlaceRequest, Planner } from '../../../shared/scheduling/planner.ts';
import type { Launch, Schedule } from '../../../shared/scheduling/schedule.ts';
import type { OfferFilter } from '../../../shared/scheduling/solver/problem.ts';
import { inEvictionOrder } from '../../../shared/workloads/eviction-order.ts';
import { podNamed } from '../../../shared/workloads/pod-rules.ts';
import type { Hold } from './kept.ts';

export interface Departure {
  readonly pods: readonly Pod[];
  readonly leaving: readonly string[];
  /** False when only the nodes that are there may be used. */
  readonly launch: boolean;
  /** Names of nodes that stay, and whose room is not to be counted on. */
  readonly avoid?: ReadonlySet<string>;
  readonly allow?: OfferFilter;
  /** Why the nodes stay if the pods do not fit, where the cause is not one of their own pods. */
  readonly crowded?: Hold;
}

export interface Rehearsed extends Schedule {
  /** A pod that the plan would have stranded, had a node not been added. */
  readonly boughtFor?: Pod;
}

/** Ways to buy more room than the pods need on paper. */
export type Slack = Pick<PlaceRequest, 'spare' | 'existing'>;

const PACKING_STEPS = 200_000;
const REPAIRS = 2;

/** The cheapest places for the pods on paper. */
export function pack(
  planner: Planner,
  { pods, leaving, launch, avoid, allow, crowded }: Departure,
  slack?: Slack,
): Schedule | Hold {
  const schedule = planner.place({
    pods,
    leaving,
    avoid,
    allow,
    initializedOnly: true,
    maxSteps: PACKING_STEPS,
    ...slack,
    ...(!launch && { launch }),
  });
  const [unplaced] = schedule.unschedulable;
  if (!unplaced) return schedule;
  const reason = `Pod ${podKey(unplaced.pod)} would have nowhere to go. ${unplaced.reason}`;
  return crowded ?? { code: 'PodsDoNotFit', reason, holder: podNamed(unplaced.pod) };
}

/**
 * The same plan as kube-scheduler would carry it out. It spreads pods where a plan packs them, so a small pod can take
 * the only room that a large one fits. Nodes are added for pods that it would strand.
 */
export function rehearse(
  planner: Planner,
  { pods, leaving, launch, allow }: Departure,
  planned: Schedule,
): Rehearsed | Hold {
  const ordered = inEvictionOrder(pods);
  let launches: readonly Launch[] = planned.launch;
  let boughtFor: Pod | undefined;
  for (let repairs = 0; ; repairs++) {
    const { stranded, existing } = planner.replay({ pods: ordered, leaving, launch: launches, initializedOnly: true });
    const [first] = stranded;
    if (!first) return { launch: launches, existing, unschedulable: [], boughtFor };
    const more =
      launch &&
      repairs < REPAIRS &&
      planner.place({ pods: stranded, leaving, allow, existing: false, maxSteps: PACKING_STEPS });
    if (!more || more.unschedulable.length > 0) return strandedHold(first);
    boughtFor ??= first;
    launches = [...launches, ...more.launch];
  }
}

export const strandedHold = (pod: Pod): Hold => ({
  code: 'WouldStrandPods',
  reason: `Its pods fit elsewhere on paper, but kube-scheduler would spread them and leave ${podKey(pod)} without a place.`,
  holder: podNamed(pod),
});
