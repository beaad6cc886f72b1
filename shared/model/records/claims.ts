import { z } from 'zod';
import type { ObjectMeta } from '../api/metadata.ts';
import type { NodeClaim, NodeClassRef } from '../api/node-claim.ts';
import { conditionOf, trueSince } from '../conditions.ts';
import type { Traits } from '../market.ts';
import { memo } from '../memo.ts';
import type { Node } from '../node.ts';
import { type EpochMs, MINUTE_MS, toTimestamp } from '../time.ts';

/** What Joiner writes on a claim, so that any later pass can carry on from the claim alone. */
export const CLAIM_ANNOTATION = {
  launch: 'joiner.sh/launch',
  machine: 'joiner.sh/machine',
  tagged: 'joiner.sh/tagged',
  removal: 'joiner.sh/removal',
  maintenance: 'joiner.sh/maintenance',
  seenExpired: 'joiner.sh/seen-expired',
  poolDeleted: 'joiner.sh/pool-deleted',
  origin: 'joiner.sh/origin',
  price: 'joiner.sh/price-at-launch',
  found: 'joiner.sh/found',
} as const;

export const recordedTime = z.codec(z.iso.datetime(), z.number(), {
  decode: (text) => Date.parse(text),
  encode: (at) => toTimestamp(Math.ceil(at / 1000) * 1000),
});

const launch = z.object({
  /** The machines of this id may exist. It is written before the provider is called. */
  id: z.string().optional(),
  /** A standby instance that may have been started for it. It too is written first. */
  standby: z.string().optional(),
  /** Since then, only a look by tag can tell what the id started. */
  doubtSince: recordedTime.optional(),
  /** Counts the times that its id's machines were handed out again, only so that each makes a new version. */
  round: z.int().optional(),
  failures: z.int().default(0),
  /** The kind of the latest failure. */
  failure: z.string().optional(),
  retryAt: recordedTime.optional(),
});
export type LaunchRecord = z.output<typeof launch>;

const machine = z.object({
  id: z.string(),
  launchedAt: recordedTime,
  traits: z.record(z.string(), z.string()),
  /** It had been a standby instance. */
  standby: z.boolean().optional(),
});
export type MachineRecord = z.output<typeof machine>;

const removal = z.object({
  reason: z.string(),
  message: z.string(),
  at: recordedTime,
  /** When the machine goes whatever its pods say. It overrides PDBs and do-not-disrupt. */
  deadline: recordedTime.optional(),
});
export type Removal = z.output<typeof removal>;

const maintenance = z.object({
  startsAt: recordedTime,
  /** Whether do-not-disrupt protected the node when the notice came. */
  held: z.boolean(),
});
export type Maintenance = z.output<typeof maintenance>;

export interface ClaimRecord<Value> {
  /** Undefined when the annotation is absent or unreadable. */
  read(object: { readonly metadata: Pick<ObjectMeta, 'annotations'> }): Value | undefined;
  /** The annotation, for a patch. */
  write(value: Value): Record<string, string>;
}

export function claimRecord<Schema extends z.ZodObject>(
  annotation: string,
  schema: Schema,
): ClaimRecord<z.output<Schema>> {
  // A pass asks for each record many times over.
  const parsed = new WeakMap<object, z.output<Schema> | undefined>();
  return {
    read({ metadata: { annotations } }) {
      const text = annotations[annotation];
      try {
        return text === undefined ? undefined : memo(parsed, annotations, () => schema.parse(JSON.parse(text)));
      } catch {
        return undefined;
      }
    },
    write: (value) => ({ [annotation]: JSON.stringify({ version: 1, ...schema.encode(value) }) }),
  };
}

export const LAUNCH: ClaimRecord<LaunchRecord> = claimRecord(CLAIM_ANNOTATION.launch, launch);
export const MACHINE: ClaimRecord<MachineRecord> = claimRecord(CLAIM_ANNOTATION.machine, machine);
export const REMOVAL: ClaimRecord<Removal> = claimRecord(CLAIM_ANNOTATION.removal, removal);
export const MAINTENANCE: ClaimRecord<Maintenance> = claimRecord(CLAIM_ANNOTATION.maintenance, maintenance);

/** It was deleted along with its pool. It serves on as a living claim until a move gives it a removal record. */
export const awaitsMove = (claim: NodeClaim): boolean =>
  claim.metadata.deletionTimestamp !== undefined &&
  CLAIM_ANNOTATION.poolDeleted in claim.metadata.annotations &&
  removalOf(claim) === undefined;

export const isDeleting = (claim: NodeClaim): boolean =>
  claim.metadata.deletionTimestamp !== undefined && !awaitsMove(claim);

