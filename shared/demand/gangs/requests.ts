import { ATOMIC_SCALE_UP, CHECK_CAPACITY, type ProvisioningRequest } from '../../model/api/provisioning-request.ts';
import type { ClusterView } from '../../model/cluster-view.ts';
import { isTrue, trueSince } from '../../model/conditions.ts';
import { canonicalJson } from '../../model/digest.ts';
import { KIND } from '../../model/kinds.ts';
import { GANG_TOPOLOGY_KEY } from '../../model/kubernetes/pod-group.ts';
import { admittedShape } from '../../model/kubernetes/workload-pods.ts';
import type { Pod } from '../../model/pod.ts';
import { sumBy } from '../../model/ranking.ts';
import { type EpochMs, MINUTE_MS, SECOND_MS } from '../../model/time.ts';

/** How long room is kept for a request after it is Provisioned, as in the Cluster Autoscaler. */
export const BOOKED_MS = 10 * MINUTE_MS;
export const MOST_REQUESTED_PODS = 10_000;

const { kind, group } = KIND.provisioningRequest;

/** A pod that a ProvisioningRequest asks room for. It exists only in Joiner's plans. */
export const isRequestedPod = ({ owner }: Pod): boolean => owner?.kind === kind;

export const gangOfRequest = ({ metadata }: ProvisioningRequest): Pick<Pod, 'namespace' | 'gang'> => ({
  namespace: metadata.namespace ?? 'default',
  gang: `${group}/${metadata.name}`,
});

/** Those of a class that Joiner serves and that have not ended, oldest first. */
export const openRequests = ({ provisioningRequests }: ClusterView): ProvisioningRequest[] =>
  provisioningRequests
    .filter(
      ({ metadata, spec }) =>
        !metadata.deletionTimestamp && [ATOMIC_SCALE_UP, CHECK_CAPACITY].includes(spec.provisioningClassName),
    )
    .filter((request) => !['Failed', 'BookingExpired', 'CapacityRevoked'].some((type) => isTrue(request, type)))
    .sort((a, b) => (a.metadata.creationTimestamp ?? '').localeCompare(b.metadata.creationTimestamp ?? ''));

/** When its booking ends, or before that when it is to fail. */
export function endOf(request: ProvisioningRequest): EpochMs {
  const provisionedAt = trueSince(request, 'Provisioned');
  if (provisionedAt !== undefined) return provisionedAt + BOOKED_MS;
  const { metadata, spec } = request;
  return (
    Date.parse(metadata.creationTimestamp ?? '') + Number(spec.parameters.ValidUntilSeconds) * SECOND_MS || Infinity
  );
}

/** The pods that it still asks room for, or a sentence that says why it has none. Each real pod takes the place of one. */
export function requestedPods(request: ProvisioningRequest, view: ClusterView): Pod[] | string {
  const {
    metadata: { name, annotations },
    spec: { podSets },
  } = request;
  const { namespace, gang } = gangOfRequest(request);
  const size = sumBy(podSets, ({ count }) => count);
  if (size > MOST_REQUESTED_PODS) return `It asks for more than ${MOST_REQUESTED_PODS} pods.`;
  const pods: Pod[] = [];
  for (const { podTemplateRef, count } of podSets) {
    const template = view.podTemplates.find(
      (each) => each.namespace === namespace && each.name === podTemplateRef.name,
    )?.template;
    if (!template) return `There is no PodTemplate ${namespace}/${podTemplateRef.name}.`;
    const shape = admittedShape(template, view.limitRanges);
    const alike = {
      namespace,
      shape,
      gang,
      gangTopologyKey: annotations[GANG_TOPOLOGY_KEY]?.trim(),
      owner: { kind, name },
    };
    const { deviceClaims, volumeClaims } = template.pod ?? {};
    for (let left = count; left > 0; left--) {
      pods.push({
        ...alike,
        name: `${name}-requested-${pods.length}`,
        deviceClaims,
        volumeClaims,
        phase: 'Pending',
        ready: false,
        createdAt: 0,
        graceSeconds: 0,
      });
    }
  }
  for (const real of view.pods.filter(
    (pod) => pod.gang === gang && pod.namespace === namespace && !isRequestedPod(pod),
  )) {
    pods.splice(
      pods.findIndex(({ shape }) => canonicalJson(shape.requests) === canonicalJson(real.shape.requests)),
      1,
    );
  }
  return isTrue(request, 'Provisioned') ? pods : pods.map((pod) => ({ ...pod, gangSize: pods.length }));
}

/** Each request for a scale-up joins the view as a gang of waiting pods, which get nodes and keep them like any others. */
export function withRequestedPods(view: ClusterView, now: EpochMs): ClusterView {
  const pods = openRequests(view)
    .filter((request) => request.spec.provisioningClassName === ATOMIC_SCALE_UP && now < endOf(request))
    .map((request) => requestedPods(request, view))
    .flatMap((found) => (typeof found === 'string' ? [] : found));
  return pods.length > 0 ? { ...view, pods: [...view.pods, ...pods] } : view;
}
