import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { LABEL_ALIASES } from '../../../shared/model/labels.ts';
import { classKey, classKeyOf, unacceptedTrait } from '../../../shared/model/market.ts';
import { memo, once } from '../../../shared/model/memo.ts';
import { isDaemon, isFinished } from '../../../shared/model/pod.ts';
import { CLAIM_ANNOTATION, traitsOf } from '../../../shared/model/records/claims.ts';
import { poolHash, recordedPoolHash } from '../../../shared/model/records/pool-hash.ts';
import { selectsNode } from '../../../shared/model/requirements.ts';
import { fitsIn, sumResources } from '../../../shared/model/resources.ts';
import { daemonsOf } from '../../../shared/scheduling/snapshot/daemons.ts';
import { layeredLabels } from '../../../shared/scheduling/snapshot/node-like.ts';
import type { Candidate, Inventory } from './inventory.ts';
import type { ChangeOf } from './rollouts.ts';

/** Finds nodes that lack a daemon which is meant for them, and have no room left for it. */
export function daemonDriftFinder(view: ClusterView): (node: Candidate) => Drift | undefined {
  const daemons = daemonsOf(view);
  const preempting = new Set(view.pods.filter(isDaemon).map(({ nominatedNodeName }) => nominatedNodeName));
  return ({ node, pods, claim }) => {
    if (preempting.has(node.name)) return undefined;
    const running = pods.filter((pod) => !isFinished(pod));
    const like = { label: layeredLabels([node.labels], node.name), taints: claim.spec.taints ?? [] };
    const missing = daemons.dueOn(like, running, true);
    const staying = running.filter(({ deletedAt }) => deletedAt === undefined).map(({ shape }) => shape.requests);
    if (missing.shapes.length === 0 || fitsIn(sumResources([...staying, missing.requests]), node.allocatable)) {
      return undefined;
    }
    return { reason: 'DaemonSetDrift', message: 'A DaemonSet that should run on it no longer fits.' };
  };
}

export interface Drift {
  /** For the claim's `Drifted` condition. */
  readonly reason: string;
  readonly message: string;
}

/** Finds a real difference between a node and its pool or class. What is unknown on either side is no drift. */
export function driftFinder(inventory: Inventory): (node: Candidate) => Drift | undefined {
  const hashes = new Map(inventory.policies.map((policy) => [policy, poolHash(policy.pool)]));
  const generations = new Map(
    inventory.view.nodeClasses.map(({ ref, metadata }) => [classKey(ref), metadata.generation]),
  );

  function templateDrift({ claim, policy }: Candidate): Drift | undefined {
    const recorded = recordedPoolHash(claim);
    if (recorded === undefined || recorded === hashes.get(policy)) return undefined;
    const message = `The template of NodePool ${policy.name} has changed since it was launched.`;
    return { reason: 'NodePoolDrifted', message };
  }

  function classDrift({ claim, type }: Candidate): Drift | undefined {
    const { kind, name } = claim.spec.nodeClassRef;
    const key = classKeyOf(claim);
    const offer = inventory.market.get(key);
    // An offer from before the class's last edit would call a node launched since then drifted.
    if (!offer || offer.notReady || offer.generation !== generations.get(key)) return undefined;
    const trait = unacceptedTrait(offer, type, traitsOf(claim));
    if (!trait) return undefined;
    const { name: reason, has, accepted } = trait;
    return { reason, message: `${kind} ${name} now gives ${accepted.join(' or ')}, and it has ${has} (${reason}).` };
  }

  const daemonDrift = once(() => daemonDriftFinder(inventory.view));
  // A static pool's replacement is chosen without regard to its pods, so it would be no roomier.
  const outgrown = (node: Candidate) =>
    node.policy.daemonDrift && !node.policy.isStatic ? daemonDrift()(node) : undefined;

  const known = new Map<Candidate, { drift?: Drift }>();
  const find = (node: Candidate) =>
    templateDrift(node) ?? requirementsDrift(node) ?? classDrift(node) ?? outgrown(node);
  return (node) => (node.policy.isMissing ? undefined : memo(known, node, () => ({ drift: find(node) })).drift);
}

function requirementsDrift({ policy, type, labels: own }: Candidate): Drift | undefined {
  // A node that another controller or an older release launched may lack a label that its type has.
  const labels = { ...type?.labels, ...own };
  const unmet = policy.pool.spec.template.spec.requirements.find((requirement) => !selectsNode([requirement], labels));
  if (!unmet) return undefined;
  const has = labels[unmet.key] ?? labels[LABEL_ALIASES[unmet.key] ?? unmet.key];
  if (has === undefined && !type) return undefined;
  const rule = [unmet.key, unmet.operator, unmet.values?.join(', ')].filter(Boolean).join(' ');
  const actual = has === undefined ? 'no such label' : `"${has}"`;
  return { reason: 'RequirementsDrifted', message: `NodePool ${policy.name} requires ${rule}, and it has ${actual}.` };
}

/** What a move would try for the first time: the pool as it now is, or another in place of a deleted one. */
export const changeFinder =
  (driftOf: (node: Candidate) => Drift | undefined): ChangeOf =>
  (node) =>
    CLAIM_ANNOTATION.poolDeleted in node.claim.metadata.annotations
      ? 'Its NodePool was deleted.'
      : driftOf(node)?.message;
