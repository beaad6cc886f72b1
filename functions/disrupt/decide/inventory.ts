import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { isTrue } from '../../../shared/model/conditions.ts';
import { LABEL, type Labels, typeNameOf } from '../../../shared/model/labels.ts';
import { classKeyOf, type InstanceType, type Market, typesByName } from '../../../shared/model/market.ts';
import { memo } from '../../../shared/model/memo.ts';
import type { Node } from '../../../shared/model/node.ts';
import { isServing, type Pod } from '../../../shared/model/pod.ts';
import { CLAIM_ANNOTATION, hasInitializationTimedOut, isGoing } from '../../../shared/model/records/claims.ts';
import { MOVE, type MoveRecord } from '../../../shared/model/records/moves.ts';
import { isServed } from '../../../shared/providers/registry.ts';
import { type Pricing, pricingOf } from '../../../shared/scheduling/cost/margin.ts';
import { priceOf } from '../../../shared/scheduling/cost/offering-cost.ts';
import { indexReplicas, needsPlace, type ReplicaIndex } from '../../../shared/workloads/replicas.ts';
import { type Policy, policyWithoutPool, readPolicy } from './policy.ts';

/** A claim that Joiner serves, joined with its node, pods, pool and price. */
export interface Member {
  /** Its Node's name, or the claim's until it has one. */
  readonly name: string;
  readonly claim: NodeClaim;
  readonly node?: Node;
  readonly policy?: Policy;
  readonly labels: Labels;
  /** Every pod bound to it, finished ones included. */
  readonly pods: readonly Pod[];
  /** Those that would need a place elsewhere. */
  readonly movable: readonly Pod[];
  readonly type?: InstanceType;
  readonly pricePerHour?: number;
  readonly move?: MoveRecord;
}

/** A member that has a Node that is no longer starting, and a policy, which is the least that any move asks for. */
export interface Candidate extends Member {
  readonly node: Node;
  readonly policy: Policy;
}

export interface Inventory {
  readonly view: ClusterView;
  readonly market: Market;
  readonly replicas: ReplicaIndex;
  /** Set where anything is committed. */
  readonly pricing?: Pricing;
  readonly policies: readonly Policy[];
  readonly members: readonly Member[];
  /** Nodes that belong to no member. */
  readonly unmanaged: readonly Node[];
  inPool(name: string): readonly Member[];
}

export function takeInventory(view: ClusterView, market: Market): Inventory {
  const policies = view.pools.filter(isServed).map(readPolicy);
  const policyByName = new Map(policies.map((policy) => [policy.name, policy]));
  const nodeByProviderId = new Map(view.nodes.map((node) => [node.providerId, node]));
  const podsByNode = Map.groupBy(view.pods, ({ nodeName }) => nodeName);
  const typesByClass = typesByName(market);

  const replicas = indexReplicas(view);
  const unreadable = new Set(view.rejected.filter(({ kind }) => kind === 'NodePool').map(({ name }) => name));
  const missing = new Map<string, Policy>();

  function policyOf(claim: NodeClaim, pool = ''): Policy | undefined {
    const lostIt = CLAIM_ANNOTATION.poolDeleted in claim.metadata.annotations;
    if (!lostIt && (policyByName.has(pool) || unreadable.has(pool))) return policyByName.get(pool);
    return memo(missing, pool, () => policyWithoutPool(pool, claim));
  }

  function join(claim: NodeClaim): Member {
    const { providerID } = claim.status;
    const node = providerID ? nodeByProviderId.get(providerID) : undefined;
    const labels = { ...node?.labels, ...claim.metadata.labels };
    const pods = (node && podsByNode.get(node.name)) ?? [];
    const type = typesByClass.get(classKeyOf(claim))?.get(typeNameOf(labels));
    return {
      name: node?.name ?? claim.metadata.name,
      claim,
      node,
      policy: policyOf(claim, labels[LABEL.nodePool]),
      labels,
      pods,
      movable: pods.filter((pod) => needsPlace(pod, replicas)),
      type,
      pricePerHour: type && priceOf(type, labels),
      move: MOVE.read(claim),
    };
  }

  const members = view.claims.filter(isServed).map(join);
  const joined = new Set(members.map(({ node }) => node));
  const byPool = Map.groupBy(members, ({ policy }) => policy?.name);
  const unmanaged = view.nodes.filter((node) => !joined.has(node));
  return {
    view,
    market,
    pricing: pricingOf(market),
    replicas,
    policies,
    members,
    unmanaged,
    inPool: (name) => byPool.get(name) ?? [],
  };
}

export const isLeaving = ({ claim, node }: Member): boolean => isGoing(claim, node);

export const isInitialized = ({ claim, node }: Member): boolean => node !== undefined && isTrue(claim, 'Initialized');

/** Launch has stopped waiting for it, and left it because it runs pods. */
export const neverInitialized = ({ claim, node }: Member): boolean =>
  node !== undefined && hasInitializationTimedOut(claim);

export const isCandidate = (member: Member): member is Candidate =>
  (isInitialized(member) || neverInitialized(member)) && member.policy !== undefined;

export const podsOf = (members: readonly Member[]): Pod[] => members.flatMap(({ movable }) => movable);
/** Whether removing it would interrupt any service. */
export const serves = ({ movable }: Member): boolean => movable.some(isServing);
export const namesOf = (members: readonly Member[]): string[] => members.map(({ name }) => name);

export const totalPrice = (priced: readonly { readonly pricePerHour?: number }[]): number =>
  priced.reduce((sum, { pricePerHour = 0 }) => sum + pricePerHour, 0);
