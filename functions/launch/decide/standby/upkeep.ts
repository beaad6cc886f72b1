import { z } from 'zod';
import { lackingZones } from '../../../../shared/demand/floors.ts';
import { standbyOffersOf, whyNoStandby } from '../../../../shared/demand/standby-offers.ts';
import { isOfferingOf } from '../../../../shared/demand/standby-split.ts';
import type { NodePool } from '../../../../shared/model/api/node-pool.ts';
import { keepsStandby, STANDBY_CONDITION, standbyPriceOf } from '../../../../shared/model/capacity/standby.ts';
import { CAPACITY_ANNOTATIONS, countAt, nextCountChange, termsOf } from '../../../../shared/model/capacity/terms.ts';
import type { ClusterView } from '../../../../shared/model/cluster-view.ts';
import type { ConditionChange } from '../../../../shared/model/conditions.ts';
import { digest } from '../../../../shared/model/digest.ts';
import { leastFailing } from '../../../../shared/model/failing-places.ts';
import { LABEL, type Labels, TENANCY } from '../../../../shared/model/labels.ts';
import type { Machine, StandbyMark } from '../../../../shared/model/machine.ts';
import {
  type ClassOffer,
  classKeyOf,
  type LaunchChoice,
  type Market,
  unacceptedTrait,
} from '../../../../shared/model/market.ts';
import { isReady } from '../../../../shared/model/node.ts';
import { type Pause, pauseOn } from '../../../../shared/model/pauses.ts';
import { sumBy } from '../../../../shared/model/ranking.ts';
import { classLabelOf, hasMachine, isDeleting } from '../../../../shared/model/records/claims.ts';
import { poolHash } from '../../../../shared/model/records/pool-hash.ts';
import type { Moment } from '../../../../shared/model/settings.ts';
import { type Taint, UNREGISTERED_TAINT } from '../../../../shared/model/taints.ts';
import {
  type EpochMs,
  earliest,
  formatDuration,
  HOUR_MS,
  HOURS_A_MONTH,
  MINUTE_MS,
  SECOND_MS,
} from '../../../../shared/model/time.ts';
import { createPlanner, type Planner } from '../../../../shared/scheduling/planner.ts';
import type { TypeOffering } from '../../../../shared/scheduling/snapshot/claim-choices.ts';
import { type Daemons, daemonsOf } from '../../../../shared/scheduling/snapshot/daemons.ts';
import { layeredLabels, UNNAMED } from '../../../../shared/scheduling/snapshot/node-like.ts';
import type { OfferFilter } from '../../../../shared/scheduling/solver/problem.ts';
import { labelsOfClaim } from '../choices.ts';
import { isRegistered } from '../readiness.ts';
import { setupOf, unclaimedStandby } from './starts.ts';

/** An instance that has not stopped by then never will, and costs as much as a node. */
const PREPARE_WITHIN_MS = 30 * MINUTE_MS;
const AFTER_STUCK_MS = HOUR_MS;
/** How long a new instance can be missing from a list. */
export const UNLISTED_MS = 5 * MINUTE_MS;
const LOOK_MS = { preparing: 15 * SECOND_MS, ready: 2 * MINUTE_MS };
const MOST = { launchesAPass: 5, daemonImages: 20 };

/** What launch carries from one pass to the next, by pool. Losing it only makes it wait. */
export const standbyMemory = z.object({
  /** Each is written before the provider is called, and counts as an instance until a list shows it. */
  launches: z.array(z.object({ id: z.string(), zone: z.string(), at: z.number() })),
  setback: z.object({ until: z.number(), message: z.string() }).optional(),
});
export type StandbyMemory = z.infer<typeof standbyMemory>;

export interface UpkeepInput {
  readonly view: ClusterView;
  readonly market: Market;
  readonly machines: readonly Machine[];
  /** By the `ownerKey` of each DaemonSet. */
  readonly daemonImages: ReadonlyMap<string, readonly string[]>;
  readonly memories: ReadonlyMap<string, StandbyMemory>;
  readonly pauses: readonly Pause[];
  readonly storeLostAt?: EpochMs;
}

/** The part of a launch request that is decided here. */
export interface StandbyOrder {
  readonly choices: readonly LaunchChoice[];
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly standby: { readonly mark: StandbyMark; readonly images: readonly string[] };
}

