import type { NodeClaim } from '../../model/api/node-claim.ts';
import type { ClusterView } from '../../model/cluster-view.ts';
import { isTrue } from '../../model/conditions.ts';
import { groupBy } from '../../model/group-by.ts';
import { classKindOf } from '../../model/kinds.ts';
import { LABEL, type Labels } from '../../model/labels.ts';
import { classKey, type InstanceType, type Market, priceOf } from '../../model/market.ts';
import type { Node } from '../../model/node.ts';
import { isDaemon, isFinished, isMirror, type Pod } from '../../model/pod.ts';
import { type Policy, readPolicy } from './policy.ts';
import { MOVE, type MoveRecord } from './records.ts';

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

/** A member that is running in a known pool, which is the least that any move asks for. */
export interface Candidate extends Member {
  readonly node: Node;
  readonly policy: Policy;
}

export interface Fleet {
  readonly view: ClusterView;
  readonly market: Market;
  readonly policies: readonly Policy[];
  readonly members: readonly Member[];
  /** Nodes that belong to no member. */
  readonly strangers: readonly Node[];
  inPool(name: string): readonly Member[];
}

export function surveyFleet(view: ClusterView, market: Market): Fleet {
  const policies = view.pools.filter(({ spec }) => classKindOf(spec.template.spec.nodeClassRef)).map(readPolicy);
  const policyByName = new Map(policies.map((policy) => [policy.name, policy]));
  const nodeByProviderId = new Map(view.nodes.map((node) => [node.providerId, node]));
  const podsByNode = groupBy(view.pods, ({ nodeName }) => nodeName);
  const typesByClass = new Map(
    [...market].map(([key, { types }]) => [key, new Map(types.map((type) => [type.name, type]))]),
  );

  function join(claim: NodeClaim): Member {
    const { providerID } = claim.status;
    const node = providerID ? nodeByProviderId.get(providerID) : undefined;
    const labels = { ...node?.labels, ...claim.metadata.labels };
    const pods = (node && podsByNode.get(node.name)) ?? [];
    const type = typesByClass.get(classKey(claim.spec.nodeClassRef))?.get(labels[LABEL.instanceType] ?? '');
    return {
      name: node?.name ?? claim.metadata.name,
      claim,
      node,
      policy: policyByName.get(labels[LABEL.nodePool] ?? ''),
      labels,
      pods,
      movable: pods.filter(isMovable),
      type,
      pricePerHour: type && priceOf(type, labels),
      move: MOVE.read(claim),
    };
  }

  const members = view.claims.filter(({ spec }) => classKindOf(spec.nodeClassRef)).map(join);
  const joined = new Set(members.map(({ node }) => node));
  const byPool = groupBy(members, ({ policy }) => policy?.name);
  const strangers = view.nodes.filter((node) => !joined.has(node));
  return { view, market, policies, members, strangers, inPool: (name) => byPool.get(name) ?? [] };
}

export const isMovable = (pod: Pod): boolean =>
  !isFinished(pod) && !isDaemon(pod) && !isMirror(pod) && pod.deletedAt === undefined;

export const isLeaving = ({ claim, node }: Member): boolean =>
  claim.metadata.deletionTimestamp !== undefined || node?.deletedAt !== undefined;

export const isInitialized = ({ claim, node }: Member): boolean => node !== undefined && isTrue(claim, 'Initialized');

export const isCandidate = (member: Member): member is Candidate =>
  isInitialized(member) && member.policy !== undefined;

export const podsOf = (members: readonly Member[]): Pod[] => members.flatMap(({ movable }) => movable);
export const namesOf = (members: readonly Member[]): string[] => members.map(({ name }) => name);

export const totalPrice = (priced: readonly { readonly pricePerHour?: number }[]): number =>
  priced.reduce((sum, { pricePerHour = 0 }) => sum + pricePerHour, 0);
