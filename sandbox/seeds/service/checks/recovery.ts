import { LABEL } from '../../../../shared/model/labels.ts';
import { type EpochMs, MINUTE_MS, SECOND_MS } from '../../../../shared/model/time.ts';
import { claimsOf, volumeOf } from '../../../memory/controllers/volumes.ts';
import { conditionOf, isActive, isFinished, isReady, type Pod } from '../../../memory/kube/objects.ts';
import type { Observer } from './observer.ts';
import { appOf } from './observer.ts';

export const RECOVERY_MS = 15 * MINUTE_MS;

function needsDeadZone({ world: { store }, injected }: Observer, pod: Pod): boolean {
  if (!injected.deadZone) return false;
  // The dead zone's Nodes count as a domain for as long as they exist.
  if (pod.spec.topologySpreadConstraints) return true;
  return claimsOf(store, pod).some((claim) =>
    volumeOf(store, claim)?.spec?.nodeAffinity?.required?.nodeSelectorTerms[0]?.matchExpressions?.some(
      ({ key, values }) => key === LABEL.zone && values?.includes(injected.deadZone ?? ''),
    ),
  );
}

/** kube-scheduler put its sibling on a node with room for one, and no new node can mend that. */
const mustJoinSibling = (observer: Observer, pod: Pod): boolean =>
  observer.workloadOf(pod)?.trait === 'pods that share a volume' &&
  !pod.spec.nodeName &&
  observer.podsOf(appOf(pod)).some((sibling) => observer.isServing(sibling));

/** Whether anything that Joiner could do would make it Ready. */
function couldRun(observer: Observer, pod: Pod): boolean {
  const { isClassBroken, isEditBad } = observer.injected;
  // No machine can be had, or none that works.
  if (isClassBroken || isEditBad) return false;
  return !needsDeadZone(observer, pod) && !mustJoinSibling(observer, pod);
}

function describe(observer: Observer, pod: Pod): string {
  const machine = observer.machineUnder(pod);
  if (!machine) return `${pod.metadata.name} has no node (${conditionOf(pod, 'PodScheduled')?.message})`;
  const flaw = observer.isDoomed(machine) ? 'dead ' : observer.injected.breaksPods(machine) ? 'bad ' : '';
  return `${pod.metadata.name} is ${isActive(pod) ? 'not Ready' : 'terminating'} on the ${flaw}machine ${machine.id}`;
}

/** The 15 minutes count from the latest fault, so they hold in each lull of the storm as well as after it. */
export function podsRunAgain(observer: Observer): void {
  const { witness, world, injected, workloads } = observer;
  const promise = 'Every pod that could run does within 15 minutes';
  /** By pod uid. A workload's name stands for its latest progress, since a pod that is made anew has waited no less. */
  const waitingSince = new Map<string, EpochMs>();
  world.store.pods.onChange(({ type, object, before }) => {
    const { uid } = object.metadata;
    if (type === 'DELETED' || isReady(object)) waitingSince.delete(uid);
    else if (!waitingSince.has(uid)) waitingSince.set(uid, witness.now);
    if (before && !isReady(before) && isReady(object)) waitingSince.delete(observer.workloadOf(object)?.name ?? '');
  });
  const isOverdue = (key: string) =>
    witness.now - Math.max(waitingSince.get(key) ?? witness.now, injected.lastFaultAt) >= RECOVERY_MS;

  observer.every(30 * SECOND_MS, () => {
    for (const workload of workloads) {
      const { name, trait } = workload;
      if (trait === 'pods that crash') continue;
      const waiting = observer.podsOf(name).filter((pod) => !isReady(pod) && !isFinished(pod));
      const isShort = observer.serving(workload) < observer.wanted(workload);
      if (!isShort || !waiting.every((pod) => couldRun(observer, pod))) waitingSince.delete(name);
      else if (!waitingSince.has(name)) waitingSince.set(name, witness.now);
      const stuck = waiting.filter((pod) => isActive(pod) && isOverdue(pod.metadata.uid) && couldRun(observer, pod));
      const story = () => (stuck.length > 0 ? stuck : waiting).slice(0, 3).map((pod) => describe(observer, pod));
      witness.require(stuck.length === 0 && !isOverdue(name), promise, () => `of ${name}, ${story().join('; ')}.`);
    }
  });
}
