import { ApiError } from './api-error.ts';
import { isFinished, type LimitRange, type Pod, type PodSpec, type PriorityClass } from './objects.ts';
import { tolerationFor } from './selectors.ts';

const SYSTEM_PRIORITIES: Readonly<Record<string, number>> = {
  'system-cluster-critical': 2_000_000_000,
  'system-node-critical': 2_000_001_000,
};
const NODE_FAILURES = ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable'];
const FAILURE_TOLERATED_SECONDS = 300;

function withRequests(containers: PodSpec['containers'], ranges: readonly LimitRange[]): PodSpec['containers'] {
  const limits = ranges.flatMap(({ spec }) => spec?.limits ?? []).filter(({ type }) => type === 'Container');
  // The client's model renames `default`.
  const defaults = limits.map((limit) => ({ ...(limit as { default?: object }).default, ...limit.defaultRequest }));
  return containers.map((container) => {
    const requests = Object.assign({}, ...defaults, container.resources?.limits, container.resources?.requests);
    return { ...container, resources: { ...container.resources, requests } };
  });
}

function priorityOf({ priorityClassName: name }: PodSpec, classes: readonly PriorityClass[]): number {
  if (!name) return classes.find(({ globalDefault }) => globalDefault)?.value ?? 0;
  const priority = SYSTEM_PRIORITIES[name] ?? classes.find(({ metadata }) => metadata.name === name)?.value;
  if (priority === undefined) throw new ApiError('Forbidden', `there is no PriorityClass named ${name}`);
  return priority;
}

/** What defaulting and the usual admission plugins add to a new pod. */
export function admitPod(pod: Pod, ranges: readonly LimitRange[], classes: readonly PriorityClass[]): Pod {
  const ownRanges = ranges.filter(({ metadata }) => metadata.namespace === pod.metadata.namespace);
  const failures = NODE_FAILURES.map((key) => ({ key, effect: 'NoExecute' }))
    .filter((taint) => !tolerationFor(pod.spec, taint))
    .map((taint) => ({ ...taint, operator: 'Exists', tolerationSeconds: FAILURE_TOLERATED_SECONDS }));
  const spec = {
    schedulerName: 'default-scheduler',
    restartPolicy: 'Always',
    terminationGracePeriodSeconds: 30,
    ...pod.spec,
    priority: priorityOf(pod.spec, classes),
    containers: withRequests(pod.spec.containers, ownRanges),
    initContainers: pod.spec.initContainers && withRequests(pod.spec.initContainers, ownRanges),
    tolerations: [...(pod.spec.tolerations ?? []), ...failures],
  };
  return { ...pod, spec };
}

/** Only a kubelet can end a running pod, so only such a pod outlives its deletion. */
export const podGraceSeconds = (pod: Pod, askedSeconds: number | undefined): number =>
  !pod.spec.nodeName || isFinished(pod) ? 0 : (askedSeconds ?? pod.spec.terminationGracePeriodSeconds ?? 0);
