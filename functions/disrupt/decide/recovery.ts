import { z } from 'zod';
import { isReady } from '../../../shared/model/node.ts';
import { isServing, ownerKey, type Pod } from '../../../shared/model/pod.ts';
import { type EpochMs, earliest, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../shared/model/time.ts';
import type { Candidate } from './inventory.ts';
import { type Inventory, isLeaving, type Member, namesOf, podsOf, serves } from './inventory.ts';
import type { Underway } from './underway.ts';

/** The least time that moved pods get to be Ready again, and the most. Between those, twice what they last took. */
const PATIENCE = { leastMs: 5 * MINUTE_MS, mostMs: HOUR_MS };
/** A pod can be Ready and then crash, so it counts towards a wider rollout only after this long. */
const SOAK_MS = MINUTE_MS;
/** A move is watched for a relapse until it is this old. */
const WATCH_MS = 15 * MINUTE_MS;
/** Keeps a stored departure well within the table's limit on size. */
const MOST_OWNERS = 1000;
const REVISION_LABEL = 'controller-revision-hash';

/** What one move evicted, kept until those pods have been Ready again for a while. */
export const departure = z.object({
  at: z.number(),
  pool: z.string(),
  nodes: z.array(z.string()),
  /** The pool's revision that its pods are being tried on. */
  revision: z.string().optional(),
  /** Set when it was part of a rollout: what had changed. */
  change: z.string().optional(),
  /** The image that its pods were Ready on. */
  image: z.string().optional(),
  /** By `ownerKey`: how many pods were Ready in all, and for a StatefulSet, of which template. */
  owners: z.array(z.object({ key: z.string(), ready: z.int(), template: z.string().optional() })),
  patienceMs: z.number(),
  /** Whether its pods were all Ready again at the last look, and since when that has been so. */
  recovered: z.boolean(),
  since: z.number(),
  /** The pool has changed again while its pods were not Ready. */
  retried: z.boolean().optional(),
});
export type DepartureRecord = z.infer<typeof departure>;

export interface Recovery {
  readonly id: string;
  /** As it should now be stored. */
  readonly departure: DepartureRecord;
  /** `draining` has lost no Ready pod so far, and `over` can be forgotten. */
  readonly state: 'draining' | 'waiting' | 'failed' | 'soaking' | 'recovered' | 'over';
  /** The pods that its controllers have made since. */
  readonly successors: readonly Pod[];
  /** Those that have had their time, and are not Ready. */
  readonly overdue: readonly Pod[];
  readonly lookAgainAt?: EpochMs;
}

/** How long the successors of these Ready pods may take to be Ready. */
export function patienceFor(pods: readonly Pod[]): number {
  const slowestMs = pods.reduce((most, { slowStartMs = 0 }) => Math.max(most, slowStartMs), 0);
  return Math.min(PATIENCE.mostMs, Math.max(PATIENCE.leastMs, 2 * slowestMs));
}

/** Undefined for a move that interrupts nothing. */
export function departureOf(
  inventory: Inventory,
  { record, members }: Pick<Underway, 'record' | 'members'>,
  facts: { readonly now: EpochMs; readonly revision?: string; readonly change?: string },
): DepartureRecord | undefined {
  const { now, revision, change } = facts;
  const moved = podsOf(members).filter((pod) => isServing(pod) && !record.abandoned?.includes(pod.shape.id));
  const byOwner = new Map(
    moved.flatMap((pod) => (pod.owner ? [[ownerKey(pod.namespace, pod.owner), pod] as const] : [])),
  );
  const [first] = members;
  if (!first?.policy || byOwner.size === 0 || record.reason === 'Unhealthy') return undefined;
  return {
    at: now,
    pool: first.policy.name,
    nodes: namesOf(members),
    revision,
    change,
    image: first.claim.status.imageID,
    owners: [...byOwner].slice(0, MOST_OWNERS).map(([key, { shape }]) => ({
      key,
      ready: inventory.replicas.ownedBy(key).serving,
      template: shape.labels[REVISION_LABEL],
    })),
    patienceMs: patienceFor(moved),
    recovered: false,
    since: now,
  };
}

/** The overdue pods that their node can be blamed for. One that has long waited for a node may have only just got it. */
export const failingPods = ({ overdue, departure }: Recovery, now: EpochMs): Pod[] =>
  overdue.filter(({ startedAt = now }) => now >= startedAt + departure.patienceMs / 2);

export interface RecoveryContext {
  readonly inventory: Inventory;
  readonly now: EpochMs;
  memberNamed(name: string | undefined): Member | undefined;
}

/** How far one controller is from the Ready pods that it had, leaving out what the move cannot have caused. */
function shortfallOf(
  { key, ready, template }: DepartureRecord['owners'][number],
  at: EpochMs,
  { inventory, memberNamed }: RecoveryContext,
) {
  const { pods, wanted, serving } = inventory.replicas.ownedBy(key);
  const living = pods.filter(({ deletedAt }) => deletedAt === undefined);
  const isExcused = (pod: Pod): boolean => {
    const node = memberNamed(pod.nodeName)?.node;
    return (node !== undefined && !isReady(node)) || pod.shape.labels[REVISION_LABEL] !== template;
  };
  const missing = Math.min(ready, wanted) - serving - living.filter((pod) => !pod.ready && isExcused(pod)).length;
  // Creation times are in whole seconds.
  const successors = living.filter((pod) => pod.createdAt >= at - SECOND_MS && !isExcused(pod));
  return { isShort: missing > 0, successors, isStopping: living.length < pods.length };
}

/** A move is judged by what follows: whether each controller has as many Ready pods again as it had before. */
export function judge(
  id: string,
  stored: DepartureRecord,
  revision: string | undefined,
  context: RecoveryContext,
): Recovery {
  const { now, memberNamed } = context;
  const owners = stored.owners.map((owner) => shortfallOf(owner, stored.at, context));
  const short = owners.filter(({ isShort }) => isShort);
  const successors = owners.flatMap((owner) => owner.successors);
  const members = stored.nodes.flatMap((name) => memberNamed(name) ?? []);
  const isDraining = members.some((member) => (member.move || isLeaving(member)) && member.movable.length > 0);
  const recovered = short.length === 0 && !isDraining;

  let departure = recovered === stored.recovered ? stored : { ...stored, recovered, since: now };
  const isRevised = revision !== undefined && revision !== stored.revision;
  // What recovered on an earlier revision says nothing of this one. What did not gets another chance on it.
  if (isRevised && !recovered) departure = { ...departure, revision, since: now, retried: true };
  const { at, since, patienceMs } = departure;
  const verdict = { id, departure, successors, overdue: [] };
  if (recovered) {
    if (isRevised || now >= Math.max(at + WATCH_MS, since + patienceMs)) return { ...verdict, state: 'over' };
    return now < since + SOAK_MS
      ? { ...verdict, state: 'soaking', lookAgainAt: since + SOAK_MS }
      : { ...verdict, state: 'recovered' };
  }
  if (short.length === 0) return { ...verdict, state: 'draining' };

  const unready = short.flatMap((owner) => owner.successors.filter(({ ready }) => !ready));
  const overdue = unready.filter(({ createdAt }) => now >= createdAt + patienceMs);
  const isNeverMade = short.some((owner) => !owner.isStopping && owner.successors.every(({ ready }) => ready));
  if (now >= since + patienceMs && (overdue.length > 0 || isNeverMade)) return { ...verdict, overdue, state: 'failed' };
  const lookAgainAt = Math.max(since, earliest(unready.map(({ createdAt }) => createdAt)) ?? 0) + patienceMs;
  return { ...verdict, overdue, state: 'waiting', lookAgainAt };
}

/**
 * New nodes get a change without any move, as when they replace dead ones. It has failed if no pod is Ready on the
 * `alike` nodes, and pods are overdue there whose siblings are Ready on the `others`, or went down with their node.
 */
export function failedStart(
  { replicas }: Inventory,
  alike: readonly Candidate[],
  others: readonly Member[],
  now: EpochMs,
): Pod | undefined {
  if (alike.some(serves)) return undefined;
  const down = new Set(namesOf(others.filter(({ node }) => node && !isReady(node))));
  const names = new Set(namesOf(others));
  const [pod, another] = podsOf(alike.filter(({ node }) => isReady(node))).filter((each) => {
    const { createdAt, startedAt = 0 } = each;
    const worked = replicas
      .siblingsOf(each)
      .filter(({ nodeName = '', ready }) => down.has(nodeName) || (ready && names.has(nodeName)));
    return worked.length > 0 && now >= Math.max(createdAt, startedAt) + patienceFor(worked);
  });
  return another && pod;
}

/** With no sibling left to compare with, as after a zone has died: no pod is Ready on these nodes, of several workloads. */
export function nothingStarts(alike: readonly Candidate[], now: EpochMs): boolean {
  const pods = podsOf(alike.filter(({ node }) => isReady(node)));
  if (alike.some(serves) || pods.some((pod) => pod.doNotDisrupt !== undefined)) return false;
  const overdue = pods.filter(({ createdAt, startedAt = 0 }) => now >= Math.max(createdAt, startedAt) + WATCH_MS);
  return new Set(overdue.flatMap(({ namespace, owner }) => (owner ? ownerKey(namespace, owner) : []))).size > 1;
}

/** Unlike a pod that is only slow to start, it loses nothing by starting again on another node. */
export const keepsCrashing = ({ crashing, startedAt = Infinity, owner, doNotDisrupt }: Pod, now: EpochMs): boolean =>
  crashing === true && owner !== undefined && doNotDisrupt === undefined && now >= startedAt + PATIENCE.leastMs;

/** When `failedStart` may next have news of this node. Nothing else would wake the loop for a pod that stays unready. */
export function startLookAt(member: Member, now: EpochMs): EpochMs | undefined {
  const startedAt = serves(member)
    ? undefined
    : earliest(member.movable.map((pod) => (pod.deletedAt ? undefined : pod.startedAt)));
  if (startedAt === undefined || !member.node || !isReady(member.node) || now > startedAt + WATCH_MS) return undefined;
  return Math.max(startedAt + PATIENCE.leastMs, now + MINUTE_MS / 2);
}
