import { findByName } from '../../../shared/model/api/metadata.ts';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { conditionOf } from '../../../shared/model/conditions.ts';
import { digest } from '../../../shared/model/digest.ts';
import { LABEL } from '../../../shared/model/labels.ts';
import type { Machine } from '../../../shared/model/machine.ts';
import { classKeyOf, type Market } from '../../../shared/model/market.ts';
import { memo } from '../../../shared/model/memo.ts';
import {
  awaitedStandbyOf,
  createdAtOf,
  hasMachine,
  isDeleting,
  LAUNCH,
  MACHINE,
  openLaunches,
} from '../../../shared/model/records/claims.ts';
import { poolHash, recordedPoolHash } from '../../../shared/model/records/pool-hash.ts';
import type { Settings } from '../../../shared/model/settings.ts';
import { type EpochMs, formatDuration } from '../../../shared/model/time.ts';
import { type Choices, choicesFor, labelsOfClaim } from './choices.ts';
import { purchaseKeyOf, withGangMinimums } from './gang-orders.ts';
import type { GiveUp } from './give-up.ts';

/** Keeps the writes around one call well inside a pass. */
const MAX_ORDER_SIZE = 100;

/** What a look by launch id found, and when the provider's reads can be trusted to show everything. */
export interface LaunchLookup {
  readonly machines: readonly Machine[];
  readonly lagMs: number;
  readonly at: EpochMs;
}

export interface OrderInput {
  readonly view: Pick<ClusterView, 'claims' | 'pools'>;
  readonly market: Market;
  /** By launch id. An id whose look failed is absent. */
  readonly lookups: ReadonlyMap<string, LaunchLookup>;
}

/** One call to the provider, for identical claims. */
export interface Order extends Choices {
  /** The claims that still need a machine, those that are being deleted last. */
  readonly claims: readonly NodeClaim[];
  /** For a gang: fewer machines than this are of no use. */
  readonly least?: number;
  /** Set when the id may have been sent before. `count` is how many claims carry it, with or without a machine. */
  readonly replay?: { readonly id: string; readonly count: number; readonly taken: ReadonlySet<string> };
}

export interface Orders {
  readonly orders: Order[];
  /** Machines that an earlier pass started and did not record, with all the claims that wait on their id. */
  readonly found: { readonly claims: readonly NodeClaim[]; readonly machines: readonly Machine[] }[];
  /** Claims whose id will not be sent again, and that must now outwait the provider's lag. */
  readonly doubt: NodeClaim[];
  /** Claims whose id is known to have started nothing for them. */
  readonly release: NodeClaim[];
  readonly giveUp: GiveUp[];
  readonly times: EpochMs[];
}

interface Context extends OrderInput {
  readonly now: EpochMs;
  readonly settings: Settings;
  readonly result: Orders;
  readonly verdictOn: (claim: NodeClaim) => Feasibility;
}

/** What to ask for, why never to ask, or nothing while the class is being resolved. */
type Feasibility = {
  readonly ask?: Choices;
  readonly choicesDigest?: string;
  readonly impossible?: Omit<GiveUp, 'claim'>;
};

function judge(claim: NodeClaim, { view, market }: OrderInput): Feasibility {
  const pool = findByName(view.pools, claim.metadata.labels[LABEL.nodePool]);
  const hash = recordedPoolHash(claim);
  if (pool && hash !== undefined && hash !== poolHash(pool)) {
    return {
      impossible: { reason: 'NodePoolChanged', message: `NodePool ${pool.metadata.name} changed before it launched.` },
    };
  }
  const offer = market.get(classKeyOf(claim));
  if (!offer) return {};
  if (offer.notReady !== undefined) return { impossible: { reason: 'NodeClassNotReady', message: offer.notReady } };
  const ask = choicesFor(claim, pool, offer);
  if (ask.choices)
    return {
      ask,
      choicesDigest: digest(
        ask.choices
          .map(({ instanceType, zone, capacityType, diskBytes = '' }) => instanceType + zone + capacityType + diskBytes)
          .join(),
      ),
    };
  const { unavailable } = ask;
  return {
    impossible:
      unavailable === undefined
        ? {
            reason: 'NoCompatibleInstanceTypes',
            message: 'No instance type meets both its requirements and those of its pool.',
          }
        : { reason: 'InsufficientCapacityError', message: `None of its offerings can be had: ${unavailable}` },
  };
}

function timeout(claim: NodeClaim, { settings }: Context): GiveUp {
  const lastError = conditionOf(claim, 'Launched')?.message ?? '';
  const message = `It had no machine after ${formatDuration(settings.launchTimeout)}. ${lastError}`.trim();
  return { claim, reason: 'LaunchTimeout', message };
}

const retryAtOf = (claim: NodeClaim): EpochMs => LAUNCH.read(claim)?.retryAt ?? 0;

/** While the provider throttles one order of a class, the others would only add to it. */
function throttledUntil(claims: readonly NodeClaim[]): Map<string, EpochMs> {
  const until = new Map<string, EpochMs>();
  for (const claim of claims) {
    const key = classKeyOf(claim);
    if (LAUNCH.read(claim)?.failure === 'throttled') until.set(key, Math.max(until.get(key) ?? 0, retryAtOf(claim)));
  }
  return until;
}

