import { CLAIM_ANNOTATION } from '../../../shared/model/claim-records.ts';
import { conditionOf, isDeleting, isReady } from '../../memory/kube/objects.ts';
import { machineIdOf, machineOf, recorded, type Witness } from './witness.ts';

const LAUNCH_ID_TAG = 'joiner.sh/launch-id';

export function oneClaimOneMachine(witness: Witness): void {
  const promise = 'One claim, one instance';
  const { cluster } = witness;
  const carriers = new Map<unknown, Set<string>>();
  const owners = new Map<string, string>();
  witness.onClaim(({ object, before }) => {
    const { name } = object.metadata;
    const launchId = recorded(object, CLAIM_ANNOTATION.launch, 'id');
    carriers.set(launchId, (carriers.get(launchId) ?? new Set()).add(name));
    const [machine, earlier = machine] = [machineOf(object), machineOf(before)];
    witness.require(machine === earlier, promise, () => `${name} went from ${earlier} to ${machine}.`);
    if (!machine) return;
    const owner = owners.get(machine) ?? name;
    owners.set(machine, owner);
    witness.require(owner === name, promise, () => `${owner} and ${name} both have ${machine}.`);
  });
  cluster.ec2.onChange(({ state, tags }) => {
    if (state !== 'pending' || !witness.cause) return;
    const launchId = tags[LAUNCH_ID_TAG];
    const launched = cluster.ec2.everLaunched.filter((instance) => instance.tags[LAUNCH_ID_TAG] === launchId).length;
    const claims = carriers.get(launchId)?.size ?? 0;
    witness.require(launched <= claims, promise, () => `launch ${launchId} started ${launched} for ${claims} claims.`);
  });
  witness.onTermination(({ id, tags }) => {
    const wasLost = tags[LAUNCH_ID_TAG] !== undefined && !owners.has(id);
    witness.require(!wasLost, promise, () => `${id} was launched, lost track of, and collected.`);
  });
}

export function nothingEndsWrongly(witness: Witness): void {
  const promise = 'An error is never an absence';
  const { cluster } = witness;
  witness.onTermination(({ id, tags }) => {
    const isOurs = tags[`kubernetes.io/cluster/${cluster.name}`] !== undefined;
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
    const isRunning = cluster.instances.some(({ id, state }) => id === machineOf(object) && state === 'running');
    if (type === 'DELETED') witness.require(!isRunning, 'No leaks', () => `${name} went while its instance runs.`);
    if (isDeleting(before) || !isDeleting(object) || cause.by === 'disrupt') return;
    const node = witness.nodeOf(object);
    const isWell = isRunning && !witness.isDoomed(object) && node && !isDeleting(node);
    const hasJoined = conditionOf(object, 'Initialized')?.status === 'True';
    witness.require(
      !isWell || (!hasJoined && cause.by === 'launch'),
      promise,
      () => `${cause.by} deleted ${name}, whose node is well.`,
    );
  });
}
