import type { ClusterView, Rejected } from '../../../shared/model/cluster-view.ts';
import { conditionOf } from '../../../shared/model/conditions.ts';
import { describeProblem } from '../../../shared/model/input-error.ts';
import { gangKeyOf, gangTitle } from '../../../shared/model/kubernetes/pod-group.ts';
import {
  DO_NOT_CONSOLIDATE,
  DO_NOT_DISRUPT,
  DO_NOT_REPAIR,
  SCALE_DOWN_DISABLED,
} from '../../../shared/model/labels.ts';
import { once } from '../../../shared/model/memo.ts';
import { isReady } from '../../../shared/model/node.ts';
import { isFinished, type Pod, podKey } from '../../../shared/model/pod.ts';
import type { MoveReason } from '../../../shared/model/records/moves.ts';
import { isConsolidation } from '../../../shared/model/records/moves.ts';
import type { EpochMs } from '../../../shared/model/time.ts';
import {
  type Blocker,
  createPodRules,
  doNotDisruptBlocker,
  type PodRules,
  podNamed,
} from '../../../shared/workloads/pod-rules.ts';
import { expiryOf } from './expiry.ts';
import type { Candidate, Inventory, Member } from './inventory.ts';
import { type Hold, poolNamed } from './kept.ts';
import { loneReplicaFinder } from './lone-replicas.ts';

/** What protects a node from a move. It is asked when a move is planned, and again after the taint. */
export interface Blockers {
  readonly rules: PodRules;
  /** Pods of the `abandoned` shapes have nowhere to go, and are held only by what their owners asked for. */
  blockerOf(node: Candidate, reason: MoveReason, abandoned?: readonly string[]): Hold | undefined;
  /** What would stop a drain from evicting the pod now. */
  ofPod(pod: Pod): Hold | undefined;
  /** Whether the pod will stay until a drain's deadline forces it out. */
  isStuck(node: Candidate, pod: Pod): boolean;
  /** Whether the pod's successor is started before it is evicted. */
  surges(node: Candidate, pod: Pod): boolean;
}

const holdOf = ({ lasting, ...blocker }: Blocker): Hold => ({ ...blocker, passing: !lasting });

