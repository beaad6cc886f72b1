import type { NodeClaim } from '../../model/api/node-claim.ts';
import { CLAIM_ANNOTATION, createdAtOf, MACHINE } from '../../model/claim-records.ts';
import { conditionOf, isTrue, trueSince } from '../../model/conditions.ts';
import { DO_NOT_DISRUPT, LABEL } from '../../model/labels.ts';
import { isReady, type Node } from '../../model/node.ts';
import { toResources } from '../../model/resources.ts';
import type { Settings } from '../../model/settings.ts';
import { isBootTaint, sameTaint, type Taint, UNREGISTERED_TAINT } from '../../model/taints.ts';
import { type EpochMs, formatDuration, MINUTE_MS } from '../../model/time.ts';
import type { GiveUp } from './give-up.ts';

const SKIP_TAINTS_LABEL = 'karpenter.sh/do-not-sync-taints';
const TAGGED_BY_KARPENTER = 'karpenter.k8s.aws/tagged';
/** A machine that is slow to register is tagged with its claim's name early, which keeps collect off it. */
const TAG_UNREGISTERED_AFTER_MS = 3 * MINUTE_MS;

export const launchedAtOf = (claim: NodeClaim): EpochMs =>
  MACHINE.read(claim)?.launchedAt ?? trueSince(claim, 'Launched') ?? createdAtOf(claim);

export const isRegistered = (node: Node): boolean => node.labels[LABEL.registered] === 'true';

/** The Node's taints once it is registered. They are added only once, as agents remove the startup taints. */
export function registeredTaints({ spec }: NodeClaim, node: Node): Taint[] {
  const synced = isRegistered(node) || node.labels[SKIP_TAINTS_LABEL] === 'true';
  const wanted = synced ? [] : [...(spec.taints ?? []), ...(spec.startupTaints ?? [])];
  const missing = wanted.filter((taint) => !node.taints.some((has) => sameTaint(has, taint)));
  return [...node.taints, ...missing].filter((taint) => !sameTaint(taint, UNREGISTERED_TAINT));
}

/** What a Node still lacks to be Initialized. */
export function awaited(claim: NodeClaim, node: Node): { reason: string; message: string } | undefined {
  if (!isReady(node)) return { reason: 'NodeNotReady', message: `Node ${node.name} is not Ready.` };
  const taint = registeredTaints(claim, node).find(
    (each) => isBootTaint(each) || claim.spec.startupTaints?.some((startup) => sameTaint(startup, each)),
  );
  if (taint) return { reason: 'StartupTaintsExist', message: `Node ${node.name} still has the taint ${taint.key}.` };
  const [resource] = Object.entries(toResources(claim.spec.resources?.requests))
    .filter(([name, amount]) => amount > 0 && name.includes('/') && !node.allocatable[name])
    .map(([name]) => name);
  return resource === undefined
    ? undefined
    : { reason: 'ResourceNotRegistered', message: `Node ${node.name} does not offer ${resource} yet.` };
}

/** Whether the Node has got further than its claim says. */
export function hasNews(claim: NodeClaim, node: Node): boolean {
  if (node.deletedAt !== undefined) return false;
  return !isTrue(claim, 'Registered') || conditionOf(claim, 'Initialized')?.message !== awaited(claim, node)?.message;
}

/** When a launched claim that is not Initialized is given up, and what is said then. */
export function joinDeadline(
  claim: NodeClaim,
  node: Node | undefined,
  settings: Settings,
): { at: EpochMs; giveUp: GiveUp } | undefined {
  const registeredAt = trueSince(claim, 'Registered');
  if (registeredAt === undefined) {
    const message = `Its machine had no Node after ${formatDuration(settings.registrationTimeout)}. Check that the node's role may join the cluster, that its subnet and security groups reach the API server, and its user data.`;
    const at = launchedAtOf(claim) + settings.registrationTimeout;
    return { at, giveUp: { claim, reason: 'RegistrationTimeout', message } };
  }
  if (node?.annotations[DO_NOT_DISRUPT] === 'true') return undefined;
  const lacking = conditionOf(claim, 'Initialized')?.message ?? '';
  const message = `It was not Initialized after ${formatDuration(settings.initializationTimeout)}. ${lacking}`.trim();
  return {
    at: registeredAt + settings.initializationTimeout,
    giveUp: { claim, reason: 'InitializationTimeout', message },
  };
}

/** The names that its machine should be tagged with now, and is not yet. */
export function dueTag(claim: NodeClaim, now: EpochMs): 'claim' | 'node' | undefined {
  const { annotations } = claim.metadata;
  const done = annotations[CLAIM_ANNOTATION.tagged];
  if (done === 'node' || MACHINE.read(claim) === undefined) return undefined;
  if (annotations[TAGGED_BY_KARPENTER] === 'true') return done === undefined ? 'claim' : undefined;
  if (isTrue(claim, 'Registered')) return 'node';
  return done === undefined && now >= launchedAtOf(claim) + TAG_UNREGISTERED_AFTER_MS ? 'claim' : undefined;
}
