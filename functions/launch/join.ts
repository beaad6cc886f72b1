import { z } from 'zod';
import { factsOfClaim, patchClaimStatus, regardingClaim, regardingNode } from '../../shared/claims/claim-writes.ts';
import { awaited, isRegistered, registeredTaints } from '../../shared/decisions/launch/joining.ts';
import type { NodeClaim } from '../../shared/model/api/node-claim.ts';
import { createdAtOf } from '../../shared/model/claim-records.ts';
import { type ConditionChange, isTrue } from '../../shared/model/conditions.ts';
import { apiVersionOf, KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { readNode } from '../../shared/model/kubernetes/index.ts';
import { LABEL, type Labels, TERMINATION_FINALIZER } from '../../shared/model/labels.ts';
import type { Node } from '../../shared/model/node.ts';
import { SECOND_MS } from '../../shared/model/time.ts';
import type { Pass } from '../../shared/runtime/loop.ts';

const owners = z.array(z.looseObject({ uid: z.string() })).default([]);

/** Joiner's own records stay on the claim. */
const forNode = (annotations: Labels): Labels =>
  Object.fromEntries(Object.entries(annotations).filter(([key]) => !key.startsWith('joiner.sh/')));

function ownersWith(claim: NodeClaim, object: KubeObject): object[] {
  const { name, uid } = claim.metadata;
  const others = owners.parse(object.metadata.ownerReferences).filter((owner) => owner.uid !== uid);
  const { kind } = KIND.nodeClaim;
  return [...others, { apiVersion: apiVersionOf(KIND.nodeClaim), kind, name, uid, blockOwnerDeletion: true }];
}

function nodePatch(claim: NodeClaim, object: KubeObject, node: Node, ready: boolean): object | undefined {
  const initialized = ready ? { [LABEL.initialized]: 'true' } : {};
  if (isRegistered(node) && node.finalizers.includes(TERMINATION_FINALIZER)) {
    return ready && node.labels[LABEL.initialized] !== 'true' ? { metadata: { labels: initialized } } : undefined;
  }
  return {
    metadata: {
      labels: { ...claim.metadata.labels, [LABEL.registered]: 'true', ...initialized },
      annotations: forNode(claim.metadata.annotations),
      finalizers: [...new Set([...node.finalizers, TERMINATION_FINALIZER])],
      ownerReferences: ownersWith(claim, object),
    },
    spec: { taints: registeredTaints(claim, node) },
  };
}

/** Takes a Node as far towards Initialized as it can go, then says so on its claim. False if it lost a race. */
export async function join(pass: Pass, claim: NodeClaim, seen: Node): Promise<boolean> {
  const object = await pass.kube.get(KIND.node, seen);
  const node = object && readNode(object);
  if (!object || !node || node.providerId !== claim.status.providerID || node.deletedAt !== undefined) return true;
  const lacking = awaited(claim, node);
  const patch = nodePatch(claim, object, node, lacking === undefined);
  if (patch && (await pass.kube.patch(KIND.node, node, patch)).outcome !== 'written') return false;

  const progress = lacking ? ({ status: 'Unknown', ...lacking } as const) : ({ status: 'True' } as const);
  const changes: ConditionChange[] = [
    { type: 'Registered', status: 'True' },
    { type: 'Initialized', ...progress },
    { type: 'Ready', ...progress },
  ];
  const written = await patchClaimStatus(pass, claim, changes, { nodeName: node.name });
  if (!written) return false;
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
