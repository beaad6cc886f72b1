import type { PodTemplate } from '../cluster-view.ts';
import { type Resources, sumResources, toResources } from '../resources.ts';
import type { ContainerSpec, PodSpec } from './pod-spec.ts';

/** What a pod asks for, as written. */
export type RequestedResources = Pick<PodTemplate, 'containers' | 'podLevel' | 'overhead'>;

export function maxResources(a: Resources, b: Resources): Resources {
  const larger = { ...a };
  for (const name in b) larger[name] = Math.max(larger[name] ?? 0, b[name] ?? 0);
  return larger;
}

const written = (resources: PodSpec['resources']): NonNullable<RequestedResources['podLevel']> => ({
  requests: toResources(resources?.requests),
  limits: toResources(resources?.limits),
});

export const isSidecar = ({ restartPolicy }: ContainerSpec): boolean => restartPolicy === 'Always';

const roleOfInit = (container: ContainerSpec): 'sidecar' | 'init' => (isSidecar(container) ? 'sidecar' : 'init');

/** Init containers come first, in their order, then the main ones. */
export function requestedResourcesOf(spec: PodSpec): RequestedResources {
  const { initContainers = [], containers, resources, overhead } = spec;
  const init = initContainers.map((each) => ({ role: roleOfInit(each), ...written(each.resources) }));
  return {
    containers: [...init, ...containers.map((each) => ({ role: 'main' as const, ...written(each.resources) }))],
    ...(resources && { podLevel: written(resources) }),
    ...(overhead && { overhead: toResources(overhead) }),
  };
}

/**
 * The Kubernetes request rule, with the pod's own slot. A limit stands in for a missing request,
 * and `defaults`, from the namespace's LimitRanges, for a resource that has neither.
 */
export function podRequests(
  { containers, podLevel, overhead = {} }: RequestedResources,
  defaults: Resources = {},
): Resources {
  let running: Resources = {};
  let initPeak: Resources = {};
  for (const { role, requests, limits } of containers) {
    // An init container runs beside the sidecars that started before it.
    const withThis = sumResources([running, { ...defaults, ...limits, ...requests }]);
    if (role === 'init') initPeak = maxResources(initPeak, withThis);
    else running = withThis;
  }
  const ofPod = { ...podLevel?.limits, ...maxResources(running, initPeak), ...podLevel?.requests };
  const total = Object.entries(sumResources([ofPod, overhead, { pods: 1 }]));
  return Object.fromEntries(total.filter(([, amount]) => amount > 0));
}
