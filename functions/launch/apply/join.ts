import { z } from 'zod';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import { type ConditionChange, isTrue } from '../../../shared/model/conditions.ts';
import { KIND, type KubeObject, ownerReference } from '../../../shared/model/kinds.ts';
import { readNode } from '../../../shared/model/kubernetes/node.ts';
import { LABEL, type Labels, TERMINATION_FINALIZER } from '../../../shared/model/labels.ts';
import type { Node } from '../../../shared/model/node.ts';
import { createdAtOf, hasInitializationTimedOut } from '../../../shared/model/records/claims.ts';
import { SECOND_MS } from '../../../shared/model/time.ts';
import {
  factsOfClaim,
  patchClaimStatus,
  regardingClaim,
  regardingNode,
} from '../../../shared/nodeclaims/claim-writes.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import type { LaunchDecision } from '../decide/decide.ts';
import { isRegistered, lackOf, type NodePods, registeredTaints } from '../decide/readiness.ts';
import { undeclaredTaint } from './reports.ts';

const owners = z.array(z.looseObject({ uid: z.string() })).default([]);

/** Joiner's own records stay on the claim. */
const forNode = (annotations: Labels): Labels =>
  Object.fromEntries(Object.entries(annotations).filter(([key]) => !key.startsWith('joiner.sh/')));

function ownersWith(claim: NodeClaim, object: KubeObject): object[] {
  const others = owners.parse(object.metadata.ownerReferences).filter(({ uid }) => uid !== claim.metadata.uid);
  return [...others, ownerReference(KIND.nodeClaim, claim.metadata)];
}

function nodePatch(
  claim: NodeClaim,
  object: KubeObject,
  node: Node,
  pods: NodePods,
  ready: boolean,
): object | undefined {
  const initialized = { [LABEL.initialized]: ready ? 'true' : null };
  if (isRegistered(node) && node.finalizers.includes(TERMINATION_FINALIZER)) {
    return ready === (node.labels[LABEL.initialized] === 'true') ? undefined : { metadata: { labels: initialized } };
  }
  return {
    metadata: {
      labels: { ...claim.metadata.labels, [LABEL.registered]: 'true', ...initialized },
      annotations: forNode(claim.metadata.annotations),
      finalizers: [...new Set([...node.finalizers, TERMINATION_FINALIZER])],
      ownerReferences: ownersWith(claim, object),
    },
    spec: { taints: registeredTaints(claim, node, pods) },
  };
}

/** Takes a Node as far towards Initialized as it can go, then says so on its claim. False if it lost a race. */
export async function join(pass: Pass, { claim, node: seen, pods }: LaunchDecision['join'][number]): Promise<boolean> {
  const object = await pass.kube.get(KIND.node, seen);
  const read = object && readNode(object);
  // Only the view counts the devices that its drivers have published.
  const node = read && { ...read, allocatable: { ...seen.allocatable, ...read.allocatable } };
  if (!object || !node || node.providerId !== claim.status.providerID || node.deletedAt !== undefined) return true;
  const lack = lackOf(claim, node, pods);
  if (lack && hasInitializationTimedOut(claim)) return true;
  const patch = nodePatch(claim, object, node, pods, lack === undefined);
  if (patch && (await pass.kube.patch(KIND.node, node, patch)).outcome !== 'written') return false;

  const progress = lack
    ? ({ status: 'Unknown', reason: lack.reason, message: lack.message } as const)
    : ({ status: 'True' } as const);
  const changes: ConditionChange[] = [
    { type: 'Registered', status: 'True' },
    { type: 'Initialized', ...progress },
    { type: 'Ready', ...progress },
  ];
  const written = await patchClaimStatus(pass, claim, changes, { nodeName: node.name });
  if (!written) return false;
  if (lack?.undeclared) pass.report(undeclaredTaint(claim, lack.undeclared));
  const secondsSinceClaim = Math.round((pass.clock.now() - createdAtOf(claim)) / SECOND_MS);
  for (const reason of ['Registered', 'Initialized'] as const) {
    if (isTrue(claim, reason) || !isTrue(written, reason)) continue;
    pass.report({
      reason,
      message: `Node ${node.name} of NodeClaim ${claim.metadata.name} is ${reason}.`,
      regarding: [regardingClaim(claim), ...(reason === 'Initialized' ? [regardingNode(node)] : [])],
      facts: { ...factsOfClaim(claim), node: node.name, secondsSinceClaim },
    });
  }
  return true;
}
