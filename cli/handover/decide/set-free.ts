import { KIND, type Kind } from '../../../shared/model/kinds.ts';
import { DISRUPTED_TAINT, EMPTYING_TAINT, sameTaint } from '../../../shared/model/taints.ts';
import { classKindOf } from '../../../shared/providers/registry.ts';
import type { Edit, HandoverObjects } from './edit.ts';

const isOurs = (finalizer: string): boolean => /^(karpenter\.[\w.-]+|joiner\.sh)\/termination$/.test(finalizer);

function unfinalize(
  kind: Kind | undefined,
  object: Edit['object'] & { finalizers: readonly string[] },
  more: object = {},
): Edit[] {
  if (!kind || !object.finalizers.some(isOurs)) return [];
  return [
    { kind, object, patch: { metadata: { finalizers: object.finalizers.filter((each) => !isOurs(each)), ...more } } },
  ];
}

/** Leaves every node running as an ordinary one, which no longer goes when its claim, its pool or the CRDs do. */
export function planSettingFree({ nodes, claims, nodeClasses }: HandoverObjects): Edit[] {
  const nodeEdits = nodes.flatMap((node) => {
    const taints = node.taints.filter(
      (taint) => !sameTaint(taint, DISRUPTED_TAINT) && !sameTaint(taint, EMPTYING_TAINT),
    );
    if (taints.length < node.taints.length) return [{ kind: KIND.node, object: node, patch: { spec: { taints } } }];
    return unfinalize(KIND.node, node, { ownerReferences: null });
  });
  // A claim that is being deleted vanishes with its finalizer, and would take a Node that it still owned.
  if (nodeEdits.length > 0) return nodeEdits;
  return [
    ...claims.flatMap(({ metadata }) => unfinalize(KIND.nodeClaim, metadata)),
    ...nodeClasses.flatMap(({ ref, metadata }) => unfinalize(classKindOf(ref), metadata)),
  ];
}