/** The claim or its Node was deleted. A pool's deletion in the foreground reaches the Node too, and asks for no more. */
export function isGoing(claim: NodeClaim, node: Pick<Node, 'deletedAt'> | undefined): boolean {
  if (awaitsMove(claim) && claim.metadata.finalizers.includes('foregroundDeletion')) return false;
  return isDeleting(claim) || node?.deletedAt !== undefined;
}

export const hasBegunDraining = (claim: NodeClaim): boolean => conditionOf(claim, 'Drained') !== undefined;

export const createdAtOf = ({ metadata }: NodeClaim): EpochMs => Date.parse(metadata.creationTimestamp ?? '') || 0;

export const launchedAtOf = (claim: NodeClaim): EpochMs =>
  MACHINE.read(claim)?.launchedAt ?? trueSince(claim, 'Launched') ?? createdAtOf(claim);

export const deletedAtOf = ({ metadata }: NodeClaim): EpochMs | undefined =>
  metadata.deletionTimestamp === undefined ? undefined : Date.parse(metadata.deletionTimestamp);

/** A claim that Karpenter launched has a provider id and no record. */
export const hasMachine = (claim: NodeClaim): boolean =>
  claim.status.providerID !== undefined || MACHINE.read(claim) !== undefined;

/** What its machine was launched with. Undefined for a claim that Joiner did not launch. */
export const traitsOf = (claim: NodeClaim): Traits | undefined => MACHINE.read(claim)?.traits;

/** Why a deleted claim is going. A record left by a removal that was never carried out says nothing. */
export function removalOf(claim: NodeClaim): Removal | undefined {
  const deletedAt = deletedAtOf(claim);
  const record = deletedAt === undefined ? undefined : REMOVAL.read(claim);
  return record && record.at >= (deletedAt ?? 0) - 2 * MINUTE_MS ? record : undefined;
}

const INTERRUPTIONS: ReadonlySet<string> = new Set([
  'SpotInterrupted',
  'CapacityReservationInstanceInterrupted',
  'InstanceStopping',
  'InstanceTerminating',
  'InstanceUnhealthy',
  'ScheduledMaintenance',
]);

/** Its machine is going whatever Joiner does, so even a paused cluster replaces and drains it. */
export const isInterrupted = (claim: NodeClaim): boolean => INTERRUPTIONS.has(removalOf(claim)?.reason ?? '');

const REQUESTS: readonly string[] = ['Deleted', 'NodeDeleted', 'PoolDeleted', 'ScaledIn', 'Asleep', 'Uninstalled'];

/** A person asked for this node to go, where otherwise Joiner chose it or the cloud forced it. */
export const isRequested = (claim: NodeClaim): boolean => REQUESTS.includes(removalOf(claim)?.reason ?? 'Deleted');

export const UNINSTALLED = 'Uninstalled';

/** `joiner uninstall` pauses the cluster so that nothing is bought, and still wants this claim drained. */
export const isUninstalled = (claim: NodeClaim): boolean => removalOf(claim)?.reason === UNINSTALLED;

/** The label that names a claim's class, such as `karpenter.k8s.aws/ec2nodeclass`. */
export const classLabelOf = ({ group, kind }: Pick<NodeClassRef, 'group' | 'kind'>): string =>
  `${group}/${kind.toLowerCase()}`;

/** The standby instance that it has spoken for, and has yet to be given. */
export const awaitedStandbyOf = (claim: NodeClaim): string | undefined =>
  hasMachine(claim) ? undefined : LAUNCH.read(claim)?.standby;

/** Each machine that a claim has, or has spoken for. */
export const claimedMachineIds = (claims: readonly NodeClaim[]): Set<string> =>
  new Set(claims.flatMap((claim) => MACHINE.read(claim)?.id ?? awaitedStandbyOf(claim) ?? []));

/** The launch ids that some claim is still waiting on. */
export function openLaunches(claims: readonly NodeClaim[]): Map<string, NodeClaim[]> {
  const byId = Map.groupBy(claims, (claim) => LAUNCH.read(claim)?.id ?? '');
  return new Map([...byId].filter(([id, carriers]) => id !== '' && !carriers.every(hasMachine)));
}

export const ADOPTED_DRIFT = 'joiner.sh/adopted-drift';

export const INITIALIZATION_TIMEOUT = 'InitializationTimeout';

/** Its Node missed the deadline to be Initialized, and was kept. It is no longer waited for. */
export function hasInitializationTimedOut(claim: NodeClaim): boolean {
  const condition = conditionOf(claim, 'Initialized');
  return condition?.status === 'False' && condition.reason === INITIALIZATION_TIMEOUT;
}
