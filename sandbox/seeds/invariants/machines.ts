import { CLAIM_ANNOTATION } from '../../../shared/model/records/claims.ts';
import { conditionOf, controllerOf, isDeleting, isReady } from '../../memory/kube/objects.ts';
import { machineIdOf, machineOf, recorded, type Witness } from './witness.ts';

export function oneClaimOneMachine(witness: Witness): void {
  const promise = 'One claim, one instance';
  const carriers = new Map<unknown, Set<string>>();
  const owners = new Map<string, string>();
  witness.onClaim(({ object, before }) => {
    const { name } = object.metadata;
    const launchId = recorded(object, CLAIM_ANNOTATION.launch, 'id');
    carriers.set(launchId, (carriers.get(launchId) ?? new Set()).add(name));
    const [machine, earlier = machine] = [machineOf(object), machineOf(before)];
    witness.require(machine === earlier, promise, () => `${name} went from ${earlier} to ${machine}.`);
    if (!machine) return;
    // A Machine whose claim was torn from it is adopted anew.
    const isFree =
      CLAIM_ANNOTATION.found in (object.metadata.annotations ?? {}) &&
      !witness.cluster.claims.some(({ metadata }) => metadata.name === owners.get(machine));
    const owner = (!isFree && owners.get(machine)) || name;
    owners.set(machine, owner);
    witness.require(owner === name, promise, () => `${owner} and ${name} both have ${machine}.`);
  });
  const started = new Map<unknown, number>();
  witness.machines.onLaunch(({ launchId }) => {
    const launched = (started.get(launchId) ?? 0) + 1;
    started.set(launchId, launched);
    const claims = carriers.get(launchId)?.size ?? 0;
    witness.require(launched <= claims, promise, () => `launch ${launchId} started ${launched} for ${claims} claims.`);
  });
  witness.machines.onTermination(({ id, launchId }) => {
    const wasLost = launchId !== undefined && !owners.has(id);
    witness.require(!wasLost, promise, () => `${id} was launched, lost track of, and collected.`);
  });
}

export function nothingEndsWrongly(witness: Witness): void {
  const promise = 'An error is never an absence';
  const { cluster } = witness;
  witness.machines.onTermination(({ id, isOurs }) => {
    witness.require(isOurs, 'One controller', () => `${id} is not this cluster's, and was terminated.`);
    const claim = cluster.claims.find((each) => machineOf(each) === id);
    const node = cluster.nodes.find(({ spec }) => machineIdOf(spec?.providerID) === id);
    if (claim) witness.require(isDeleting(claim), promise, () => `${id} was terminated under a living claim.`);
    else
      witness.require(
        !node || !isReady(node) || isDeleting(node),
        promise,
        () => `${id} had a Ready Node, and was taken for an orphan.`,
      );
  });
  witness.onClaim(({ type, object, before }) => {
    const { cause } = witness;
    if (!cause || !before) return;
    const { name } = object.metadata;
    const state = witness.stateOf(object);
    if (type === 'DELETED') witness.require(state === 'gone', 'No leaks', () => `${name} went before its machine.`);
    if (isDeleting(before) || !isDeleting(object) || cause.by === 'disrupt') return;
    const node = witness.nodeOf(object);
    const isWell = state === 'running' && !witness.isDoomed(object) && node && !isDeleting(node);
    const hasJoined = conditionOf(object, 'Initialized')?.status === 'True';
    const hasWork = witness.cluster.store
      .podsOn(node?.metadata.name ?? '')
      .some((pod) => controllerOf(pod)?.kind !== 'DaemonSet');
    const isUnusedByGang = object.metadata.annotations?.['joiner.sh/gang'] !== undefined && !hasWork;
    witness.require(
      !isWell || (!hasJoined && cause.by === 'launch') || isUnusedByGang,
      promise,
      () => `${cause.by} deleted ${name}, whose node is well.`,
    );
  });
}
