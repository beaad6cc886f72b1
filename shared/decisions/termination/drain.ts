import { isDaemon, type Pod } from '../../model/pod.ts';
import { type EpochMs, earliest, MINUTE_MS, SECOND_MS } from '../../model/time.ts';
import { type Blocker, doNotDisruptBlocker, isDrainable } from '../blockers.ts';
import { forcedOutAt } from '../drain-deadline.ts';

const CRITICAL_CLASSES: readonly unknown[] = ['system-cluster-critical', 'system-node-critical'];

/** Ordinary pods, ordinary daemons, critical pods, critical daemons: what others rely on leaves last. */
const waveOf = (pod: Pod): number =>
  (CRITICAL_CLASSES.includes(pod.shape.priorityClassName) ? 2 : 0) + (isDaemon(pod) ? 1 : 0);

/** A pod this far past its grace period is waiting for a kubelet that is not answering. */
const stuckAt = ({ deletedAt }: Pod): EpochMs => (deletedAt ?? Number.POSITIVE_INFINITY) + MINUTE_MS;

export const isAwaited = (pod: Pod, now: EpochMs): boolean => isDrainable(pod) && now < stuckAt(pod);

export interface DrainStep {
  /** Nothing is left to wait for. */
  readonly done: boolean;
  readonly evict: readonly Pod[];
  /** Pods to delete whatever PDBs and do-not-disrupt say, with as much of their grace period as is left. */
  readonly force: readonly { readonly pod: Pod; readonly graceSeconds: number }[];
  /** Set when do-not-disrupt is all that the current wave waits for. */
  readonly blocker?: Blocker;
  readonly lookAgainAt?: EpochMs;
}

/** The next step in emptying one node. */
export function drainStep(pods: readonly Pod[], deadline: EpochMs | undefined, now: EpochMs): DrainStep {
  const awaited = pods.filter((pod) => isAwaited(pod, now));
  const staying = awaited.filter((pod) => pod.deletedAt === undefined);
  const forcedAt = (pod: Pod) => (deadline === undefined ? Number.POSITIVE_INFINITY : forcedOutAt(pod, deadline));
  // Never zero, which would drop the pod from the API server while its containers may still run.
  const secondsLeft = Math.max(1, Math.floor(((deadline ?? now) - now) / SECOND_MS));
  const force = staying.filter((pod) => now >= forcedAt(pod)).map((pod) => ({ pod, graceSeconds: secondsLeft }));

  const wave = Math.min(...awaited.map(waveOf));
  const inWave = awaited.filter((pod) => waveOf(pod) === wave);
  const due = inWave.filter((pod) => pod.deletedAt === undefined && now < forcedAt(pod));
  const blockers = due.flatMap((pod) => doNotDisruptBlocker(pod, now) ?? []);
  const times = [deadline, ...staying.map(forcedAt), ...awaited.map(stuckAt), ...blockers.map(({ until }) => until)];
  return {
    done: awaited.length === 0 || (deadline !== undefined && now >= deadline),
    evict: due.filter((pod) => !doNotDisruptBlocker(pod, now)),
    force,
    blocker: blockers.length === inWave.length ? blockers[0] : undefined,
    lookAgainAt: earliest(times.filter((at) => at !== undefined && at > now)),
  };
}

/** kube-scheduler spreads pods, so small ones that move first would leave no node with room for a large one. */
export const largestFirst = (a: Pod, b: Pod): number =>
  (b.shape.requests.cpu ?? 0) - (a.shape.requests.cpu ?? 0) ||
  (b.shape.requests.memory ?? 0) - (a.shape.requests.memory ?? 0);
