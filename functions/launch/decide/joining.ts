import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import { conditionOf, isTrue, trueSince } from '../../../shared/model/conditions.ts';
import type { Node } from '../../../shared/model/node.ts';
import {
  CLAIM_ANNOTATION,
  hasInitializationTimedOut,
  launchedAtOf,
  MACHINE,
} from '../../../shared/model/records/claims.ts';
import type { Settings } from '../../../shared/model/settings.ts';
import { type EpochMs, formatDuration, MINUTE_MS } from '../../../shared/model/time.ts';
import type { GiveUp } from './give-up.ts';
import { lackOf, type NodePods } from './readiness.ts';

const TAGGED_BY_KARPENTER = 'karpenter.k8s.aws/tagged';
/** A machine that is slow to register is tagged with its claim's name early, which keeps collect off it. */
const TAG_UNREGISTERED_AFTER_MS = 3 * MINUTE_MS;

/** Pods that tolerate every taint land on a silent Node too, and stay until it has gone. */
const SILENT_FOR_MS = 5 * MINUTE_MS;

/** Whether the Node has got further than its claim says. After the deadline, only being ready for use is news. */
export function hasNews(claim: NodeClaim, node: Node, pods: NodePods): boolean {
  if (node.deletedAt !== undefined) return false;
  const lack = lackOf(claim, node, pods);
  if (hasInitializationTimedOut(claim)) return lack === undefined;
  return !isTrue(claim, 'Registered') || conditionOf(claim, 'Initialized')?.message !== lack?.message;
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
  if (hasInitializationTimedOut(claim)) return undefined;
  const readiness = node?.conditions.find(({ type }) => type === 'Ready');
  const silentAt = readiness?.status === 'Unknown' ? readiness.since + SILENT_FOR_MS : Infinity;
  if (silentAt < registeredAt + settings.initializationTimeout) {
    return {
      at: silentAt,
      giveUp: {
        claim,
        reason: 'InitializationTimeout',
        message: 'Its kubelet stopped answering before it was Initialized.',
      },
    };
  }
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
