import type { ClusterView } from '../../model/cluster-view.ts';
import { once } from '../../model/memo.ts';
import { hasEphemeralClaim, isFinished, type Pod, podKey } from '../../model/pod.ts';
import type { Selector } from '../../model/requirements.ts';
import type { Resources } from '../../model/resources.ts';
import type { VolumeClaim } from '../../model/storage.ts';
import { type VolumeSource, volumeSourceFinder } from './unbound-claims.ts';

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
  /** How many may use it at once, if that is limited. */
  readonly exclusiveTo?: 'pod' | 'node';
  /** For a pod that waits: another pod has it mounted already. */
  readonly isInUse?: boolean;
  /** Why no node can take the pod, as the end of a sentence about the claim. */
  readonly problem?: string;
}

export type MountFinder = (pod: Pod) => readonly Mount[];

const NO_MOUNTS: readonly Mount[] = [];

function exclusivenessOf(modes: readonly string[] = []): Mount['exclusiveTo'] {
  if (modes.includes('ReadWriteOncePod')) return 'pod';
  return modes.length > 0 && modes.every((mode) => mode === 'ReadWriteOnce') ? 'node' : undefined;
}

/** The bound pod that uses each claim, by the claim's key. One that is ending is about to let go. */
function usersOfClaims(pods: readonly Pod[]): Map<string, Pod> {
  const users = pods.filter(
    (pod) => pod.volumeClaims && pod.nodeName && !isFinished(pod) && pod.deletedAt === undefined,
  );
  return new Map(
    users.flatMap((pod) => pod.volumeClaims?.map((name) => [podKey({ ...pod, name }), pod] as const) ?? []),
  );
}

export function mountFinder(view: ClusterView): MountFinder {
  const claims = new Map(view.volumeClaims.map((claim) => [podKey(claim), claim]));
  const volumes = new Map(view.volumes.map((volume) => [volume.name, volume]));
  const sourceFor = volumeSourceFinder(view);
  const users = once(() => usersOfClaims(view.pods));

  function sourceOf(claim: VolumeClaim | undefined, pod: Pod): VolumeSource {
    if (!claim) return { problem: 'does not exist' };
    if (claim.deleting) return { problem: 'is being deleted' };
    if (claim.lost) return { problem: 'has lost its volume' };
    const user = !pod.nodeName && exclusivenessOf(claim.accessModes) === 'pod' && users().get(podKey(claim));
    if (user) return { problem: `is ReadWriteOncePod, and pod ${user.name} is using it` };
    if (!claim.volumeName) return sourceFor(claim);

    const volume = volumes.get(claim.volumeName);
    if (!volume) return { problem: `is bound to volume ${claim.volumeName}, which is missing` };
    // A bound pod is placed again only as its successor, which gets an ephemeral volume afresh.
    const isMadeAgain = pod.nodeName !== undefined && hasEphemeralClaim(pod, claim.name);
    return isMadeAgain ? { driver: volume.driver, nodeTerms: sourceFor(claim).nodeTerms } : volume;
  }

  return (pod) =>
    pod.volumeClaims?.map((name) => {
      const key = podKey({ namespace: pod.namespace, name });
      const claim = claims.get(key);
      const { driver, nodeTerms, problem } = sourceOf(claim, pod);
      return {
        claim: key,
        driver,
        nodeTerms,
        problem,
        exclusiveTo: exclusivenessOf(claim?.accessModes),
        isInUse: !pod.nodeName && users().has(key),
      };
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
