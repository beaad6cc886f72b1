import { z } from 'zod';
import type { KubeObject } from '../kinds.ts';
import { DO_NOT_DISRUPT, DO_NOT_EVICT, LABEL, type Labels, RELEASED_FROM, SAFE_TO_EVICT } from '../labels.ts';
import type { Pod, PodOwner } from '../pod.ts';
import { DELETION_COST, DELETION_MARKS, isDaemon } from '../pod.ts';
import { type Resources, toResources } from '../resources.ts';
import { HOUR_MS, MINUTE_MS } from '../time.ts';
import { compact, controllerOf, epochMs, metadata } from './metadata.ts';
import { parseObject } from './parse.ts';
import { gangOf } from './pod-group.ts';
import { amounts, deviceClaimsOf, type PodSpec, podSpec, resources } from './pod-spec.ts';
import { maxResources, podRequests, type RequestedResources, requestedResourcesOf } from './requests.ts';
import { type Intern, identify, shapeFields } from './shape.ts';

export const DEFAULT_GRACE_SECONDS = 30;

/** Set by a controller for each pod, or copied from the node at binding. */
const OWN_LABELS = [
  'statefulset.kubernetes.io/pod-name',
  'apps.kubernetes.io/pod-index',
  'batch.kubernetes.io/job-completion-index',
  LABEL.zone,
  LABEL.region,
];

const state = z.object({ waiting: z.object({ reason: z.string().optional() }).optional() }).optional();
const containerStatuses = z
  .array(z.object({ name: z.string(), state, resources, allocatedResources: amounts }))
  .optional();

export const pod = z.object({
  metadata,
  spec: podSpec,
  status: z
    .object({
      phase: z.enum(['Pending', 'Running', 'Succeeded', 'Failed', 'Unknown']).optional(),
      startTime: epochMs.optional(),
      nominatedNodeName: z.string().optional(),
      conditions: z
        .array(
          z.object({
            type: z.string(),
            status: z.string(),
            reason: z.string().optional(),
            lastTransitionTime: z.string().optional(),
          }),
        )
        .optional(),
      containerStatuses,
      initContainerStatuses: containerStatuses,
      resources,
      allocatedResources: amounts,
    })
    .optional(),
});
type RawPod = z.infer<typeof pod>;

const isBackingOff = (container: { state?: z.infer<typeof state> }): boolean =>
  container.state?.waiting?.reason === 'CrashLoopBackOff';

export function readPod(object: KubeObject, intern: Intern = identify): Pod {
  const raw = parseObject(pod, object);
  const { metadata: meta, spec, status = {} } = raw;
  const { namespace, name, annotations = {}, creationTimestamp: createdAt = 0 } = meta;
  const owner = ownerOf(raw);
  const { labels, ownLabels } = splitLabels(meta.labels ?? {});
  const unpinned = isDaemon({ owner }) ? withoutNodePin(spec) : spec;
  const scheduled = status.conditions?.find(({ type }) => type === 'PodScheduled');
  const unschedulable = !spec.nodeName && scheduled?.status === 'False' && scheduled.reason === 'Unschedulable';
  const deferred = status.conditions?.find(({ type, reason }) => type === 'PodResizePending' && reason === 'Deferred');
  const claims = volumeClaimsOf(spec, name);
  const ephemeralVolumes = spec.volumes?.filter((each) => each.ephemeral).map((each) => each.name);
  return compact({
    namespace,
    name,
    uid: meta.uid,
    shape: intern(shapeFields(unpinned, { namespace, labels }, podRequests(resized(raw)))),
    ownLabels,
    owner,
    nodeName: spec.nodeName || undefined,
    // A bound pod written by hand is meant as one that runs.
    phase: status.phase ?? (spec.nodeName ? 'Running' : 'Pending'),
    ready:
      status.conditions?.some((each) => each.type === 'Ready' && each.status === 'True') ??
      (Boolean(spec.nodeName) && (status.phase ?? 'Running') === 'Running'),
    createdAt,
    startedAt: status.startTime,
    slowStartMs: slowStartOf(raw),
    crashing:
      [status.initContainerStatuses, status.containerStatuses].some((each) => each?.some(isBackingOff)) || undefined,
    deletedAt: meta.deletionTimestamp,
    graceSeconds: spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS,
    unschedulableSince: unschedulable ? Date.parse(scheduled.lastTransitionTime ?? '') || createdAt : undefined,
    resizeDeferredAt: deferred && (Date.parse(deferred.lastTransitionTime ?? '') || createdAt),
    deviceClaims: deviceClaimsOf(spec),
    gang: gangOf(meta, spec),
    gated: spec.schedulingGates?.length ? true : undefined,
    nominatedNodeName: status.nominatedNodeName || undefined,
    ...protectionOf(annotations),
    deletionCost: deletionCostOf(annotations),
    ...deletionMarkOf(annotations[DELETION_COST]),
    volumeClaims: claims.length > 0 ? claims : undefined,
    ephemeralVolumes: ephemeralVolumes?.length ? ephemeralVolumes : undefined,
  });
}

