import { decideLaunches } from '../../../shared/demand/launch-plan.ts';
import { withoutSpareCapacity } from '../../../shared/demand/spare-capacity.ts';
import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { didYouMean } from '../../../shared/model/input-error.ts';
import type { Market } from '../../../shared/model/market.ts';
import type { Pod, PodShape } from '../../../shared/model/pod.ts';
import { minBy } from '../../../shared/model/ranking.ts';
import { formatQuantity } from '../../../shared/model/resources.ts';
import type { Moment } from '../../../shared/model/settings.ts';
import { isServed } from '../../../shared/providers/registry.ts';
import { listPriceOf } from '../../../shared/scheduling/cost/offering-cost.ts';
import type { Answer } from './answer.ts';

const STANDARD = /^(cpu|memory|pods|ephemeral-storage)$/;

/** Whether any type of the pool has some, whatever its taints, its limits and the pod's other needs. */
function offers(view: ClusterView, market: Market, at: Moment, pool: NodePool, pod: Pod, resource: string): boolean {
  const shape: PodShape = {
    ...{ id: `probe-${resource}`, namespace: pod.namespace, labels: {}, priority: 0 },
    requests: { [resource]: Math.min(pod.shape.requests[resource] ?? 1, 1) },
    tolerations: [{ operator: 'Exists' }],
    ...{
      nodeSelector: [],
      preferredNodeTerms: [],
      spreads: [],
      affinity: [],
      antiAffinity: [],
      hostPorts: [],
      unsupported: [],
    },
  };
  const { namespace, name, phase, ready, createdAt, graceSeconds } = pod;
  const probe = { namespace, name, phase, ready, createdAt, graceSeconds, shape };
  const alone = withoutSpareCapacity({ ...view, pools: [pool], pods: [probe], nodes: [], claims: [] });
  const [refusal] = decideLaunches(alone, market, { ...at, untried: true }).unschedulable;
  return !refusal || ['LimitReached', 'PriceCapReached', 'CapacityUnavailable'].includes(refusal.code);
}

/**
 * The solver speaks of the pool that passed most of its checks, which for a GPU pod is often one with no GPUs.
 * This finds the pools that have what the pod asks for. Undefined if it asks for nothing unusual.
 */
export function poolsWithDevices(
  view: ClusterView,
  market: Market,
  at: Moment,
  pod: Pod,
): { resource: string; pools: NodePool[] } | undefined {
  const wanted = Object.entries(pod.shape.requests).filter(([name, amount]) => amount > 0 && !STANDARD.test(name));
  const found = wanted.map(([resource]) => ({
    resource,
    pools: view.pools.filter((pool) => isServed(pool) && offers(view, market, at, pool, pod, resource)),
  }));
  return minBy(found, ({ pools }) => pools.length);
}

export function noPoolOffers(market: Market, pod: Pod, resource: string): Answer {
  const types = [...market.values()].flatMap((offer) => offer.types);
  const amount = pod.shape.requests[resource] ?? 0;
  const fitting = types.filter(({ allocatable }) => (allocatable[resource] ?? 0) >= amount);
  const cheapest = minBy(fitting, ({ offerings }) => Math.min(...offerings.map(listPriceOf)));
  const hint = didYouMean(resource, new Set(types.flatMap(({ allocatable }) => Object.keys(allocatable))));
  return {
    code: 'NoPoolOffersResource',
    reason: `It requests ${formatQuantity(resource, amount)} ${resource}, and no NodePool launches a type that has any.${cheapest ? '' : hint}`,
    holder: { kind: 'Pod', namespace: pod.namespace, name: pod.name },
    change: cheapest
      ? `Add a NodePool for types that have it, such as ${cheapest.name}.`
      : 'Add a NodePool and a class whose types have it, or declare it with a NodeOverlay.',
  };
}
