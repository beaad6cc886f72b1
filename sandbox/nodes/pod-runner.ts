import { z } from 'zod';
import type { Kube } from '../../shared/kube/kube.ts';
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
  /** From its start to a crash loop that never ends. With `0s` it is never Ready. By default, never. */
  crashAfter: 'sandbox.joiner.sh/crash-after',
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
  spec: z.object({
    nodeName: z.string().default(''),
    containers: z.array(z.object({ name: z.string(), image: z.string().default('') })).default([]),
  }),
  status: z.object({
    phase: z.string().default('Pending'),
    startTime: z.string().optional(),
    containerStatuses: z.array(z.unknown()).optional(),
    conditions: z.array(z.looseObject({ type: z.string(), status: z.string() })).default([]),
  }),
});
type Pod = z.infer<typeof boundPod>;

const KUBELET_CONDITIONS = ['Initialized', 'ContainersReady', 'Ready'];
const CRASH_LOOP = { imageID: '', ready: false, restartCount: 1, state: { waiting: { reason: 'CrashLoopBackOff' } } };

const isUnready = ({ type, status }: Pod['status']['conditions'][number]) => type === 'Ready' && status !== 'True';

/** The images that a node booted with, and how long a pod waits for any other. */
export interface NodeImages {
  readonly pulled: readonly string[];
  readonly pullMs: number;
}

/** A runtime takes `nginx` to mean `docker.io/library/nginx:latest`. */
const spellingsOf = (image: string): string[] =>
  ['', 'docker.io/', 'docker.io/library/'].flatMap((registry) => [registry + image, `${registry}${image}:latest`]);

function pullMsOf({ spec }: Pod, { pulled, pullMs }: NodeImages = { pulled: [], pullMs: 0 }): number {
  return spec.containers.every(({ image }) => spellingsOf(image).some((each) => pulled.includes(each))) ? 0 : pullMs;
}

/** The node of this name, while its kubelet is alive. */
type LivingNode = (
  name: string,
) => { readonly isReady: boolean; readonly podsCrash?: boolean; readonly images?: NodeImages } | undefined;

/** Starts, finishes and removes the pods of each node whose kubelet is alive. Gives what to call when a node turns Ready. */
export function runPods(source: Following, kube: Kube, timers: Timers, livingNode: LivingNode): (node: string) => void {
  const { clock } = source;
  const waitingSince = new Map<string, number>();

  /** Whether the wait is over. If not, the pod is looked at again when it is. */
  const hasWaited = (key: string, pod: Pod, step: keyof typeof POD_ANNOTATION, limitMs = Number.POSITIVE_INFINITY) => {
    const written = parseDurationMs(pod.metadata.annotations[POD_ANNOTATION[step]] ?? '');
    const pullMs = step === 'startAfter' ? pullMsOf(pod, livingNode(pod.spec.nodeName)?.images) : 0;
    const waitMs =
      pullMs +
      Math.min(limitMs, written ?? (step === 'startAfter' || step === 'stopAfter' ? 0 : Number.POSITIVE_INFINITY));
    if (waitMs === 0 || !Number.isFinite(waitMs)) return waitMs === 0;
    const wait = `${pod.metadata.uid}/${step}`;
    const since = waitingSince.get(wait) ?? clock.now();
    waitingSince.set(wait, since);
    const leftMs = since + waitMs - clock.now();
    if (leftMs > 0) timers.after(leftMs, () => look(key));
    return leftMs <= 0;
  };

  const report = ({ metadata, spec, status }: Pod, state: 'Running' | 'Crashing' | 'Succeeded') => {
    const now = toTimestamp(clock.now());
    const conditions = [
      ...status.conditions.filter(({ type }) => !KUBELET_CONDITIONS.includes(type)),
      ...KUBELET_CONDITIONS.map((type) => ({
        type,
        status: state === 'Running' || type === 'Initialized' ? 'True' : 'False',
        lastTransitionTime: now,
      })),
    ];
    const startTime = status.startTime ?? toTimestamp(waitingSince.get(`${metadata.uid}/startAfter`) ?? clock.now());
    const phase = state === 'Succeeded' ? state : 'Running';
    const containerStatuses =
      state === 'Crashing' ? spec.containers.map((each) => ({ ...each, ...CRASH_LOOP })) : undefined;
    return kube.patch(KIND.pod, metadata, { status: { phase, conditions, startTime, containerStatuses } }, 'status');
  };

  // A write that conflicts needs no retry: the change that beat it brings the pod back here.
  const look = workQueue(timers, async (key) => {
    const pod = boundPod.safeParse(pods.get(key)).data;
    const node = pod && livingNode(pod.spec.nodeName);
    if (!pod || !node) return;
    const { metadata, status } = pod;
    if (metadata.deletionTimestamp) {
      const graceMs = metadata.deletionGracePeriodSeconds * 1000;
      if (graceMs === 0 || !hasWaited(key, pod, 'stopAfter', graceMs)) return;
      await kube.delete(KIND.pod, metadata, { uid: metadata.uid, gracePeriodSeconds: 0 });
    } else if (status.phase === 'Pending' && hasWaited(key, pod, 'startAfter')) {
      await report(pod, node.podsCrash || hasWaited(key, pod, 'crashAfter') ? 'Crashing' : 'Running');
    } else if (status.phase === 'Running' && !status.containerStatuses) {
      if (hasWaited(key, pod, 'crashAfter')) await report(pod, 'Crashing');
      else if (hasWaited(key, pod, 'finishAfter')) await report(pod, 'Succeeded');
      // The node controller marks the pods of a node that is not Ready, and the kubelet puts that right.
      else if (node.isReady && status.conditions.some(isUnready)) await report(pod, 'Running');
    }
  });
  const pods = follow(source, KIND.pod, (key) => look(key));
  return (node) => {
    for (const [key, { spec }] of pods) if (Object(spec).nodeName === node) look(key);
  };
}
