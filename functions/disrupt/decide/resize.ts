import { isFinished, type Pod, podKey } from '../../../shared/model/pod.ts';
import { minBy, sumBy } from '../../../shared/model/ranking.ts';
import { type Resources, subtractResources, sumResources } from '../../../shared/model/resources.ts';
import { type EpochMs, SECOND_MS } from '../../../shared/model/time.ts';
import type { Launch } from '../../../shared/scheduling/schedule.ts';
import { podNamed } from '../../../shared/workloads/pod-rules.ts';
import { nodeProtection } from './blockers.ts';
import type { DisruptionPlan } from './disruption-plan.ts';
import { type Candidate, isInitialized, namesOf } from './inventory.ts';
import type { Hold } from './kept.ts';

/** The kubelet tries again by itself whenever a pod ends, and many do. */
const PATIENCE_MS = 30 * SECOND_MS;
const LOOK_AGAIN_MS = 10 * SECOND_MS;

/** The next step towards room for a pod whose in-place resize is deferred. With none of the three, it only waits. */
export interface Resize {
  readonly pod: Pod;
  readonly node: Candidate;
  readonly launch?: readonly Launch[];
  readonly evict?: Pod;
  readonly refusal?: Hold;
  readonly lookAgainAt?: EpochMs;
}

/** What the node lacks once the pods that are stopping have gone. A pod's requests are already those of its new size. */
function shortfallOf({ node, pods }: Candidate): Resources {
  const staying = pods.filter((pod) => !isFinished(pod) && pod.deletedAt === undefined);
  const wanted = sumResources(staying.map(({ shape }) => shape.requests));
  const lacks = ['cpu', 'memory'].map((name) => [name, (wanted[name] ?? 0) - (node.allocatable[name] ?? 0)] as const);
  return Object.fromEntries(lacks.filter(([, amount]) => amount > 0));
}

/** Few and small: the least pod that would be enough, or else the one that helps most, and so on. */
function enoughOf(pods: readonly Pod[], shortfall: Resources): Pod[] | undefined {
  const lacks = Object.entries(shortfall).filter(([, amount]) => amount > 0);
  if (lacks.length === 0) return [];
  const shares = ({ shape }: Pod) => lacks.map(([name, amount]) => (shape.requests[name] ?? 0) / amount);
  const help = (pod: Pod) => sumBy(shares(pod), (share) => Math.min(1, share));
  const [best, ...rest] = pods.toSorted((a, b) => help(b) - help(a) || Math.max(...shares(a)) - Math.max(...shares(b)));
  const more = best && help(best) > 0 && enoughOf(rest, subtractResources(shortfall, best.shape.requests));
  return more ? [best, ...more] : undefined;
}

function nextStep(plan: DisruptionPlan, node: Candidate, pod: Pod): Pick<Resize, 'launch' | 'evict' | 'refusal'> {
  const { blockers, budgets, inventory } = plan;
  const others = node.movable.filter(
    (each) => each.resizeDeferredAt === undefined && !each.gang && each.shape.priority <= pod.shape.priority,
  );
  const shortfall = shortfallOf(node);
  if (Object.keys(shortfall).length === 0) return {};
  const leaving = enoughOf(
    others.filter((each) => !blockers.ofPod(each)),
    shortfall,
  );
  const held = leaving
    ? undefined
    : enoughOf(others, shortfall)
        ?.map(blockers.ofPod)
        .find((hold) => hold);
  const refusal = nodeProtection(node, 'Drifted') ?? budgets.blockerOf([node], 'Underutilized') ?? held;
  if (refusal) return { refusal };
  if (!leaving)
    return {
      refusal: {
        code: 'PodsDoNotFit',
        reason: 'The pods that could leave, at its priority or below, would not free enough.',
      },
    };

  const room = plan.freeRoom();
  const schedule = room.planner.place({ pods: leaving, avoid: new Set([node.name]) });
  const [unplaced] = schedule.unschedulable;
  if (unplaced) {
    const reason = `Pod ${podKey(unplaced.pod)} would have nowhere to go. ${unplaced.reason}`;
    return { refusal: { code: 'PodsDoNotFit', reason, holder: podNamed(unplaced.pod) } };
  }
  room.expect([], schedule);
  if (schedule.launch.length > 0) return { launch: schedule.launch };
  const starting = new Set(namesOf(inventory.members.filter((member) => !isInitialized(member))));
  // One at a time, so that each is held to its budget as it then is.
  return schedule.existing.some((each) => starting.has(each.node)) ? {} : { evict: leaving[0] };
}

/** Moves other pods off each node where a pod cannot grow. Their new place is bought, and Initialized, first. */
export function makeRoomForResizes(plan: DisruptionPlan, nodes: readonly Candidate[]): Resize[] {
  return nodes.flatMap((node): Resize | [] => {
    const waiting = node.pods.filter(
      (each) => each.resizeDeferredAt !== undefined && each.deletedAt === undefined && !isFinished(each),
    );
    const pod = minBy(waiting, ({ shape }) => -shape.priority);
    if (!pod) return [];
    const dueAt = (pod.resizeDeferredAt ?? 0) + PATIENCE_MS;
    if (plan.now < dueAt) return { pod, node, lookAgainAt: dueAt };
    const step = nextStep(plan, node, pod);
    if (step.refusal) return { pod, node, ...step };
    plan.keep(node, {
      code: 'Resizing',
      reason: `Room is being made on it for pod ${podKey(pod)} to grow.`,
      holder: podNamed(pod),
    });
    return { pod, node, ...step, lookAgainAt: plan.now + LOOK_AGAIN_MS };
  });
}
