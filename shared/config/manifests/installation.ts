import { z } from 'zod';
import { MANAGED_BY, type Manifest } from '../../deployment/manifest.ts';
import type { Kube } from '../../kube/kube.ts';
import { condition } from '../../model/api/metadata.ts';
import { KIND, type Kind, type KubeObject } from '../../model/kinds.ts';
import type { Clock } from '../../platform/clock.ts';

const CRD = KIND.customResourceDefinition;
/** Karpenter's CRDs carry it, even when they were applied over Joiner's and kept its label. */
const GENERATOR_ANNOTATION = 'controller-gen.kubebuilder.io/version';

function kindOf({ apiVersion, kind, metadata }: Manifest): Kind {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  const plural = `${kind.toLowerCase().replace(/y$/, 'ie')}s`;
  return { group, version, kind, plural, namespaced: metadata.namespace !== undefined };
}

export const isJoiners = ({ metadata }: KubeObject): boolean =>
  Object.entries(MANAGED_BY).every(([key, value]) => Object(metadata.labels)[key] === value) &&
  !(GENERATOR_ANNOTATION in Object(metadata.annotations));

/** Leaves out each CRD that someone else has installed. Joiner works on those as they are. */
export async function withoutOthersCrds(kube: Kube, manifests: readonly Manifest[]): Promise<Manifest[]> {
  const kept: Manifest[] = [];
  for (const each of manifests) {
    const present = each.kind === CRD.kind ? await kube.get(CRD, each.metadata) : undefined;
    if (!present || isJoiners(present)) kept.push(each);
  }
  return kept;
}

const established = z.object({ status: z.object({ conditions: z.array(condition) }) });

const isEstablished = (crd: KubeObject | undefined): boolean =>
  established
    .safeParse(crd)
    .data?.status.conditions.some(({ type, status }) => type === 'Established' && status === 'True') ?? false;

/** Returns once the CRDs are served. The client's deadline bounds the wait. */
export async function applyManifests(kube: Kube, manifests: readonly Manifest[], clock: Clock): Promise<void> {
  const ours = await withoutOthersCrds(kube, manifests);
  for (const each of ours) await kube.apply(kindOf(each), each);
  for (const crd of ours.filter(({ kind }) => kind === CRD.kind)) {
    while (!isEstablished(await kube.get(CRD, crd.metadata))) await clock.sleep(200);
  }
}

/** Keeps the CRDs, whose removal would take every claim with it, and the namespace, which records a pause or an adoption. */
export async function removeManifests(kube: Kube, manifests: readonly Manifest[]): Promise<void> {
  for (const each of manifests.toReversed()) {
    if (each.kind === CRD.kind || each.kind === KIND.namespace.kind) continue;
    const present = await kube.get(kindOf(each), each.metadata);
    if (present?.metadata.uid && isJoiners(present))
      await kube.delete(kindOf(each), each.metadata, { uid: present.metadata.uid });
  }
}
