import { createBlockers } from '../../../functions/disrupt/decide/blockers.ts';
import type { DisruptionMoment } from '../../../functions/disrupt/decide/decide.ts';
import { isLeaving, namesOf, takeInventory } from '../../../functions/disrupt/decide/inventory.ts';
import { KEPT_CODES } from '../../../functions/disrupt/decide/kept.ts';
import type { ClusterView, Workload } from '../../../shared/model/cluster-view.ts';
import type { Market } from '../../../shared/model/market.ts';
import { isFinished, ownerKey, type Pod, type PodOwner } from '../../../shared/model/pod.ts';
import type { Answer } from './answer.ts';
import { launchesFor } from './pod.ts';

/** Its own, and those of its ReplicaSets. */
function podsOfWorkload({ pods, workloads }: ClusterView, workload: Workload): Pod[] {
  const { namespace } = workload;
  const isIt = (owner?: PodOwner) => owner?.kind === workload.kind && owner.name === workload.name;
  const owners = [workload, ...workloads.filter((each) => each.namespace === namespace && isIt(each.owner))];
  const keys = new Set(owners.map((owner) => ownerKey(namespace, owner)));
  return pods.filter(
    (pod) =>
      pod.owner && keys.has(ownerKey(pod.namespace, pod.owner)) && !isFinished(pod) && pod.deletedAt === undefined,
  );
}

/** Of the pods that wait, the one whose wait will not end by itself. */
function worstOff(view: ClusterView, market: Market, at: DisruptionMoment, waiting: readonly Pod[]): Pod | undefined {
  if (waiting.length < 2) return waiting[0];
  const { unschedulable, launch } = launchesFor(view, market, at);
  const own = new Set(waiting);
  return (
    [...unschedulable.map(({ pod }) => pod), ...launch.flatMap(({ pods }) => pods)].find((pod) => own.has(pod)) ??
    waiting[0]
  );
}

/** How a workload stands, and the answer for the pod of it that most needs one. `explain` gives that. */
export function whyWorkload(
  view: ClusterView,
  market: Market,
  at: DisruptionMoment,
  workload: Workload,
  explain: (pod: Pod) => Answer,
): Answer {
  const { kind, namespace, name, replicas } = workload;
  const pods = podsOfWorkload(view, workload);
  const waiting = pods.filter(({ nodeName }) => nodeName === undefined);
  const ready = pods.filter((pod) => pod.ready).length;
  const standing = `Of ${replicas} wanted, ${ready} Ready and ${waiting.length} without a node.`;
  const told = (pod: Pod, answer = explain(pod)): Answer => ({
    ...answer,
    reason: `${standing} Pod ${pod.name}: ${answer.reason}`,
  });
  const worst = worstOff(view, market, at, waiting);
  if (worst) return told(worst);

  const inventory = takeInventory(view, market);
  const leaving = new Set<string | undefined>(namesOf(inventory.members.filter(isLeaving)));
  const draining = pods.find(({ nodeName }) => leaving.has(nodeName));
  if (draining) return told(draining);

  const describe = `Run "kubectl describe ${kind.toLowerCase()} ${name} -n ${namespace}".`;
  const holder = { kind, namespace, name };
  if (pods.length < replicas) {
    const reason = `${standing} Its controller has made only ${pods.length}, and Joiner buys for no pod that does not exist.`;
    return {
      code: 'PodsNotCreated',
      reason,
      holder,
      change: `${describe} A quota, a webhook or an earlier pod that is not Ready may hold it.`,
    };
  }
  if (ready < pods.length)
    return {
      code: 'NotReady',
      reason: `${standing} Every pod has a node, so none is waiting for Joiner.`,
      holder,
      change: describe,
    };
  const blocker = pods.map(createBlockers(inventory, at.now).ofPod).find((each) => each);
  if (!blocker) return { code: pods.length > 0 ? 'Running' : 'NoPods', reason: standing };
  return {
    code: 'Running',
    reason: `${standing} It keeps its nodes from being moved. ${blocker.reason}`,
    holder: blocker.holder,
    change: KEPT_CODES[blocker.code],
  };
}
