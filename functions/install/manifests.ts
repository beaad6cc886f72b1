import { CONTROL, readSwitches } from '../../shared/cluster/control.ts';
import { clusterManifests } from '../../shared/config/manifests/cluster-manifests.ts';
import { applyManifests, removeManifests } from '../../shared/config/manifests/installation.ts';
import { JOINER_NAMESPACE, type ManifestOptions } from '../../shared/deployment/manifest.ts';
import type { Kube } from '../../shared/kube/kube.ts';
import { KubeError } from '../../shared/kube/kube.ts';
import { isLive, lease } from '../../shared/kube/lease.ts';
import { objectMeta } from '../../shared/model/api/metadata.ts';
import { digest } from '../../shared/model/digest.ts';
import { KIND } from '../../shared/model/kinds.ts';
import type { Clock } from '../../shared/platform/clock.ts';

/** Joiner's namespace has one such annotation for each CloudFormation resource that relies on the manifests. */
const OWNER_PREFIX = 'joiner.sh/installed-by-';

export interface Install {
  readonly kube: Kube;
  readonly clock: Clock;
  readonly options: ManifestOptions;
  readonly owner: string;
}

export async function install({ kube, clock, options, owner }: Install): Promise<void> {
  await applyManifests(kube, clusterManifests(options), clock);
  await markOwner(kube, owner, true);
}

/** Setting `install: false` deletes this resource too, and the functions then still need their rights. */
async function isServed(kube: Kube, clock: Clock): Promise<boolean> {
  const held = await kube.get(KIND.lease, CONTROL);
  return (
    held !== undefined && isLive(lease.parse(held), clock.now()) && (await readSwitches(kube)).ownership !== 'released'
  );
}

/** Renaming a cluster in joiner.yaml creates one resource and deletes another, so only the last owner removes. */
export async function uninstall({ kube, clock, options, owner }: Install): Promise<void> {
  if ((await markOwner(kube, owner, false)) === 0 && !(await isServed(kube, clock)))
    await removeManifests(kube, clusterManifests(options));
}

/** Gives the number of owners afterwards. */
async function markOwner(kube: Kube, owner: string, owns: boolean): Promise<number> {
  const namespace = await kube.get(KIND.namespace, { name: JOINER_NAMESPACE });
  if (!namespace) return 0;
  const annotations = { [OWNER_PREFIX + digest(owner)]: owns ? owner : null };
  const written = await kube.patch(KIND.namespace, objectMeta.parse(namespace.metadata), { metadata: { annotations } });
  if (written.outcome !== 'written')
    throw new KubeError(`Namespace ${JOINER_NAMESPACE} changed meanwhile.`, { status: 409 });
  return Object.keys(objectMeta.parse(written.object.metadata).annotations).filter((key) =>
    key.startsWith(OWNER_PREFIX),
  ).length;
}