export function protectionOf(annotations: Labels): Pick<Pod, 'doNotDisrupt' | 'doNotEvict' | 'safeToEvict'> {
  // A pod that surge has released has no controller, but it has a successor.
  const safeToEvict = annotations[SAFE_TO_EVICT] ?? (RELEASED_FROM in annotations ? 'true' : undefined);
  return {
    doNotDisrupt: annotations[DO_NOT_DISRUPT],
    doNotEvict: annotations[DO_NOT_EVICT] === 'true' || undefined,
    safeToEvict: safeToEvict === 'true' || (safeToEvict === 'false' ? false : undefined),
  };
}

const INT32 = 2 ** 31;

function int32Of(text = ''): number | undefined {
  const value = /^[+-]?\d+$/.test(text) ? Number(text) : Number.NaN;
  return value >= -INT32 && value < INT32 ? value : undefined;
}

function deletionMarkOf(cost: string | undefined): Pick<Pod, 'deletionMark' | 'deletionRank'> {
  if (cost === undefined) return {};
  const rank = DELETION_MARKS.indexOf(cost);
  return rank < 0 ? { deletionMark: 'user' } : { deletionMark: 'joiner', deletionRank: rank || undefined };
}

function deletionCostOf(annotations: Labels): number | undefined {
  const older = DELETION_MARKS.includes(annotations[DELETION_COST] ?? '')
    ? undefined
    : int32Of(annotations[DELETION_COST]);
  // Karpenter writes the lowest value on the pods of a node that it is disrupting, and it outlives Karpenter.
  return (int32Of(annotations['karpenter.sh/disruption-cost']) ?? (older === -INT32 ? undefined : older)) || undefined;
}

function ownerOf({ metadata: meta, spec }: RawPod): PodOwner | undefined {
  const mirrored = meta.annotations?.['kubernetes.io/config.mirror'] !== undefined;
  return mirrored ? { kind: 'Node', name: spec.nodeName ?? '' } : controllerOf(meta);
}

function splitLabels(all: Labels): { labels: Labels; ownLabels?: Labels } {
  if (!OWN_LABELS.some((key) => key in all)) return { labels: all };
  const only = (own: boolean): Labels =>
    Object.fromEntries(Object.entries(all).filter(([key]) => OWN_LABELS.includes(key) === own));
  return { labels: only(false), ownLabels: only(true) };
}

/** The DaemonSet controller pins each pod to its node by name, which would give every one a shape of its own. */
function withoutNodePin(spec: PodSpec): PodSpec {
  const { requiredDuringSchedulingIgnoredDuringExecution: pin, ...nodeAffinity } = spec.affinity?.nodeAffinity ?? {};
  const pinned = pin?.nodeSelectorTerms.some(({ matchFields }) => matchFields?.length);
  return pinned ? { ...spec, affinity: { ...spec.affinity, nodeAffinity } } : spec;
}

const volumeClaimsOf = ({ volumes = [] }: PodSpec, podName: string): string[] =>
  volumes.flatMap((each) => each.persistentVolumeClaim?.claimName ?? (each.ephemeral ? `${podName}-${each.name}` : []));

/** During an in-place resize a container or a pod holds the larger of its old and new size, unless the new one is refused. */
function resized({ spec, status }: RawPod): RequestedResources {
  const requested = requestedResourcesOf(spec);
  const statuses = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  if (!status?.resources && !statuses.some((each) => each.resources)) return requested;

  const refused = status?.conditions?.some(
    ({ type, reason }) => type === 'PodResizePending' && reason === 'Infeasible',
  );
  function asHeld<Part extends { readonly requests: Resources }>(part: Part, actual: RawPod['status']): Part {
    if (!actual?.resources) return part;
    const held = maxResources(toResources(actual.resources.requests), toResources(actual.allocatedResources));
    return { ...part, requests: refused ? { ...part.requests, ...held } : maxResources(part.requests, held) };
  }
  const specs = [...(spec.initContainers ?? []), ...spec.containers];
  const containers = requested.containers.map((container, index) =>
    container.role === 'init'
      ? container
      : asHeld(
          container,
          statuses.find(({ name }) => name === specs[index]?.name),
        ),
  );
  return { ...requested, containers, podLevel: requested.podLevel && asHeld(requested.podLevel, status) };
}

/** In whole minutes, so that pods stay alike. It is too long for a pod that has failed a probe since it started. */
function slowStartOf({ status }: RawPod): number | undefined {
  const ready = status?.conditions?.find((each) => each.type === 'Ready' && each.status === 'True');
  const tookMs = Date.parse(ready?.lastTransitionTime ?? '') - (status?.startTime ?? Number.NaN);
  return tookMs > MINUTE_MS ? Math.min(HOUR_MS, Math.ceil(tookMs / MINUTE_MS) * MINUTE_MS) : undefined;
}
