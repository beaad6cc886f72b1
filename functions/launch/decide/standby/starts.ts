import { isFairPrice, isOfferingOf } from '../../../../shared/demand/standby-split.ts';
import { findByName } from '../../../../shared/model/api/metadata.ts';
import type { NodeClaim } from '../../../../shared/model/api/node-claim.ts';
import { grownDiskOf } from '../../../../shared/model/capacity/disk.ts';
import type { ClusterView } from '../../../../shared/model/cluster-view.ts';
import { digest } from '../../../../shared/model/digest.ts';
import { LABEL, type Labels, TENANCY } from '../../../../shared/model/labels.ts';
import type { Machine } from '../../../../shared/model/machine.ts';
import { classKeyOf, type Market, unacceptedTrait } from '../../../../shared/model/market.ts';
import {
  awaitedStandbyOf,
  claimedMachineIds,
  createdAtOf,
  isDeleting,
  LAUNCH,
  MACHINE,
} from '../../../../shared/model/records/claims.ts';
import { MOVE_ANNOTATION } from '../../../../shared/model/records/moves.ts';
import { plannedPodsOf } from '../../../../shared/model/records/planned-pods.ts';
import { recordedPoolHash } from '../../../../shared/model/records/pool-hash.ts';
import { unreadableClaims } from '../../../../shared/model/records/unreadable-claims.ts';
import { type Resources, toResources } from '../../../../shared/model/resources.ts';
import type { Moment } from '../../../../shared/model/settings.ts';
import { type EpochMs, SECOND_MS } from '../../../../shared/model/time.ts';
import { labelsOfClaim, pricedChoicesFor } from '../choices.ts';
import type { GiveUp } from '../give-up.ts';

/** After this many starts with no sure answer, the claim is given up and its instance ends with it. */
export const MOST_START_TRIES = 3;

export interface StartInput {
  readonly view: Pick<ClusterView, 'claims' | 'pools' | 'rejected'>;
  readonly market: Market;
  /** Every machine that was launched as a standby instance. Absent if they were not all listed. */
  readonly machines?: readonly Machine[];
}

export interface Start {
  readonly claim: NodeClaim;
  readonly machine: Machine;
}

export interface Starts {
  readonly start: Start[];
  /** Claims that are given their instance as it is: an earlier pass started it, or it is to end with them. */
  readonly bind: Start[];
  /** Claims whose instance has gone, or is another's. */
  readonly release: NodeClaim[];
  readonly giveUp: GiveUp[];
  readonly times: EpochMs[];
}

/** All that is fixed at an instance's launch, and that its type and class do not settle. */
export function setupOf(poolHash: string | undefined, labels: Labels, requests: Resources = {}): string {
  const hasEfa = Object.keys(requests).some((name) => name.endsWith('/efa'));
  return digest([poolHash, labels[TENANCY] ?? 'default', hasEfa]);
}

/** Claims that have spoken for an instance. Starting it again is harmless, so only letting go of it needs care. */
function resumeStarts({ view: { claims }, machines }: StartInput, { now, settings }: Moment): Starts {
  const result: Starts = { start: [], bind: [], release: [], giveUp: [], times: [] };
  const awaiting = Map.groupBy(claims.filter(awaitedStandbyOf), awaitedStandbyOf);
  const given = new Set(awaiting.size > 0 ? claims.map((claim) => MACHINE.read(claim)?.id) : []);
  for (const [id, [claim, ...rivals]] of awaiting) {
    if (!claim) continue;
    const machine = machines?.find((each) => each.id === id);
    const { failures = 0, retryAt = 0 } = LAUNCH.read(claim) ?? {};
    const isOverdue = failures >= MOST_START_TRIES || now >= createdAtOf(claim) + settings.launchTimeout;
    result.times.push(Math.max(retryAt, now + SECOND_MS));
    // A dead pass's write can land late, and name an instance that another claim has spoken for since.
    if (rivals.length > 0) result.release.push(...rivals);
    else if (given.has(id) || (machines && (!machine || machine.state.startsWith('terminat'))))
      result.release.push(claim);
    else if (machine && (machine.state !== 'stopped' || isDeleting(claim))) result.bind.push({ claim, machine });
    else if (isDeleting(claim)) continue;
    else if (isOverdue)
      result.giveUp.push({ claim, reason: 'LaunchTimeout', message: `Standby instance ${id} did not start.` });
    else if (machine && retryAt <= now) result.start.push({ claim, machine });
  }
  return result;
}

/** Standby is for pods that wait. A claim that has failed once goes on with ordinary launches. */
const mayStart = (claim: NodeClaim): boolean =>
  plannedPodsOf(claim).size > 0 &&
  !(MOVE_ANNOTATION.replacementFor in claim.metadata.annotations) &&
  !LAUNCH.read(claim)?.failures;

function cheapestFor(claim: NodeClaim, ready: readonly Machine[], { view, market }: StartInput): Machine | undefined {
  const pool = findByName(view.pools, claim.metadata.labels[LABEL.nodePool]);
  const offer = market.get(classKeyOf(claim));
  const requests = toResources(claim.spec.resources?.requests);
  const setup = setupOf(recordedPoolHash(claim), labelsOfClaim(claim), requests);
  const own = ready.filter(({ standby }) => standby?.pool === pool?.metadata.name && standby?.setup === setup);
  if (!pool || !offer || own.length === 0) return undefined;

  const choices = pricedChoicesFor(claim, pool, offer).filter(({ offering }) => offering.capacityType !== 'spot');
  const least = choices.reduce((lowest, { price }) => Math.min(lowest, price), Infinity);
  for (const choice of choices) {
    if (!isFairPrice(pool, choice.price, least) || grownDiskOf(choice.type, requests) !== undefined) continue;
    const machine = own.find((each) => isOfferingOf(each, choice) && !unacceptedTrait(offer, choice.type, each.traits));
    if (machine) return machine;
  }
  return undefined;
}

/** `ordered` are the claims that are about to be launched afresh. */
export function decideStarts(input: StartInput, ordered: readonly NodeClaim[], at: Moment): Starts {
  const result = resumeStarts(input, at);
  let ready = unclaimedStandby(input).filter(({ standby }) => standby?.isReady);
  for (const claim of ready.length > 0 ? ordered.filter(mayStart) : []) {
    const machine = cheapestFor(claim, ready, input);
    if (machine) result.start.push({ claim, machine });
    ready = ready.filter((each) => each !== machine);
  }
  return result;
}

export function unclaimedStandby({ view, machines = [] }: Pick<StartInput, 'view' | 'machines'>): Machine[] {
  const living = machines.filter(({ standby, state }) => standby && !state.startsWith('terminat'));
  if (living.length === 0) return living;
  const taken = claimedMachineIds([...view.claims, ...unreadableClaims(view)]);
  const named = new Set(view.rejected.map(({ providerId }) => providerId));
  return living.filter(({ id, providerId = id }) => !taken.has(id) && !named.has(providerId));
}