export function createBlockers({ view, replicas }: Inventory, now: EpochMs): Blockers {
  const rules = createPodRules(view, now, replicas);
  const isLoneReplica = loneReplicaFinder(view);
  const unreadableBudgets = view.rejected.filter(({ kind }) => kind === 'PodDisruptionBudget');
  const unreadableOn = new Map(view.rejected.map((rejected) => [rejected.nodeName, rejected]));
  const gangs = once(() =>
    Map.groupBy(
      view.pods.filter((pod) => pod.gang && !isFinished(pod)),
      gangKeyOf,
    ),
  );
  const surges = (node: Candidate, pod: Pod): boolean => node.policy.surge && isLoneReplica(pod);

  /** A lone replica's PDB is asked only once the pod has been released, and then given time to count its successor. */
  function blockerOn(node: Candidate, pod: Pod): Blocker | undefined {
    const blocker = rules.blockerOf(pod);
    if (blocker?.code !== 'PodDisruptionBudget' || !node.policy.surge) return blocker;
    if (surges(node, pod)) return undefined;
    return node.move && !pod.owner ? { ...blocker, lasting: false } : blocker;
  }

  /** On an unhealthy node only what still serves, or could never be made again, is worth waiting for. */
  function repairBlocker(node: Candidate, pod: Pod): Blocker | undefined {
    const blocker = isReady(node.node) && (pod.ready || !pod.owner) ? blockerOn(node, pod) : undefined;
    // The drain keeps the last Ready pod and the PDB, and the pods that they wait for may be on this very node.
    return blocker?.lasting ? blocker : undefined;
  }

  /** The loss of one member stops the rest. Volcano gives even a lone pod a group. */
  function gangHold({ movable }: Candidate): Hold | undefined {
    const pod = movable.find((each) => each.gang && (gangs().get(gangKeyOf(each))?.length ?? 0) > 1);
    return (
      pod && {
        code: 'Gang',
        reason: `Pod ${podKey(pod)} runs as one with the rest of ${gangTitle(pod)}.`,
        holder: podNamed(pod),
      }
    );
  }

  /** A sleep judges PDBs over all of its nodes together, and is to lose no pod for good. */
  function abandonedBlocker(pod: Pod, reason: MoveReason): Blocker | undefined {
    if (reason !== 'Asleep') return rules.protectionOf(pod);
    return doNotDisruptBlocker(pod, now) ?? (pod.owner ? undefined : rules.riskOf(pod));
  }

  function podsBlocker(node: Candidate, reason: MoveReason, abandoned: readonly string[]): Hold | undefined {
    const blockerOf = reason === 'Unhealthy' ? repairBlocker : blockerOn;
    let passing: Hold | undefined;
    for (const pod of node.pods) {
      const blocker = abandoned.includes(pod.shape.id) ? abandonedBlocker(pod, reason) : blockerOf(node, pod);
      if (blocker?.lasting) return holdOf(blocker);
      if (blocker) passing ??= holdOf(blocker);
    }
    const unreadable = unreadableBudgets.find(({ namespace }) =>
      node.movable.some((pod) => pod.namespace === namespace),
    );
    return unreadable ? unreadableHold(unreadable) : passing;
  }

  return {
    rules,
    blockerOf(node, reason, abandoned = []) {
      const unreadable = unreadableOn.get(node.name);
      if (unreadable) return unreadableHold(unreadable);
      const hold =
        accessDeniedHold(view, node) ??
        nodeBlocker(node, reason) ??
        (isConsolidation(reason) ? gangHold(node) : undefined);
      return hold ?? (outlastsPods(node, reason, now) ? undefined : podsBlocker(node, reason, abandoned));
    },
    ofPod(pod) {
      const blocker = rules.blockerOf(pod);
      return blocker && holdOf(blocker);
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
export function accessDeniedHold({ nodeClasses }: ClusterView, { claim }: Member): Hold | undefined {
  const { kind, name } = claim.spec.nodeClassRef;
  const nodeClass = nodeClasses.find(({ ref }) => ref.kind === kind && ref.name === name);
  if (!nodeClass || conditionOf(nodeClass, 'Ready')?.reason !== 'AccessDenied') return undefined;
  const reason = `Joiner is refused access to the machines of ${kind} ${name}.`;
  return { code: 'AccessDenied', reason, holder: { kind, name } };
}

/** The annotations that keep a node from going for this reason. */
function annotationsAgainst(reason: MoveReason): readonly string[] {
  if (reason === 'Unhealthy') return [DO_NOT_REPAIR];
  if (reason === 'PoolDeleted') return [];
  return isConsolidation(reason) ? [DO_NOT_DISRUPT, DO_NOT_CONSOLIDATE, SCALE_DOWN_DISABLED] : [DO_NOT_DISRUPT];
}

export function nodeProtection({ node, claim }: Candidate, reason: MoveReason): Hold | undefined {
  for (const key of annotationsAgainst(reason)) {
    const code = key === DO_NOT_REPAIR ? 'DoNotRepair' : 'NodeDoNotDisrupt';
    const { name, annotations } = claim.metadata;
    if (node.annotations[key] === 'true') {
      return { code, reason: `The node is annotated ${key}.`, holder: { kind: 'Node', name: node.name } };
    }
    if (annotations[key] === 'true') {
      return { code, reason: `NodeClaim ${name} is annotated ${key}.`, holder: { kind: 'NodeClaim', name } };
    }
  }
  return undefined;
}

function nodeBlocker(node: Candidate, reason: MoveReason): Hold | undefined {
  const [error] = node.policy.errors;
  if (error) return { code: 'InvalidPolicy', reason: describeProblem(error), holder: poolNamed(node.policy.name) };
  return nodeProtection(node, reason);
}

/** A grace period is the owner's word that a node which must go may wait for its pods only so long. */
function outlastsPods(node: Candidate, reason: MoveReason, now: EpochMs): boolean {
  const canWait = isConsolidation(reason) || reason === 'Asleep' || reason === 'OnDemandShare';
  if (node.claim.spec.terminationGracePeriod === undefined || canWait) return false;
  // Expiry begins early, and must not shorten the time that a protected pod was promised.
  return reason !== 'Expired' || now >= (expiryOf(node)?.at ?? 0);
}
