import { factsOfClaim, patchClaim, patchClaimStatus, regardingClaim } from '../../shared/claims/claim-writes.ts';
import { ADOPTED_DRIFT } from '../../shared/decisions/handover/adopt.ts';
import { labelsOfClaim } from '../../shared/decisions/launch/choices.ts';
import type { NodeClaim } from '../../shared/model/api/node-claim.ts';
import { LAUNCH, MACHINE } from '../../shared/model/claim-records.ts';
import { LABEL } from '../../shared/model/labels.ts';
import type { Machine } from '../../shared/model/machine.ts';
import { classKey, type Market, type Traits } from '../../shared/model/market.ts';
import { toResourceList } from '../../shared/model/resources.ts';
import type { Pass } from '../../shared/runtime/loop.ts';

function listingOf(claim: NodeClaim, machine: Machine, market: Market) {
  const type = market.get(classKey(claim.spec.nodeClassRef))?.types.find(({ name }) => name === machine.instanceType);
  const offering = type?.offerings.find(
    ({ zone, capacityType }) => zone === machine.zone && capacityType === machine.capacityType,
  );
  return { type, offering };
}

/** Gives a claim its machine. The first write is the binding; a later pass can make the second from it. */
export async function bind(pass: Pass, claim: NodeClaim, machine: Machine, market: Market): Promise<void> {
  const { type, offering } = listingOf(claim, machine, market);
  const { id, providerId, launchedAt, traits, instanceType, zone, capacityType } = machine;
  const bound = await patchClaim(pass, claim, {
    labels: {
      ...labelsOfClaim(claim),
      ...type?.labels,
      ...offering?.labels,
      ...machine.labels,
      [LABEL.instanceType]: instanceType,
      [LABEL.capacityType]: capacityType,
      ...(zone !== '' && { [LABEL.zone]: zone }),
    },
    annotations: {
      ...LAUNCH.write({ id: LAUNCH.read(claim)?.id, failures: 0 }),
      ...MACHINE.write({ id, launchedAt, traits }),
    },
  });
  if (!bound) return pass.wake('launch');
  if (providerId === undefined) return;

  const awaiting = ['Registered', 'Initialized', 'Ready'].map(
    (condition) =>
      ({ type: condition, status: 'Unknown', reason: 'NodeNotFound', message: 'It has no Node yet.' }) as const,
  );
  const launched = await patchClaimStatus(pass, bound, [{ type: 'Launched', status: 'True' }, ...awaiting], {
    providerID: providerId,
    imageID: machine.imageId,
    capacity: type && toResourceList(type.capacity),
    allocatable: type && toResourceList(type.allocatable),
  });
  if (!launched) return pass.wake('launch');
  pass.report({
    reason: 'Launched',
    message: `Launched ${id} (${instanceType}, ${capacityType}${zone && `, ${zone}`}) for NodeClaim ${claim.metadata.name}.`,
    regarding: [regardingClaim(claim)],
    facts: {
      ...factsOfClaim(claim),
      providerId,
      instanceType,
      zone,
      capacityType,
      pricePerHour: offering?.pricePerHour,
    },
  });
}

/** Records a machine that Karpenter launched. Its class counts as unchanged, unless Karpenter already knew better. */
export async function adopt(pass: Pass, claim: NodeClaim, machine: Machine, market: Market): Promise<void> {
  const offer = market.get(classKey(claim.spec.nodeClassRef));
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
