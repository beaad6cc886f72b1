import type { NodeClaim } from './api/node-claim.ts';
import type { ClusterView } from './cluster-view.ts';
import type { FailedMachine } from './failed-machines.ts';
import type { Labels } from './labels.ts';
import { LABEL, typeNameOf } from './labels.ts';
import type { ClassOffer, FailingPlace, InstanceType, LateClaim, Market, Offering, Traits } from './market.ts';
import { classKey, classKeyOf, unacceptedTrait } from './market.ts';
import { isReady } from './node.ts';
import { launchedAtOf, traitsOf } from './records/claims.ts';
import type { EpochMs } from './time.ts';
import { MINUTE_MS } from './time.ts';

/** A place is tried again after this long, and after twice as long each time that it fails again. */
const AVOIDED_FOR = { firstMs: 20 * MINUTE_MS, longestMs: 160 * MINUTE_MS };

/** After its machine is late. Pods that can go elsewhere have their claims by then, so the brake does not delay them. */
const OVERDUE_AFTER_MS = MINUTE_MS;

/** What `failing` adds up from. A pod takes a doubted type before a doubted zone, and both before an overdue machine. */
export const FAILING = { type: 1, zone: 2, overdue: 4 } as const;

/** A machine, by all that could be to blame for it. */
interface Placed {
  readonly nodeClass: string;
  readonly launchedAt: EpochMs;
  readonly place: Labels;
}
type Failure = FailedMachine & Placed;

const familyKeyOf = ({ types: [type] }: ClassOffer): string =>
  Object.keys(type?.labels ?? {}).find((key) => key.endsWith('/instance-family')) ?? LABEL.instanceType;

const distinct = (failures: readonly Failure[], key: string): number =>
  new Set(failures.map(({ place }) => place[key])).size;

/** Machines that were launched together fail together, and count once. */
function avoidedUntil(failures: readonly Failure[]): EpochMs {
  let [rounds, seenAt] = [0, 0];
  for (const { launchedAt, at } of failures.toSorted((a, b) => a.at - b.at)) {
    if (rounds === 0 || launchedAt >= seenAt) [rounds, seenAt] = [rounds + 1, at];
  }
  // Dead nodes stay until their repair, and would be the first to show that the place works again.
  if (failures[0]?.how === 'died') rounds++;
  const latest = Math.max(...failures.map(({ at }) => at));
  return latest + Math.min(AVOIDED_FOR.longestMs, AVOIDED_FOR.firstMs * 2 ** (rounds - 1));
}

function blame(
  offer: ClassOffer,
  failures: readonly Failure[],
  ready: readonly Placed[],
  now: EpochMs,
): FailingPlace[] {
  const own = ready.filter(({ nodeClass }) => nodeClass === classKey(offer.ref));

  /** A machine that has joined there since clears a place. Deaths count only where they are half of its nodes. */
  function suspects(key: string, isEnough: (alike: readonly Failure[]) => boolean = () => true): FailingPlace[] {
    return [...Map.groupBy(failures, ({ place }) => place[key])].flatMap(([value, alike]) =>
      [...Map.groupBy(alike, ({ how }) => how)].flatMap(([how, all]) => {
        const there = (how === 'died' ? ready : own).filter(({ place }) => place[key] === value);
        const joinedAt = Math.max(0, ...there.map(({ launchedAt }) => launchedAt));
        const open = all.filter(({ launchedAt, at }) => joinedAt < (how === 'died' ? at : launchedAt - MINUTE_MS));
        const isProven = open.length >= (how === 'died' ? Math.max(1, there.length) : 1) && isEnough(open);
        const until = isProven ? avoidedUntil(open) : 0;
        return value !== undefined && now < until ? { key, value, how, until } : [];
      }),
    );
  }

  const zones = suspects(LABEL.zone);
  const family = familyKeyOf(offer);
  const worksIn = (key: string, [first]: readonly Failure[]) =>
    own.some(({ place }) => place[key] === first?.place[key]);
  const isAtFault = (alike: readonly Failure[]): boolean => {
    const isExplained = alike.every(({ zone }) => zones.some(({ value }) => value === zone));
    if (alike[0]?.how === 'died') return alike.length > 1 && (!isExplained || distinct(alike, LABEL.zone) > 1);
    return !isExplained || !worksIn(family, alike);
  };
  const traitKeys = new Set(failures.flatMap(({ traits }) => Object.keys(traits)));
  return [
    ...zones,
    ...suspects(family, isAtFault),
    ...suspects(LABEL.arch, (alike) => distinct(alike, family) > 1 && !worksIn(LABEL.arch, alike)),
    ...[...traitKeys].filter((key) => (offer.accepts[key]?.length ?? 0) > 1).flatMap((key) => suspects(key)),
  ];
}