export interface Upkeep {
  readonly pool: NodePool;
  readonly ready: readonly Machine[];
  readonly retire: readonly Machine[];
  /** One instance each. */
  readonly launch: readonly StandbyOrder[];
  readonly memory: StandbyMemory;
  /** Absent once the pool has no standby instances and wants none. */
  readonly condition?: ConditionChange;
  readonly lookAgainAt?: EpochMs;
}

interface Context extends UpkeepInput, Moment {
  readonly planner: Planner;
  readonly daemons: Daemons;
  /** Claims are waiting for their machines, and a refill would hold up the loop. */
  readonly isBusy: boolean;
}

/** What an instance of one offering would be launched with now. */
function orderFor(pool: NodePool, { type, offering }: TypeOffering, { daemons, daemonImages }: Context): StandbyOrder {
  const { metadata, spec } = pool.spec.template;
  const labels = {
    ...metadata?.labels,
    [LABEL.nodePool]: pool.metadata.name,
    [classLabelOf(spec.nodeClassRef)]: spec.nodeClassRef.name,
  };
  const tenancy = labelsOfClaim({ metadata: { labels }, spec })[TENANCY];
  const own = { ...labels, ...(tenancy && { [TENANCY]: tenancy }) };
  const { taints = [], startupTaints = [] } = spec;

  const { shapes } = daemons.dueOn({ label: layeredLabels([offering.labels, type.labels, own], UNNAMED), taints });
  const ofDaemons = daemons.each.flatMap(({ key, shape }) => (shapes.includes(shape) && daemonImages.get(key)) || []);
  const images = [
    ...new Set([...(termsOf(pool).standby?.images ?? []), ...ofDaemons.sort().slice(0, MOST.daemonImages)]),
  ];
  return {
    choices: [{ instanceType: type.name, zone: offering.zone, capacityType: 'on-demand', labels: offering.labels }],
    labels: own,
    taints: [...taints, ...startupTaints, UNREGISTERED_TAINT],
    standby: { images, mark: { setup: setupOf(poolHash(pool), own), images: digest(images.toSorted()) } },
  };
}

function refill(
  pool: NodePool,
  offers: readonly TypeOffering[],
  zones: readonly string[],
  context: Context,
): StandbyOrder[] {
  const allowed = new Set(offers.map(({ offering }) => offering));
  return zones.slice(0, MOST.launchesAPass).flatMap((zone) => {
    const allow: OfferFilter = (_pool, _type, offering) => allowed.has(offering) && offering.zone === zone;
    const launch = context.planner.emptyLaunch(pool.metadata.name, { allow });
    const choice = launch && offers.find((offer) => isOfferingOf(launch, offer));
    return choice ? orderFor(pool, choice, context) : [];
  });
}

function conditionFor(
  offer: ClassOffer,
  wanted: number,
  kept: readonly Machine[],
  setback: string | undefined,
): ConditionChange {
  const ready = kept.filter(({ standby }) => standby?.isReady);
  const price = sumBy(kept, ({ instanceType }) => standbyPriceOf(offer, instanceType)) * HOURS_A_MONTH;
  const figures = `${ready.length} of ${wanted} standby instances are stopped and ready. Their disks cost $${price.toFixed(2)} a month.`;
  if (ready.length >= wanted) return { type: STANDBY_CONDITION, status: 'True', message: figures };
  const reason = setback ? 'Waiting' : 'Preparing';
  return { type: STANDBY_CONDITION, status: 'False', reason, message: [figures, setback].filter(Boolean).join(' ') };
}

