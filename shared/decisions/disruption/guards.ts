import type { ClusterView, Rejected } from '../../model/cluster-view.ts';
import { conditionOf } from '../../model/conditions.ts';
import { describeProblem } from '../../model/input-error.ts';
import { DO_NOT_DISRUPT } from '../../model/labels.ts';
import { type Pod, podKey } from '../../model/pod.ts';
import type { EpochMs } from '../../model/time.ts';
import { type Blocker, blockerFinder, budgetFinder } from '../blockers.ts';
import type { Candidate, Fleet, Member } from './fleet.ts';
import { type Hold, poolNamed } from './kept.ts';
import { loneReplicaFinder } from './lone-replicas.ts';
import type { MoveReason } from './records.ts';

/** What protects a node from a voluntary move. It is asked when a move is planned, and again after the taint. */
export interface Guards {
  objection(node: Candidate, reason: MoveReason): Hold | undefined;
  /** What would stop a drain from evicting the pod now. */
  podObjection(pod: Pod): Hold | undefined;
  /** Whether the pod will stay until a drain's deadline forces it out. */
  isStuck(node: Candidate, pod: Pod): boolean;
  /** Whether the pod's successor is started before it is evicted. */
  surges(node: Candidate, pod: Pod): boolean;
}

export function createGuards({ view }: Fleet, now: EpochMs): Guards {
  const blockerOf = blockerFinder(view.podDisruptionBudgets, now);
  const budgetsOf = budgetFinder(view.podDisruptionBudgets);
  const isLoneReplica = loneReplicaFinder(view);
  const unreadableBudgets = view.rejected.filter(({ kind }) => kind === 'PodDisruptionBudget');
  const unreadableOn = new Map(view.rejected.map((rejected) => [rejected.nodeName, rejected]));
  const surges = (node: Candidate, pod: Pod): boolean => node.policy.surge && isLoneReplica(pod);

  /** A lone replica's PDB is asked only once the pod has been released, and then given time to count its successor. */
  function blockerOn(node: Candidate, pod: Pod): Blocker | undefined {
    const blocker = blockerOf(pod);
    if (blocker?.code !== 'PodDisruptionBudget' || !node.policy.surge) return blocker;
    if (surges(node, pod)) return undefined;
    return node.move && !pod.owner ? { ...blocker, lasting: false } : blocker;
  }

  function objectionOf(pod: Pod, { code, reason, lasting, until }: Blocker): Hold {
    const [kind, { name, namespace }] =
      code === 'DoNotDisrupt' ? ['Pod', pod] : ['PodDisruptionBudget', budgetsOf(pod)[0] ?? pod];
    return { code, reason, until, passing: !lasting, holder: { kind, name, namespace } };
  }

  function podsObjection(node: Candidate): Hold | undefined {
    let passing: Hold | undefined;
    for (const pod of node.pods) {
      const blocker = blockerOn(node, pod);
      if (blocker?.lasting) return objectionOf(pod, blocker);
      if (blocker) passing ??= objectionOf(pod, blocker);
    }
    const unreadable = unreadableBudgets.find(({ namespace }) =>
      node.movable.some((pod) => pod.namespace === namespace),
    );
    return unreadable ? unreadableHold(unreadable) : passing;
  }

  return {
    objection(node, reason) {
      const unreadable = unreadableOn.get(node.name);
      if (unreadable) return unreadableHold(unreadable);
      return (
        lockedOut(view, node) ?? nodeObjection(node) ?? (outlastsPods(node, reason) ? undefined : podsObjection(node))
      );
    },
    podObjection(pod) {
      const blocker = blockerOf(pod);
      return blocker && objectionOf(pod, blocker);
    },
    isStuck: (node, pod) => blockerOn(node, pod)?.lasting ?? false,
    surges,
  };
}

export function unreadableHold({ kind, namespace, name, problems }: Rejected): Hold {
  const object = `${kind} ${namespace === undefined ? name : podKey({ namespace, name })}`;
  const reason = [`Joiner cannot read ${object}.`, ...problems.slice(0, 1).map(describeProblem)].join(' ');
  return { code: 'Unreadable', reason, holder: { kind, namespace, name } };
}

/** Joiner could drain such a node, but could neither end its machine nor replace it. */
export function lockedOut({ nodeClasses }: ClusterView, { claim }: Member): Hold | undefined {
  const { kind, name } = claim.spec.nodeClassRef;
  const nodeClass = nodeClasses.find(({ ref }) => ref.kind === kind && ref.name === name);
  if (!nodeClass || conditionOf(nodeClass, 'Ready')?.reason !== 'AccessDenied') return undefined;
  const reason = `Joiner is refused access to the machines of ${kind} ${name}.`;
  return { code: 'AccessDenied', reason, holder: { kind, name } };
}

export function nodeProtection({ node, claim }: Candidate): Hold | undefined {
  if (node.annotations[DO_NOT_DISRUPT] === 'true') {
    const reason = `The node is annotated ${DO_NOT_DISRUPT}.`;
    return { code: 'NodeDoNotDisrupt', reason, holder: { kind: 'Node', name: node.name } };
  }
  if (claim.metadata.annotations[DO_NOT_DISRUPT] !== 'true') return undefined;
  const { name } = claim.metadata;
  const reason = `NodeClaim ${name} is annotated ${DO_NOT_DISRUPT}.`;
  return { code: 'NodeDoNotDisrupt', reason, holder: { kind: 'NodeClaim', name } };
}

function nodeObjection(node: Candidate): Hold | undefined {
  const [error] = node.policy.errors;
  if (error) return { code: 'InvalidPolicy', reason: describeProblem(error), holder: poolNamed(node.policy.name) };
  return nodeProtection(node);
}

/** A grace period is the owner's word that a node which must go may wait for its pods only so long. */
const outlastsPods = ({ claim }: Candidate, reason: MoveReason): boolean =>
  (reason === 'Drifted' || reason === 'Expired') && claim.spec.terminationGracePeriod !== undefined;
