import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { isTrue } from '../../../shared/model/conditions.ts';
import type { Machine } from '../../../shared/model/machine.ts';
import type { Node } from '../../../shared/model/node.ts';
import {
  createdAtOf,
  hasInitializationTimedOut,
  hasMachine,
  isDeleting,
  MACHINE,
  openLaunches,
} from '../../../shared/model/records/claims.ts';
import type { Moment } from '../../../shared/model/settings.ts';
import { type EpochMs, earliest, SECOND_MS } from '../../../shared/model/time.ts';
import type { GiveUp } from './give-up.ts';
import { dueTag, hasNews, joinDeadline } from './joining.ts';
import { decideOrders, type Order, type OrderInput, type Orders } from './orders.ts';
import { awaitsFirstPod, isJustInitialized, isTaintedLate, type NodePods, nodePodsFinder } from './readiness.ts';
import { heldForRegistration } from './registration-window.ts';
import { decideStarts, type Starts } from './standby/starts.ts';
import { decideUpkeep, type Upkeep, type UpkeepInput } from './standby/upkeep.ts';

export interface LaunchInput extends OrderInput {
  /** Holds only claims of a class kind that Joiner serves. */
  readonly view: ClusterView;
  /** By claim name, for those that are half recorded. */
  readonly machines: ReadonlyMap<string, Machine | 'absent'>;
  /** Claims whose machine has certainly gone before it had a Node. */
  readonly vanished: ReadonlySet<NodeClaim>;
  /** Booting claims that need no polling: the relay tells of their Node, and a notice of their machine's end. */
  readonly announced?: ReadonlySet<NodeClaim>;
  readonly standby?: Omit<UpkeepInput, 'view' | 'market'>;
  readonly paused: boolean;
}

interface Binding {
  readonly claim: NodeClaim;
  readonly machine: Machine;
}

export interface LaunchDecision extends Omit<Orders, 'times'> {
  /** Claims that have their machine and can now be given its provider id. */
  readonly complete: readonly Binding[];
  readonly starts: Starts;
  readonly upkeeps: readonly Upkeep[];
  /** Claims that Karpenter launched. */
  readonly adopt: readonly Binding[];
  readonly join: readonly { readonly claim: NodeClaim; readonly node: Node; readonly pods: NodePods }[];
  readonly tag: readonly { readonly claim: NodeClaim; readonly names: 'claim' | 'node' }[];
  readonly lookAgainAt?: EpochMs;
}

/** It has a record of its machine or a provider id, but not both: it is part-way launched, or Karpenter launched it. */
export const isHalfRecorded = (claim: NodeClaim): boolean =>
  !isDeleting(claim) && (MACHINE.read(claim) === undefined) !== (claim.status.providerID === undefined);

export const isBooting = (claim: NodeClaim): boolean =>
  hasMachine(claim) && !isDeleting(claim) && !isTrue(claim, 'Registered');

const SLOWEST_POLL_MS = 30 * SECOND_MS;

/** The longer a claim has waited, the less a second matters. */
const pollAt = (claim: NodeClaim, now: EpochMs): EpochMs =>
  now + Math.min(SLOWEST_POLL_MS, Math.max(2 * SECOND_MS, (now - createdAtOf(claim)) / 8));

/** The relay does not wake launch for an Initialized Node. This is well inside the time that disrupt gives a new one. */
const FIRST_POD_LOOK_MS = 5 * SECOND_MS;

/** Takes out of the orders the claims that a standby instance serves. */
function decideStandby(
  input: LaunchInput,
  all: readonly Order[],
  at: Moment,
): Pick<LaunchDecision, 'orders' | 'starts' | 'upkeeps'> {
  const { view, market, standby } = input;
  const fresh = all.flatMap(({ claims, replay }) => (replay ? [] : claims));
  const starts = decideStarts({ view, market, machines: standby?.machines }, fresh, at);
  const served = new Map(starts.start.map(({ claim, machine }) => [claim, machine]));
  const orders = all.map((order) => ({ ...order, claims: order.claims.filter((claim) => !served.has(claim)) }));
  const upkeeps = standby ? decideUpkeep({ view, market, ...standby }, [...served.values()], at) : [];
  return { starts, upkeeps, orders: orders.filter(({ claims }) => claims.length > 0) };
}

export function decideLaunch(input: LaunchInput, { now, settings }: Moment): LaunchDecision {
  const { claims, nodes } = input.view;
  const { times, giveUp, ...orders } = decideOrders(input, now, settings);
  const standby = decideStandby(input, orders.orders, { now, settings });
  times.push(...standby.starts.times, ...standby.upkeeps.flatMap(({ lookAgainAt }) => lookAgainAt ?? []));
  const nodeOf = new Map(nodes.map((node) => [node.providerId, node]));
  const podsOf = nodePodsFinder(input.view.pods);
  const held = heldForRegistration(input.view, now, settings.registrationWindow);
  const join: LaunchDecision['join'][number][] = [];
  const tag: LaunchDecision['tag'][number][] = [];
  const complete: Binding[] = [];
  const adopt: Binding[] = [];
  const overdue: GiveUp[] = [];

  for (const claim of claims.filter((each) => !isDeleting(each))) {
    const initialized = isTrue(claim, 'Initialized');
    const { providerID } = claim.status;
    const node = providerID === undefined ? undefined : nodeOf.get(providerID);
    if (!node && input.announced?.has(claim)) times.push(now + SLOWEST_POLL_MS);
    else if (!initialized && !hasInitializationTimedOut(claim)) times.push(pollAt(claim, now));
    if (!hasMachine(claim)) continue;
    const machine = (isHalfRecorded(claim) && input.machines.get(claim.metadata.name)) || 'absent';
    const deadline = initialized || input.paused ? undefined : joinDeadline(claim, node, settings);
    const pods = node && (!initialized || isJustInitialized(claim, now)) ? podsOf(claim, node) : undefined;
    const hasChanged = initialized ? isTaintedLate : hasNews;
    const names = dueTag(claim, now);
    if (input.vanished.has(claim))
      overdue.push({ claim, reason: 'MachineGone', message: 'Its machine went before it had a Node.' });
    else if (machine !== 'absent' && machine.providerId) (providerID ? adopt : complete).push({ claim, machine });
    else if (node && pods && !held.has(claim) && hasChanged(claim, node, pods)) join.push({ claim, node, pods });
    else if (deadline && now >= deadline.at) overdue.push(deadline.giveUp);
    else if (names) tag.push({ claim, names });
    if (deadline && deadline.at > now) times.push(deadline.at);
    if (initialized && node && pods && awaitsFirstPod(node, pods)) times.push(now + FIRST_POD_LOOK_MS);
  }

  for (const [holder] of openLaunches(claims).values()) if (holder) times.push(pollAt(holder, now));
  // They will want tags next.
  if (join.length + adopt.length > 0) times.push(now + 2 * SECOND_MS);
  const lookAgainAt = earliest([...times, ...held.values()]);
  return {
    ...orders,
    ...standby,
    complete,
    adopt,
    giveUp: [...giveUp, ...standby.starts.giveUp, ...overdue],
    join,
    tag,
    lookAgainAt,
  };
}
