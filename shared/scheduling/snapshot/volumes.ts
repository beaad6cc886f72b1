import type { ClusterView } from '../../model/cluster-view.ts';
import { type Pod, podKey } from '../../model/pod.ts';
import type { Selector } from '../../model/requirements.ts';
import type { Resources } from '../../model/resources.ts';

const ATTACHMENTS = 'attachable-volumes/';

/** Attach limits are planned as one more resource for each CSI driver. */
export const attachmentsOf = (driver: string): string => `${ATTACHMENTS}${driver}`;
export const driverOf = (resource: string): string | undefined =>
  resource.startsWith(ATTACHMENTS) ? resource.slice(ATTACHMENTS.length) : undefined;

export const attachmentRoom = (limits: Readonly<Record<string, number>>): Resources =>
  Object.fromEntries(Object.entries(limits).map(([driver, limit]) => [attachmentsOf(driver), limit]));

export interface Mount {
  readonly claim: string;
  readonly driver?: string;
  /** Any one must hold. */
  readonly nodeTerms?: readonly Selector[];
  /** Why no node can take the pod, as the end of a sentence about the claim. */
  readonly problem?: string;
}

export type MountFinder = (pod: Pod) => readonly Mount[];

const NO_MOUNTS: readonly Mount[] = [];

export function mountFinder(view: ClusterView): MountFinder {
  const claims = new Map(view.volumeClaims.map((claim) => [podKey(claim), claim]));
  const volumes = new Map(view.volumes.map((volume) => [volume.name, volume]));

  function sourceOf(key: string): Omit<Mount, 'claim'> {
    const claim = claims.get(key);
    if (!claim) return { problem: 'does not exist' };
    if (claim.deleting) return { problem: 'is being deleted' };
    if (claim.lost) return { problem: 'has lost its volume' };
    if (claim.volumeName) {
      return volumes.get(claim.volumeName) ?? { problem: `is bound to volume ${claim.volumeName}, which is missing` };
    }
    const wanted = claim.storageClassName;
    const storageClass = view.storageClasses.find((each) =>
      wanted === undefined ? each.isDefault : each.name === wanted,
    );
    if (storageClass?.waitsForConsumer) return storageClass;
    if (storageClass) return { problem: `is not bound yet, and StorageClass ${storageClass.name} binds immediately` };
    return {
      problem: wanted ? `names StorageClass ${wanted}, which does not exist` : 'is not bound and has no StorageClass',
    };
  }

  return ({ namespace, volumeClaims }) =>
    volumeClaims?.map((name) => {
      const claim = podKey({ namespace, name });
      const { driver, nodeTerms, problem } = sourceOf(claim);
      return { claim, driver, nodeTerms, problem };
    }) ?? NO_MOUNTS;
}

/** A claim that several pods mount is attached once. */
export function attachmentsUsed(mounts: readonly Mount[]): Resources {
  const used: Record<string, number> = {};
  for (const driver of new Map(mounts.map((mount) => [mount.claim, mount.driver])).values()) {
    if (driver) used[attachmentsOf(driver)] = (used[attachmentsOf(driver)] ?? 0) + 1;
  }
  return used;
}
