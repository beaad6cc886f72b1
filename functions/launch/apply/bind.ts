import pMap from 'p-map';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import { sizeWithDisk } from '../../../shared/model/capacity/disk.ts';
import { LABEL, type Labels, TENANCY } from '../../../shared/model/labels.ts';
import type { Machine } from '../../../shared/model/machine.ts';
import { classKeyOf, type Market, type Offering, type Traits } from '../../../shared/model/market.ts';
import {
  ADOPTED_DRIFT,
  CLAIM_ANNOTATION,
  LAUNCH,
  type LaunchRecord,
  MACHINE,
} from '../../../shared/model/records/claims.ts';
import { toResourceList, toResources } from '../../../shared/model/resources.ts';
import { factsOfClaim, patchClaim, patchClaimStatus, regardingClaim } from '../../../shared/nodeclaims/claim-writes.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import { eachAlone } from '../../../shared/runtime/loop.ts';
import { listPriceOf } from '../../../shared/scheduling/cost/offering-cost.ts';
import { labelsOfClaim } from '../decide/choices.ts';

function listingOf(claim: NodeClaim, machine: Machine, market: Market) {
  const type = market.get(classKeyOf(claim))?.types.find(({ name }) => name === machine.instanceType);
  const offering = type?.offerings.find(
    ({ zone, capacityType }) => zone === machine.zone && capacityType === machine.capacityType,
  );
  return { type, offering };
}

const descriptionOf = ({ origin }: Machine, offering: Offering | undefined): Labels => ({
  ...(origin && { [CLAIM_ANNOTATION.origin]: origin }),
  ...(offering && { [CLAIM_ANNOTATION.price]: listPriceOf(offering).toFixed(4) }),
});

/** Gives a claim its machine. The first write is the binding; a later pass can make the second from it. */
export async function bind(pass: Pass, claim: NodeClaim, machine: Machine, market: Market): Promise<void> {
  const { type, offering } = listingOf(claim, machine, market);
  const { id, providerId, traits, instanceType, zone, capacityType } = machine;
  const own = labelsOfClaim(claim);
  // The deadlines of a machine that Joiner found run from then.
  const launchedAt = MACHINE.read(claim)?.launchedAt ?? machine.launchedAt;
  const bound = await patchClaim(pass, claim, {
    labels: {
      ...own,
      ...type?.labels,
      ...offering?.labels,
      ...machine.labels,
      ...(own[TENANCY] && { [TENANCY]: own[TENANCY] }),
      [LABEL.instanceType]: type?.labels[LABEL.instanceType] ?? instanceType,
      [LABEL.capacityType]: capacityType,
      ...(zone !== '' && { [LABEL.zone]: zone }),
    },
    annotations: {
      ...LAUNCH.write({ id: LAUNCH.read(claim)?.id, failures: 0 }),
      ...MACHINE.write({ id, launchedAt, traits, standby: machine.standby && true }),
      ...descriptionOf(machine, offering),
    },
  });
  if (!bound) return pass.wake('launch');
  if (providerId === undefined) return;

  const awaiting = ['Registered', 'Initialized', 'Ready'].map(
    (condition) =>
      ({ type: condition, status: 'Unknown', reason: 'NodeNotFound', message: 'It has no Node yet.' }) as const,
  );
  const size = type && sizeWithDisk(type, toResources(claim.spec.resources?.requests));
  const launched = await patchClaimStatus(pass, bound, [{ type: 'Launched', status: 'True' }, ...awaiting], {
    providerID: providerId,
    imageID: machine.imageId,
    capacity: size && toResourceList(size.capacity),
    allocatable: size && toResourceList(size.allocatable),
  });
  if (!launched) return pass.wake('launch');
  pass.report({
    reason: 'Launched',
    message: `${machine.standby ? 'Started standby instance' : 'Launched'} ${id} (${instanceType}, ${capacityType}${zone && `, ${zone}`}) for NodeClaim ${claim.metadata.name}.`,
    regarding: [regardingClaim(claim)],
    facts: {
      ...factsOfClaim(claim),
      providerId,
      instanceType,
      zone,
      capacityType,
      pricePerHour: offering && listPriceOf(offering),
    },
  });
}

export const launchRecordOf = (claim: NodeClaim): LaunchRecord => LAUNCH.read(claim) ?? { failures: 0 };

/**
 * A dead pass's write may still be on its way, to give one of these claims a machine that this pass gives to another.
 * A new version of each makes it fail. Undefined if one has changed already.
 */
async function fence(pass: Pass, claims: readonly NodeClaim[]): Promise<readonly NodeClaim[] | undefined> {
  const renew = (claim: NodeClaim) => {
    const record = launchRecordOf(claim);
    return patchClaim(pass, claim, { annotations: LAUNCH.write({ ...record, round: (record.round ?? 0) + 1 }) });
  };
  const renewed = await pMap(claims, renew, { concurrency: 16, stopOnError: false });
  return renewed.every((claim) => claim !== undefined) ? renewed : undefined;
}

/** Gives each claim one of the machines, in order, and returns the claims for which there was none. */
export async function handOut(
  pass: Pass,
  { claims, machines, resumed }: { claims: readonly NodeClaim[]; machines: readonly Machine[]; resumed: boolean },
  market: Market,
): Promise<readonly NodeClaim[]> {
  const takers = resumed && claims.length > 1 && machines.length > 0 ? await fence(pass, claims) : claims;
  const pairs = takers?.flatMap((claim, index) => (machines[index] ? [{ claim, machine: machines[index] }] : [])) ?? [];
  const retryAt = await eachAlone(pass, pairs, ({ claim, machine }) => bind(pass, claim, machine, market));
  if (!takers || retryAt !== undefined) await pass.wake('launch', retryAt);
  return takers?.slice(machines.length) ?? [];
}

/** Records a machine that Karpenter launched. Its class counts as unchanged, unless Karpenter already knew better. */
export async function adopt(pass: Pass, claim: NodeClaim, machine: Machine, market: Market): Promise<void> {
  const offer = market.get(classKeyOf(claim));
  if (!offer) return;
  const [classHash] = offer.accepts.NodeClassDrift ?? [];
  const drift = claim.metadata.annotations[ADOPTED_DRIFT];
  const traits: Traits = {
    ...(classHash !== undefined && { NodeClassDrift: classHash }),
    ...machine.traits,
    ...(drift !== undefined && { [drift]: 'adopted' }),
  };
  await patchClaim(pass, claim, {
    annotations: MACHINE.write({ id: machine.id, launchedAt: machine.launchedAt, traits }),
  });
}