function upkeepOf(pool: NodePool, offer: ClassOffer, own: readonly Machine[], context: Context): Upkeep {
  const { view, machines, now } = context;
  const { name } = pool.metadata;
  const terms = termsOf(pool).standby;
  const offers = standbyOffersOf(context.planner, pool);
  const refusal = terms && whyNoStandby(offer, offers);
  const wanted = terms && !refusal ? countAt(terms.nodes, context) : 0;

  function isCurrent(machine: Machine): boolean {
    const choice = offers.find((each) => isOfferingOf(machine, each));
    const { setup, images } = (choice && orderFor(pool, choice, context).standby.mark) ?? {};
    const isAsMarked = machine.standby?.setup === setup && machine.standby?.images === images;
    return isAsMarked && !unacceptedTrait(offer, choice?.type, machine.traits);
  }
  // One that has joined after all is collect's to report. It still counts, or such instances would be bought without end.
  const hasJoined = ({ providerId }: Machine) =>
    view.nodes.some((node) => node.providerId === providerId && isReady(node));
  const isStuck = (machine: Machine) =>
    machine.state !== 'stopped' && now >= machine.launchedAt + PREPARE_WITHIN_MS && !hasJoined(machine);
  const kept = own
    .filter((machine) => hasJoined(machine) || (isCurrent(machine) && !isStuck(machine)))
    .sort((a, b) => Number(b.standby?.isReady) - Number(a.standby?.isReady) || a.launchedAt - b.launchedAt)
    .filter((machine, index) => index < wanted || hasJoined(machine));
  const isPaused = pauseOn(context.pauses, name) !== undefined;
  const retire = isPaused ? [] : own.filter((machine) => !kept.includes(machine));

  const before = context.memories.get(name);
  const launches = before?.launches.filter(({ at }) => now < at + UNLISTED_MS) ?? [];
  const stuck = retire.find(isStuck);
  const stuckFor = `Instance ${stuck?.id} did not stop within ${formatDuration(PREPARE_WITHIN_MS)}. Check the class's userData.`;
  const lasting = before?.setback && now < before.setback.until ? before.setback : undefined;
  const setback = stuck ? { until: now + AFTER_STUCK_MS, message: stuckFor } : lasting;

  const unlisted = launches.filter(({ id }) => !machines.some(({ launchId }) => launchId === id));
  const counted = [...kept, ...unlisted].map(({ zone }) => ({ zone }));
  const forSale = leastFailing(offers.filter(({ offering }) => !offering.unavailable)).map(
    ({ offering }) => offering.zone,
  );
  const zones = lackingZones(wanted, counted, [...new Set(forSale)]).slice(0, Math.max(0, wanted - counted.length));
  const isBlind = now < (context.storeLostAt ?? -Infinity) + UNLISTED_MS;
  const mayBuy = !setback && !isPaused && !isBlind && !context.isBusy;
  const launch = mayBuy ? refill(pool, offers, zones, context) : [];

  const isHeldBack = mayBuy && counted.length < wanted && launch.length === 0;
  const why =
    setback?.message ??
    (isHeldBack ? 'The pool is asleep or at a limit, or its standby types cannot be had.' : undefined);
  const refused =
    refusal && ({ type: STANDBY_CONDITION, status: 'False', reason: 'Unsupported', message: refusal } as const);
  const isPreparing =
    launch.length + unlisted.length + retire.length > 0 ||
    (context.isBusy && counted.length < wanted) ||
    kept.some(({ standby }) => !standby?.isReady);
  return {
    pool,
    ready: kept.filter(({ standby }) => standby?.isReady),
    retire,
    launch,
    memory: { launches, setback },
    condition:
      refused || (terms || own.length + unlisted.length > 0 ? conditionFor(offer, wanted, kept, why) : undefined),
    lookAgainAt: earliest([
      now + (isPreparing ? LOOK_MS.preparing : LOOK_MS.ready),
      setback?.until,
      nextCountChange(terms?.nodes ?? [], context),
    ]),
  };
}

/** Keeps each pool's standby instances at their number, spread over its zones, and as its template and class now are. */
export function decideUpkeep(input: UpkeepInput, starting: readonly Machine[], at: Moment): Upkeep[] {
  const view = { ...input.view, pods: [] };
  const context = {
    ...input,
    ...at,
    planner: createPlanner(view, input.market, at.settings, at.now),
    daemons: daemonsOf(view),
    isBusy: view.claims.some((claim) => !hasMachine(claim) && !isDeleting(claim)),
  };
  const registered = new Set(view.nodes.filter(isRegistered).map(({ providerId }) => providerId));
  const spare = unclaimedStandby(input).filter(
    (machine) => !starting.includes(machine) && !registered.has(machine.providerId),
  );
  return view.pools.filter(keepsStandby).flatMap((pool) => {
    const offer = input.market.get(classKeyOf(pool));
    const isUnreadable = !termsOf(pool).standby && CAPACITY_ANNOTATIONS.standby.key in pool.metadata.annotations;
    if (!offer || offer.notReady || isUnreadable) return [];
    return upkeepOf(
      pool,
      offer,
      spare.filter(({ standby }) => standby?.pool === pool.metadata.name),
      context,
    );
  });
}
