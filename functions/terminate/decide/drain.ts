import { isDaemon, isWorkloadPod, type Pod, podKey } from '../../../shared/model/pod.ts';
import { forcedOutAt } from '../../../shared/model/records/drain-deadline.ts';
import { DISRUPTED_TAINT, tolerates } from '../../../shared/model/taints.ts';
import { type EpochMs, earliest, MINUTE_MS, SECOND_MS } from '../../../shared/model/time.ts';
import { type Blocker, isDrainable } from '../../../shared/workloads/pod-rules.ts';

const CRITICAL_CLASSES: readonly unknown[] = ['system-cluster-critical', 'system-node-critical'];

export const isCritical = ({ shape }: Pod): boolean => CRITICAL_CLASSES.includes(shape.priorityClassName);

/** Ordinary pods, ordinary daemons, critical pods, critical daemons: what others rely on leaves last. */
const waveOf = (pod: Pod): number => (isCritical(pod) ? 2 : 0) + (isDaemon(pod) ? 1 : 0);

/** A pod this far past its grace period is waiting for a kubelet that is not answering. */
const stuckAt = ({ deletedAt }: Pod): EpochMs => (deletedAt ?? Infinity) + MINUTE_MS;

export const isAwaited = (pod: Pod, now: EpochMs): boolean => isDrainable(pod) && now < stuckAt(pod);

/** A pod that has come back to the node is given this long before it is evicted for another try. */
const RETRY_AFTER_MS = MINUTE_MS;

export type DrainBlocker = Pick<Blocker, 'reason' | 'lasting' | 'until'>;

export interface DrainTerms {
  /** When the machine goes, whatever its pods say. */
  readonly deadline?: EpochMs;
  /** When pods that are not Ready, and that a controller will make again, go whatever protects them. */
  readonly unreadyDeadline?: EpochMs;
  /** When pods that only a PDB holds are deleted, each in its turn. */
  readonly budgetsEndAt?: EpochMs;
  /** When the node was chosen to go. */
  readonly since: EpochMs;
  /** What holds a pod, beyond the PDBs that the eviction API itself keeps. */
  blockerOf(pod: Pod): DrainBlocker | undefined;
  /** Whether their PDBs would let all of these go at once. */
  mayEndTogether(pods: readonly Pod[]): boolean;
}

export interface DrainStep {
  /** Nothing is left to wait for. */
  readonly done: boolean;
  readonly evict: readonly Pod[];
  /** Pods to delete whatever PDBs and do-not-disrupt say, with as much of their grace period as is left. */
  readonly force: readonly { readonly pod: Pod; readonly graceSeconds: number }[];
  /** To be evicted just before the machine is ended, which must not happen unless they all are. */
  readonly last: readonly Pod[];
  /** Set when the current wave waits for nothing else. */
  readonly blocker?: Pick<Blocker, 'reason' | 'lasting'>;
  readonly lookAgainAt?: EpochMs;
}

/** No taint keeps off a pod that tolerates it, so the successor of an evicted pod may land here again. */
export const hasComeBack = (pod: Pod, since: EpochMs): boolean =>
  isWorkloadPod(pod) && pod.createdAt >= since && tolerates(pod.shape.tolerations, DISRUPTED_TAINT);

/** Waiting for such pods to leave could go on for ever. They end with the machine, once that breaks no promise. */
function lastStep(returned: readonly Pod[], terms: DrainTerms, now: EpochMs): Omit<DrainStep, 'force'> {
  const living = returned.filter(({ deletedAt }) => deletedAt === undefined);
  const free = living.filter((pod) => !terms.blockerOf(pod));
  const [first] = living;
  if (!first || (free.length === living.length && terms.mayEndTogether(living))) {
    return { done: true, evict: [], last: living };
  }
  const reason = `Pod ${podKey(first)} tolerates ${DISRUPTED_TAINT.key} and came back to the node, and its workload cannot spare it.`;
  const evict = free.filter(({ createdAt }) => now >= createdAt + RETRY_AFTER_MS);
  return { done: false, evict, last: [], blocker: { reason, lasting: true } };
}

/** The next step in emptying one node. */
export function drainStep(pods: readonly Pod[], terms: DrainTerms, now: EpochMs): DrainStep {
  const { deadline, unreadyDeadline = Infinity, budgetsEndAt = Infinity, since } = terms;
  const present = pods.filter((pod) => isAwaited(pod, now));
  const living = present.filter((pod) => pod.deletedAt === undefined);
  const unready = living.filter(({ ready, owner }) => !ready && owner);
  // Pods that came back go together, or the successor of one would be here before the next was due.
  const returned = unready.filter((pod) => hasComeBack(pod, since));
  const madeAt = (pod: Pod) => Math.max(...(returned.includes(pod) ? returned : [pod]).map((each) => each.createdAt));
  // A pod that has only just been made may turn Ready at any moment, and its PDB would then count on it.
  const unreadyAt = (pod: Pod): EpochMs =>
    unready.includes(pod) ? Math.max(unreadyDeadline, madeAt(pod) + RETRY_AFTER_MS) : Infinity;
  const forcedAt = (pod: Pod): EpochMs =>
    earliest([deadline && forcedOutAt(pod, deadline), unreadyAt(pod)]) ?? Infinity;
  // Never zero, which would drop the pod from the API server while its containers may still run.
  const secondsLeft = Math.max(1, Math.floor(((deadline ?? Infinity) - now) / SECOND_MS));
  const force = living.filter((pod) => now >= forcedAt(pod)).map((pod) => ({ pod, graceSeconds: secondsLeft }));
  if (deadline !== undefined && now >= deadline) return { done: true, evict: [], last: [], force };

  const awaited = present.filter((pod) => !hasComeBack(pod, since));
  const wave = Math.min(...awaited.map(waveOf));
  const inWave = awaited.filter((pod) => waveOf(pod) === wave);
  const due = inWave.filter((pod) => pod.deletedAt === undefined && now < forcedAt(pod));
  const blockers = due.flatMap((pod) => terms.blockerOf(pod) ?? []);
  const times = [
    deadline,
    budgetsEndAt,
    ...living.map(forcedAt),
    ...awaited.map(stuckAt),
    ...blockers.map(({ until }) => until),
  ];
  const lookAgainAt = earliest(times.filter((at) => at !== undefined && at > now));
  if (awaited.length === 0) {
    const staying = present.filter((pod) => now < unreadyAt(pod));
    return { ...lastStep(staying, terms, now), force, lookAgainAt };
  }
  const blocker = blockers.length === inWave.length ? blockers[0] : undefined;
  const free = due.filter((pod) => !terms.blockerOf(pod));
  if (now < budgetsEndAt) return { done: false, evict: free, force, last: [], blocker, lookAgainAt };
  const deleted = free.map((pod) => ({ pod, graceSeconds: secondsLeft }));
  return { done: false, evict: [], force: [...force, ...deleted], last: [], blocker, lookAgainAt };
}
