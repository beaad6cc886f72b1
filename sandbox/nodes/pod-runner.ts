import { z } from 'zod';
import type { Kube } from '../../shared/cluster/kube.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { parseDurationMs, toTimestamp } from '../../shared/model/time.ts';
import { type Following, follow } from '../follow.ts';
import type { Timers } from '../timers.ts';
import { workQueue } from '../work-queue.ts';

/** No container runs, so annotations say how a pod behaves. Each takes a duration, or `Never`. */
export const POD_ANNOTATION = {
  /** From binding to Ready. By default, at once. */
  startAfter: 'sandbox.joiner.sh/start-after',
  /** From deletion to exit, up to its grace period. By default, at once. */
  stopAfter: 'sandbox.joiner.sh/stop-after',
  /** From Ready to Succeeded. By default, never. */
  finishAfter: 'sandbox.joiner.sh/finish-after',
} as const;

const boundPod = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: z.string(),
    uid: z.string(),
    resourceVersion: z.string(),
    annotations: z.record(z.string(), z.string()).default({}),
    deletionTimestamp: z.string().optional(),
    deletionGracePeriodSeconds: z.number().default(0),
  }),
  spec: z.object({ nodeName: z.string().default('') }),
  status: z.object({
    phase: z.string().default('Pending'),
    startTime: z.string().optional(),
    conditions: z.array(z.looseObject({ type: z.string() })).default([]),
  }),
});
type Pod = z.infer<typeof boundPod>;

const KUBELET_CONDITIONS = ['Initialized', 'ContainersReady', 'Ready'];

/** Starts, finishes and removes the pods of each node whose kubelet is alive. */
export function runPods(source: Following, kube: Kube, timers: Timers, isAlive: (node: string) => boolean): void {
  const { clock } = source;
  const waitingSince = new Map<string, number>();

  /** Whether the wait is over. If not, the pod is looked at again when it is. */
  const hasWaited = (key: string, pod: Pod, step: keyof typeof POD_ANNOTATION, limitMs = Number.POSITIVE_INFINITY) => {
    const written = parseDurationMs(pod.metadata.annotations[POD_ANNOTATION[step]] ?? '');
    const waitMs = Math.min(limitMs, written ?? (step === 'finishAfter' ? Number.POSITIVE_INFINITY : 0));
    if (waitMs === 0 || !Number.isFinite(waitMs)) return waitMs === 0;
    const wait = `${pod.metadata.uid}/${step}`;
    const since = waitingSince.get(wait) ?? clock.now();
    waitingSince.set(wait, since);
    const leftMs = since + waitMs - clock.now();
    if (leftMs > 0) timers.after(leftMs, () => look(key));
    return leftMs <= 0;
  };

  const enterPhase = ({ metadata, status }: Pod, phase: 'Running' | 'Succeeded') => {
    const now = toTimestamp(clock.now());
    const conditions = [
      ...status.conditions.filter(({ type }) => !KUBELET_CONDITIONS.includes(type)),
      ...KUBELET_CONDITIONS.map((type) => ({
        type,
        status: phase === 'Running' || type === 'Initialized' ? 'True' : 'False',
        lastTransitionTime: now,
      })),
    ];
    const startTime = status.startTime ?? now;
    return kube.patch(KIND.pod, metadata, { status: { phase, conditions, startTime } }, 'status');
  };

  // A write that conflicts needs no retry: the change that beat it brings the pod back here.
  const look = workQueue(timers, async (key) => {
    const pod = boundPod.safeParse(pods.get(key)).data;
    if (!pod || !isAlive(pod.spec.nodeName)) return;
    const { metadata, status } = pod;
    if (metadata.deletionTimestamp) {
      const graceMs = metadata.deletionGracePeriodSeconds * 1000;
      if (graceMs === 0 || !hasWaited(key, pod, 'stopAfter', graceMs)) return;
      await kube.delete(KIND.pod, metadata, { uid: metadata.uid, gracePeriodSeconds: 0 });
    } else if (status.phase === 'Pending' && hasWaited(key, pod, 'startAfter')) {
      await enterPhase(pod, 'Running');
    } else if (status.phase === 'Running' && hasWaited(key, pod, 'finishAfter')) {
      await enterPhase(pod, 'Succeeded');
    }
  });
  const pods = follow(source, KIND.pod, (key) => look(key));
}
