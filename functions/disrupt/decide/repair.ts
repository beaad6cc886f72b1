import { unboundPods } from '../../../shared/demand/pending-pods.ts';
import { LABEL } from '../../../shared/model/labels.ts';
import { once } from '../../../shared/model/memo.ts';
import { isReady } from '../../../shared/model/node.ts';
import type { Pod } from '../../../shared/model/pod.ts';
import { type Taint, tolerates } from '../../../shared/model/taints.ts';
import { type EpochMs, MINUTE_MS } from '../../../shared/model/time.ts';
import { requiredTerms } from '../../../shared/scheduling/snapshot/pod-index.ts';
import type { DisruptionPlan } from './disruption-plan.ts';
import { isUnhealthy, readinessOf, repairOf } from './health.ts';
import { type Candidate, type Member, namesOf } from './inventory.ts';
import { type Hold, poolNamed } from './kept.ts';
import type { Policy } from './policy.ts';
import type { Outdated } from './replace.ts';

const BRAKE_SHARE = 0.2;
/** Kubernetes gives up on the pods of a node that is not Ready after five minutes. This leaves them time to stop. */
const GIVEN_UP_MS = 7 * MINUTE_MS;
const UNREACHABLE: Taint = { key: 'node.kubernetes.io/unreachable', effect: 'NoSchedule' };

/** When a node that is not Ready may be replaced early, should pods be waiting for it to go. */
export function earlyRepairAt(member: Member): EpochMs | undefined {
  const readiness = readinessOf(member);
  return readiness && readiness.status !== 'True' ? readiness.since + GIVEN_UP_MS : undefined;
}

/**
 * A StatefulSet makes no successor until the node confirms a pod's end. A pod that tolerates every taint is never
 * evicted, or is sent straight back.
 */
function isTrapped({ owner, deletedAt, shape }: Pod): boolean {
  const blanket = shape.tolerations.filter(({ key }) => !key);
  const stays = [UNREACHABLE, { ...UNREACHABLE, effect: 'NoExecute' as const }].some((taint) =>
    tolerates(blanket, taint),
  );
  return owner !== undefined && (deletedAt !== undefined || stays);
}

/** kube-scheduler counts a pod for affinity until it has gone, which on a dead node is never. */
function blocksSuccessor({ deletedAt, shape }: Pod): boolean {
  const apart = shape.antiAffinity.filter(({ topologyKey }) => topologyKey !== LABEL.hostname);
  return deletedAt !== undefined && requiredTerms([...shape.affinity, ...apart]).length > 0;
}

/** When much of a pool is unhealthy the cause is seldom the machines, and replacing them would only add to the harm. */
function brakeOn({ name }: Policy, members: readonly Member[]): Hold | undefined {
  const peers = members.filter(({ node }) => node);
  if (peers.filter(isUnhealthy).length <= Math.ceil(peers.length * BRAKE_SHARE)) return undefined;
  const reason = `More than ${BRAKE_SHARE * 100}% of the nodes in NodePool ${name} are unhealthy, so it is not replaced.`;
  return { code: 'RepairBraked', reason, holder: poolNamed(name) };
}

/** Whether pods wait only because these nodes use up the pool's limits. */
function useUpLimits({ inventory, freeRoom }: DisruptionPlan, { isStatic }: Policy, dead: readonly Member[]): boolean {
  const pods = unboundPods(inventory.view, false);
  if (pods.length === 0 || isStatic) return pods.length > 0;
  const unplaced = (leaving: string[]) => freeRoom().planner.place({ pods, leaving, maxSteps: 0 }).unschedulable;
  const limited = unplaced([]);
  const isLimited = limited.some(({ code }) => code === 'LimitReached' || code === 'PriceCapReached');
  return isLimited && unplaced(namesOf(dead)).length < limited.length;
}

/** The nodes that have stayed unhealthy. One that keeps pods from running elsewhere waits neither long nor for the brake. */
export function findRepairs(plan: DisruptionPlan, nodes: readonly Candidate[]): Outdated[] {
  const { inventory, now } = plan;
  return [...Map.groupBy(nodes.filter(isUnhealthy), ({ policy }) => policy)].flatMap(([policy, unhealthy]) => {
    const brake = brakeOn(policy, inventory.inPool(policy.name));
    const dead = unhealthy.filter((node) => (earlyRepairAt(node) ?? Infinity) <= now);
    const limitsPods = once(() => useUpLimits(plan, policy, dead));
    return unhealthy.flatMap((node): Outdated[] => {
      const { at = Infinity, message = '' } = repairOf(node) ?? {};
      const repair = { node, reason: 'Unhealthy', message } as const;
      // Kubernetes has given up all its pods, so the brake would spare nothing.
      const hasNoPods = dead.includes(node) && node.movable.length === 0;
      if (at <= now && (!brake || hasNoPods)) return [{ ...repair, servesNothing: !isReady(node.node) }];
      // A floor would keep it, and count it as room that is ready.
      if (hasNoPods && !brake && plan.freeRoom().terms.pools.get(policy.name)?.floor) return [repair];
      if (dead.includes(node) && (node.movable.some(isTrapped) || node.pods.some(blocksSuccessor) || limitsPods())) {
        return [{ ...repair, message: `${message} Pods cannot run elsewhere until it has gone.` }];
      }
      return at <= now ? [{ ...repair, hold: brake }] : [];
    });
  });
}
