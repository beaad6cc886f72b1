import { type EpochMs, SECOND_MS } from '../../../../shared/model/time.ts';
import { isActive, isReady, scaled } from '../../../memory/kube/objects.ts';
import type { Workload } from '../workloads.ts';
import { appOf, type Observer } from './observer.ts';

/** A pod can fail between Joiner's last look and its eviction of another. A slow call makes that gap this long. */
const RACE_MS = 5 * SECOND_MS;
/** A pool's default budget, and so how much of it one round of moves may take. */
const BUDGET_SHARE = 0.1;
const MOST_LOST_SHARE = 0.15;

function fewestAllowed({ budget }: Workload, wanted: number): number {
  if (!budget) return 0;
  return 'minAvailable' in budget
    ? scaled(budget.minAvailable, wanted)
    : wanted - scaled(budget.maxUnavailable, wanted);
}

export function workloadsKeepServing(observer: Observer): void {
  const { witness, world } = observer;
  const lostToOthers = new Map<string, EpochMs[]>();
  world.store.pods.onChange(({ type, object, before }) => {
    if (!before || !observer.isServing(before) || (type !== 'DELETED' && observer.isServing(object))) return;
    const machine = observer.machineUnder(before);
    if (witness.cause && machine && !observer.isDoomed(machine)) return;
    lostToOthers.set(appOf(before), [...(lostToOthers.get(appOf(before)) ?? []), witness.now]);
  });
  observer.onChosenRemoval((pod, how) => {
    const workload = observer.workloadOf(pod);
    if (!workload || !isReady(pod)) return;
    const justLost = lostToOthers.get(workload.name)?.filter((at) => at > witness.now - RACE_MS).length ?? 0;
    const [left, wanted] = [observer.serving(workload) + justLost, observer.wanted(workload)];
    const story = () => `${pod.metadata.name} ${how}, which left ${left} of ${wanted} Ready.`;
    witness.require(left >= fewestAllowed(workload, wanted), 'No PDB is breached', story);
    witness.require(left > 0 || wanted < 2, 'A workload keeps a Ready pod', story);
  });
}

export function protectedPodsStay(observer: Observer): void {
  const { witness } = observer;
  observer.onChosenRemoval((pod, how) => {
    const story = () => `${pod.metadata.name} ${how}.`;
    witness.require(pod.metadata.ownerReferences, 'No pod without an owner is lost', story);
    // One that a bad image keeps from running has no work to lose.
    const isAtWork = observer.workloadOf(pod)?.trait === 'pods that are not safe to evict' && isReady(pod);
    witness.require(!isAtWork, 'A pod that is not safe to evict stays', story);
  });
}

/** Bounds the Ready pods that Joiner has ended, and that no new pod has yet made up for. */
export function fewPodsAreDown(observer: Observer): void {
  const { witness, world, injected, workloads } = observer;
  const down = new Map<Workload, number>();
  let podsInOneRound = 0;
  const sum = (count: (workload: Workload) => number) => workloads.reduce((total, each) => total + count(each), 0);
  const stillDown = (workload: Workload) =>
    Math.max(0, Math.min(down.get(workload) ?? 0, observer.wanted(workload) - observer.serving(workload)));

  observer.onChosenRemoval((pod) => {
    const workload = observer.workloadOf(pod);
    if (!workload || !isReady(pod)) return;
    down.set(workload, stillDown(workload) + 1);
  });
  world.store.pods.onChange(({ object, before }) => {
    const workload = before && !isReady(before) && isReady(object) && observer.workloadOf(object);
    if (workload) down.set(workload, Math.max(0, (down.get(workload) ?? 0) - 1));
  });

  const cannotStart = ({ name }: Workload): number =>
    observer.podsOf(name).filter((pod) => {
      const machine = observer.machineUnder(pod);
      return isActive(pod) && (machine ? injected.breaksPods(machine) : injected.isClassBroken);
    }).length;

  observer.every(10 * SECOND_MS, () => {
    const isQuiet = [...down.values()].every((count) => count === 0);
    if (isQuiet && podsInOneRound > 0) return;
    const loads = world.nodes.map(({ metadata }) => world.store.podsOn(metadata.name).filter(isActive).length);
    const fullest = loads.sort((a, b) => b - a).slice(0, Math.ceil(loads.length * BUDGET_SHARE));
    podsInOneRound = Math.max(
      podsInOneRound,
      fullest.reduce((total, pods) => total + pods, 0),
    );
    for (const workload of workloads) down.set(workload, stillDown(workload));
    const [all, wanted] = [sum((each) => down.get(each) ?? 0), sum((each) => observer.wanted(each))];
    witness.require(
      all <= Math.max(podsInOneRound, wanted / 2),
      'Most pods serve',
      () => `Joiner has ${all} of ${wanted} down at once.`,
    );
    const lost = sum((each) => (down.get(each) ? Math.min(down.get(each) ?? 0, cannotStart(each)) : 0));
    witness.require(
      lost <= Math.max(podsInOneRound, wanted * MOST_LOST_SHARE),
      'Moves that fail are stopped',
      () => `${lost} of ${wanted} pods were Ready, and were moved to a bad node or to none.`,
    );
  });
}