function marked(type: InstanceType, places: readonly FailingPlace[]): InstanceType {
  const isDoubted = places.some(({ key, value }) => key !== LABEL.zone && type.labels[key] === value);
  const offerings = type.offerings.map((offering) => {
    const inZone = places.some(({ key, value }) => key === LABEL.zone && offering.zone === value);
    const failing = (isDoubted ? FAILING.type : 0) + (inZone ? FAILING.zone : 0);
    return failing > 0 ? { ...offering, failing } : offering;
  });
  return { ...type, offerings };
}

/** The offer, with the places marked that only a pod which can use no other should be bought a node in. */
export function withFailingPlaces(
  offer: ClassOffer,
  all: readonly FailedMachine[],
  { claims, nodes }: Pick<ClusterView, 'claims' | 'nodes'>,
  now: EpochMs,
): ClassOffer {
  if (all.length === 0) return offer;
  const types = new Map(offer.types.map((type) => [type.name, type]));
  const placeOf = (instanceType: string, zone: string, traits?: Traits): Labels => ({
    ...traits,
    ...types.get(instanceType)?.labels,
    [LABEL.zone]: zone,
  });
  // A failure to join may be the class's own fault, so it says nothing of other classes, or of this one once it changes.
  const isOfThisClass = ({ nodeClass, generation, instanceType, traits }: FailedMachine): boolean =>
    nodeClass === classKey(offer.ref) &&
    generation === offer.generation &&
    unacceptedTrait(offer, types.get(instanceType), traits) === undefined;
  const failures = all
    .filter((each) => each.how === 'died' || isOfThisClass(each))
    .map((each) => ({ ...each, place: placeOf(each.instanceType, each.zone, each.traits) }));
  // Pods wait for no late machine, whatever its class has become since.
  const lateClaims = all
    .filter(({ how }) => how === 'late')
    .map(({ claim, at }) => ({ name: claim, isOverdue: now >= at + OVERDUE_AFTER_MS }));
  if (failures.length === 0) return { ...offer, lateClaims };

  const readyIds = new Set(nodes.filter(isReady).map(({ providerId }) => providerId ?? ''));
  const ready = claims
    .filter(({ status }) => status.providerID && readyIds.has(status.providerID))
    .map((claim) => {
      const [instanceType, zone] = [typeNameOf(claim.metadata.labels), claim.metadata.labels[LABEL.zone] ?? ''];
      const place = placeOf(instanceType, zone, traitsOf(claim));
      return { nodeClass: classKeyOf(claim), launchedAt: launchedAtOf(claim), place };
    });
  const failingPlaces = blame(offer, failures, ready, now);
  return {
    ...offer,
    failingPlaces,
    lateClaims,
    types: failingPlaces.length > 0 ? offer.types.map((type) => marked(type, failingPlaces)) : offer.types,
  };
}

export const latenessOf = (claim: NodeClaim, market: Market): LateClaim | undefined =>
  market.get(classKeyOf(claim))?.lateClaims?.find(({ name }) => name === claim.metadata.name);

/** Those whose offerings are doubted least. */
export function leastFailing<Item extends { readonly offering: Offering }>(items: readonly Item[]): Item[] {
  const least = items.reduce((sofar, { offering }) => Math.min(sofar, offering.failing ?? 0), Infinity);
  return items.filter(({ offering }) => (offering.failing ?? 0) === least);
}