function orderAfresh(claims: readonly NodeClaim[], dueAt: (claim: NodeClaim) => EpochMs, context: Context): void {
  const { now, settings, result, verdictOn } = context;
  const due = claims.filter((claim) => {
    const { ask, impossible } = verdictOn(claim);
    const giveUpAt = createdAtOf(claim) + settings.launchTimeout;
    if (impossible || now >= giveUpAt)
      result.giveUp.push(impossible ? { claim, ...impossible } : timeout(claim, context));
    else if (ask && dueAt(claim) > now) result.times.push(Math.min(dueAt(claim), giveUpAt));
    else return ask !== undefined;
    return false;
  });
  const identity = (claim: NodeClaim) =>
    JSON.stringify([
      claim.spec.nodeClassRef,
      labelsOfClaim(claim),
      claim.spec.taints,
      claim.spec.startupTaints,
      // Devices such as EFA are attached at launch.
      Object.entries(claim.spec.resources?.requests ?? {}).filter(([name]) => name.includes('/')),
      verdictOn(claim).choicesDigest,
      purchaseKeyOf(claim),
    ]);
  for (const alike of Map.groupBy(due, identity).values()) {
    const ask = alike[0] && verdictOn(alike[0]).ask;
    for (let start = 0; ask && start < alike.length; start += MAX_ORDER_SIZE) {
      result.orders.push({ claims: alike.slice(start, start + MAX_ORDER_SIZE), ...ask });
    }
  }
}

/** Claims that carry an id and have no machine: the call failed, its answer was lost, or it was never made. */
function resume(
  id: string,
  holders: readonly NodeClaim[],
  dueAt: (claim: NodeClaim) => EpochMs,
  context: Context,
): void {
  const { now, settings, result, lookups, verdictOn } = context;
  const taken = new Set(holders.flatMap((claim) => MACHINE.read(claim)?.id ?? []));
  const unfilled = holders
    .filter((claim) => !hasMachine(claim))
    .sort((a, b) => Number(isDeleting(a)) - Number(isDeleting(b)));
  const lookup = lookups.get(id);
  const spare =
    lookup?.machines.filter((machine) => !taken.has(machine.id) && !machine.state.startsWith('terminat')) ?? [];
  const [first] = unfilled;
  if (spare.length > 0) result.found.push({ claims: unfilled, machines: spare });
  if (!first || spare.length > 0) return;

  const live = unfilled.filter((claim) => !isDeleting(claim));
  const late = live.filter((claim) => now >= createdAtOf(claim) + settings.launchTimeout);
  const doubts = unfilled.flatMap((claim) => LAUNCH.read(claim)?.doubtSince ?? []);
  if (doubts.length > 0 && lookup) {
    if (lookup.at >= Math.max(...doubts) + lookup.lagMs) result.release.push(...unfilled);
    return;
  }
  const { ask, impossible } = verdictOn(first);
  if (late.length > 0) result.giveUp.push(...late.map((claim) => timeout(claim, context)));
  else if (doubts.length > 0) return;
  else if (live.length === 0 || impossible) result.doubt.push(...unfilled);
  else if (dueAt(first) > now) result.times.push(dueAt(first));
  else if (ask) result.orders.push({ claims: unfilled, ...ask, replay: { id, count: holders.length, taken } });
}

/**
 * One claim, one machine. An id stays on its claims until its outcome is known, and sending it again starts nothing
 * twice, so the only step that needs care is dropping it.
 */
export function decideOrders(input: OrderInput, now: EpochMs, settings: Settings): Orders {
  const verdicts = new Map<string, Feasibility>();
  const keys = new Map<NodeClaim, string>();
  const keyOf = (claim: NodeClaim) => JSON.stringify([claim.spec, claim.metadata.labels, recordedPoolHash(claim)]);
  function verdictOn(claim: NodeClaim): Feasibility {
    const key = memo(keys, claim, () => keyOf(claim));
    return memo(verdicts, key, () => judge(claim, input));
  }
  const result: Orders = { orders: [], found: [], doubt: [], release: [], giveUp: [], times: [] };
  const context = { ...input, now, settings, result, verdictOn };
  const unlaunched = input.view.claims.filter((claim) => !hasMachine(claim) && !isDeleting(claim));
  const held = throttledUntil(unlaunched);
  const dueAt = (claim: NodeClaim) => Math.max(retryAtOf(claim), held.get(classKeyOf(claim)) ?? 0);
  for (const [id, holders] of openLaunches(input.view.claims)) resume(id, holders, dueAt, context);
  const unsent = unlaunched.filter((claim) => LAUNCH.read(claim)?.id === undefined && !awaitedStandbyOf(claim));
  orderAfresh(unsent, dueAt, context);
  const { orders, lookAgainAt = [] } = withGangMinimums(result.orders, input.view.claims, now);
  return { ...result, orders, times: result.times.concat(lookAgainAt) };
}
