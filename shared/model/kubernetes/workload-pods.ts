import type { ClaimTemplate, ClusterView, LimitRange, PodTemplate, Workload } from '../cluster-view.ts';
import { isFinished, ownerKey, type Pod, type PodShape, podKey } from '../pod.ts';
import type { Resources } from '../resources.ts';
import type { VolumeClaim } from '../storage.ts';
import { DEFAULT_GRACE_SECONDS } from './pod.ts';
import { podRequests } from './requests.ts';
import { identify } from './shape.ts';

/** The shape that a template's pods will have once their namespace's LimitRanges have filled in requests. */
export function admittedShape(template: PodTemplate, limitRanges: readonly LimitRange[]): PodShape {
  const ranges = limitRanges.filter(({ namespace }) => namespace === template.shape.namespace);
  if (ranges.length === 0) return template.shape;
  const defaults: Resources = Object.assign({}, ...ranges.map((range) => range.defaultRequests).reverse());
  const { id: _, ...fields } = template.shape;
  return identify({ ...fields, requests: podRequests(template, defaults) });
}

/** The key of the outermost workload that a pod belongs to. */
function rootFinder(workloads: ReadonlyMap<string, Workload>): (pod: Pod) => string | undefined {
  return ({ namespace, owner, shape }) => {
    if (!owner) return undefined;
    const key = ownerKey(namespace, owner);
    // Input often holds a Deployment and its pods without the ReplicaSet between them, whose name gives it away.
    const hash = shape.labels['pod-template-hash'];
    const name = hash ? owner.name.slice(0, -hash.length - 1) : owner.name.replace(/-[^-]+$/, '');
    const byName = { kind: 'Deployment', name };
    const parent = workloads.has(key) ? workloads.get(key)?.owner : owner.kind === 'ReplicaSet' ? byName : undefined;
    return parent && workloads.has(ownerKey(namespace, parent)) ? ownerKey(namespace, parent) : key;
  };
}

const claimName = (claim: ClaimTemplate, podName: string): string =>
  claim.ephemeral ? `${podName}-${claim.name}` : `${claim.name}-${podName}`;

/** Adds the pods that each workload still lacks, named `<name>-<index>` and waiting, with the claims made for them. */
export function withWorkloadPods(view: ClusterView): ClusterView {
  const workloads = new Map(view.workloads.map((each) => [ownerKey(each.namespace, each), each]));
  const rootOf = rootFinder(workloads);
  const present = new Map<string | undefined, number>();
  const live = view.pods.filter((pod) => !isFinished(pod) && pod.deletedAt === undefined);
  for (const root of live.map(rootOf)) present.set(root, (present.get(root) ?? 0) + 1);

  const pods = [...view.pods];
  const taken = new Set(pods.map(podKey));
  const claims = new Map<string, VolumeClaim>();
  for (const [key, workload] of workloads) {
    const { namespace, owner, template } = workload;
    if (owner && workloads.has(ownerKey(namespace, owner))) continue;
    const missing = workload.replicas - (present.get(key) ?? 0);
    if (missing <= 0) continue;
    const shape = admittedShape(template, view.limitRanges);
    for (const name of freeNames(workload, missing, taken)) {
      pods.push(podOf(workload, name, shape, view.takenAt));
      for (const claim of template.claimTemplates ?? []) {
        const { ephemeral: _, ...spec } = claim;
        const made = { ...spec, namespace, name: claimName(claim, name), lost: false, deleting: false };
        claims.set(podKey(made), made);
      }
    }
  }
  for (const claim of view.volumeClaims) claims.set(podKey(claim), claim);
  return { ...view, pods, volumeClaims: [...claims.values()] };
}

function* freeNames({ namespace, name }: Workload, count: number, taken: Set<string>): Generator<string> {
  for (let index = 0, left = count; left > 0; index++) {
    const key = `${namespace}/${name}-${index}`;
    if (taken.has(key)) continue;
    taken.add(key);
    left--;
    yield `${name}-${index}`;
  }
}

function podOf(
  { kind, namespace, name: ownerName, template }: Workload,
  name: string,
  shape: PodShape,
  now: number,
): Pod {
  const { pod = {}, claimTemplates } = template;
  return {
    namespace,
    name,
    shape,
    owner: { kind, name: ownerName },
    phase: 'Pending',
    ready: false,
    createdAt: now,
    graceSeconds: DEFAULT_GRACE_SECONDS,
    ...pod,
    ...(!pod.nodeName && !pod.gated && { unschedulableSince: now }),
    ...(claimTemplates && {
      volumeClaims: [...(pod.volumeClaims ?? []), ...claimTemplates.map((claim) => claimName(claim, name))],
      ephemeralVolumes: claimTemplates.filter((claim) => claim.ephemeral).map((claim) => claim.name),
    }),
  };
}
