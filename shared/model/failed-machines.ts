import { z } from 'zod';
import type { NodeClaim } from './api/node-claim.ts';
import type { ClusterView } from './cluster-view.ts';
import { isTrue, trueSince } from './conditions.ts';
import { LABEL, typeNameOf } from './labels.ts';
import { classKey, classKeyOf } from './market.ts';
import { memo } from './memo.ts';
import type { Node } from './node.ts';
import { isReady } from './node.ts';
import { median } from './ranking.ts';
import { hasMachine, isDeleting, launchedAtOf, removalOf, traitsOf } from './records/claims.ts';
import type { Moment, Settings } from './settings.ts';
import { HOUR_MS, MINUTE_MS } from './time.ts';

/** A claim is late once it has taken this many times as long as its class's nodes usually do. */
const LATE_FACTOR = 3;
/** A node that restarts its kubelet is back well within this. */
const DEAD_AFTER_MS = MINUTE_MS;
const FORGOTTEN_AFTER_MS = 6 * HOUR_MS;
/** Keeps the record well within the table's limit on size. */
const MOST_KEPT = 100;
const ENDED_WHILE_BOOTING: readonly string[] = ['InstanceTerminating', 'InstanceStopping', 'MachineGone'];

/** A machine that did not join, or died. It is remembered after its claim has gone. */
export const failedMachine = z.object({
  claim: z.string(),
  how: z.enum(['late', 'died']),
  /** When that became plain. */
  at: z.number(),
  launchedAt: z.number(),
  /** A `classKey`. */
  nodeClass: z.string(),
  generation: z.number(),
  zone: z.string(),
  instanceType: z.string(),
  traits: z.record(z.string(), z.string()),
});
export type FailedMachine = z.infer<typeof failedMachine>;

type Cluster = Pick<ClusterView, 'claims' | 'nodes' | 'nodeClasses'>;

const bootsSlowly = ({ metadata: { labels } }: NodeClaim): boolean =>
  /\bmetal\b/.test(labels[LABEL.instanceType] ?? '') || labels[LABEL.os] === 'windows';

/** How long each claim may take before its place is doubted. It is always before the claim is given up. */
function patienceFinder(claims: readonly NodeClaim[], { registrationTimeout }: Settings): (claim: NodeClaim) => number {
  const usual = new Map<string, { readonly ms?: number }>();
  const timeTaken = (claim: NodeClaim) => (trueSince(claim, 'Initialized') ?? Number.NaN) - launchedAtOf(claim);
  const longest = Math.max(registrationTimeout - MINUTE_MS, registrationTimeout / 2);
  return (claim) => {
    const peers = () => claims.filter((each) => classKeyOf(each) === classKeyOf(claim));
    const { ms } = memo(usual, classKeyOf(claim), () => ({
      ms: median(peers().map(timeTaken).filter(Number.isFinite)),
    }));
    if (bootsSlowly(claim)) return longest;
    const wanted =
      ms === undefined ? (2 * registrationTimeout) / 3 : Math.max(registrationTimeout / 3, LATE_FACTOR * ms);
    return Math.min(longest, wanted);
  };
}

/** The failures that were known, less those that have come right, with those that the cluster now shows. Latest first. */
export function failedMachinesIn(
  { claims, nodes, nodeClasses }: Cluster,
  known: readonly FailedMachine[],
  { now, settings }: Moment,
): FailedMachine[] {
  const nodeOf = new Map(nodes.map((node) => [node.providerId ?? '', node]));
  const generations = new Map(nodeClasses.map(({ ref, metadata }) => [classKey(ref), metadata.generation]));
  const patienceFor = patienceFinder(claims, settings);
  const failures = new Map(known.map((each) => [each.claim, each]));

  function failureOf(claim: NodeClaim, node: Node | undefined): Pick<FailedMachine, 'how' | 'at'> | undefined {
    const removal = removalOf(claim);
    if (!isTrue(claim, 'Initialized')) {
      if (removal && ENDED_WHILE_BOOTING.includes(removal.reason))
        return { how: 'late', at: Math.min(now, removal.at) };
      return isDeleting(claim) ? undefined : { how: 'late', at: launchedAtOf(claim) + patienceFor(claim) };
    }
    if (removal?.reason === 'InstanceUnhealthy') return { how: 'died', at: Math.min(now, removal.at) };
    const readiness = node?.conditions.find(({ type }) => type === 'Ready');
    return readiness && !isDeleting(claim) ? { how: 'died', at: readiness.since + DEAD_AFTER_MS } : undefined;
  }

  for (const claim of claims) {
    const { name, labels } = claim.metadata;
    const node = claim.status.providerID ? nodeOf.get(claim.status.providerID) : undefined;
    if (node && isReady(node)) failures.delete(name);
    const isSuspect = !(node && isReady(node)) && !failures.has(name) && hasMachine(claim);
    const failure = isSuspect ? failureOf(claim, node) : undefined;
    if (!failure || failure.at > now) continue;
    failures.set(name, {
      claim: name,
      ...failure,
      launchedAt: launchedAtOf(claim),
      nodeClass: classKeyOf(claim),
      generation: generations.get(classKeyOf(claim)) ?? 0,
      zone: labels[LABEL.zone] ?? '',
      instanceType: typeNameOf(labels),
      traits: traitsOf(claim) ?? {},
    });
  }
  return [...failures.values()]
    .filter(({ at }) => now < at + FORGOTTEN_AFTER_MS)
    .sort((a, b) => b.at - a.at || (a.claim < b.claim ? -1 : 1))
    .slice(0, MOST_KEPT);
}
