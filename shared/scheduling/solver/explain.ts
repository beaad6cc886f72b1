import type { NodePool } from '../../model/api/node-pool.ts';
import { describeSleep } from '../../model/capacity/sleep.ts';
import { classKey } from '../../model/market.ts';
import { minBy } from '../../model/ranking.ts';
import { listed, whyPoolIsEmpty } from '../filters/describe.ts';
import type { Purchase } from '../filters/filter.ts';
import { FRESH } from '../filters/filter.ts';
import { purchaseChecks, topologyChecks } from '../filters/filters.ts';
import type { Refusal } from '../schedule.ts';
import type { Demand } from './demand.ts';
import type { Placement } from './placement.ts';
import type { PackingProblem } from './problem.ts';

/** A pool with nothing to offer ranks just after the two checks of node affinity: it may be the one that the pod asks for. */
const PROGRESS_OF_EMPTY_POOL = 1.5;

/** `progress` is how many checks some offer of the pool passed. */
function refusalBy(
  pool: NodePool,
  problem: PackingProblem,
  plan: Placement,
  demand: Demand,
): Refusal & { progress: number } {
  const { catalog, asleep } = problem.snapshot;
  const title = `NodePool ${pool.metadata.name}`;
  const ref = pool.spec.template.spec.nodeClassRef;
  const nodeClass = catalog.market.get(classKey(ref));
  if (!nodeClass || nodeClass.notReady) {
    const state = nodeClass ? `is not ready: ${nodeClass.notReady}` : 'is missing or has not been resolved yet.';
    const reason = `${title} uses ${ref.kind} ${ref.name}, which ${state}`;
    return { progress: PROGRESS_OF_EMPTY_POOL, code: 'NodeClassNotReady', reason };
  }
  let offers = catalog
    .templatesOf(pool, demand.filter.requirements, demand.pinnedKeys)
    .flatMap((template) => template.offers);
  if (offers.length === 0)
    return { progress: PROGRESS_OF_EMPTY_POOL, code: 'NoInstanceTypes', reason: whyPoolIsEmpty(pool, nodeClass) };

  const purchase: Purchase = {
    requests: demand.requests,
    axes: problem.axes,
    isInStock: (offering) => plan.headroom.inStock(offering),
    isAllowed: (offer) => problem.isAllowed(offer),
    keepsMinValues: ({ template }) =>
      asleep.has(pool.metadata.name) || problem.optionsFor(demand).some(({ offer }) => offer.template === template),
  };
  const sleep = asleep.get(pool.metadata.name);
  const checks = [...demand.filter.checks, ...purchaseChecks(purchase), ...(sleep ? [] : topologyChecks(demand, plan))];
  for (const [progress, check] of checks.entries()) {
    const passing = offers.filter((offer) => check.passes(offer, FRESH));
    if (passing.length === 0)
      return { progress, ...check.refusal(offers, { ...demand.group, title, market: catalog.market }) };
    offers = passing;
  }
  // A pool that is awake and gets as far is the nearer, since the pod need not wait for it to wake.
  if (sleep) return { progress: checks.length - 0.5, code: 'Asleep', reason: describeSleep(pool.metadata.name, sleep) };
  const overLimit = plan.headroom.refusalOf({ pool: pool.metadata.name, choices: offers.slice(0, 1) });
  const reason = `${title} cannot meet its minValues within its limits and the domains that are open to the pod.`;
  return { progress: checks.length, ...(overLimit ?? { code: 'MinValuesUnmet', reason }) };
}

/** Why a pod is still waiting, told for the pool that came nearest to taking it. */
export function explain(problem: PackingProblem, plan: Placement, demand: Demand): Refusal {
  if (!problem.mayLaunch) return { code: 'NoRoom', reason: 'It fits on no other node.' };
  const { catalog, view, asleep } = problem.snapshot;
  const sleeping = view.pools.filter(({ metadata }) => asleep.has(metadata.name));
  const refusals = [...catalog.pools, ...sleeping].map((pool) => ({
    ...refusalBy(pool, problem, plan, demand),
    nodePool: pool.metadata.name,
  }));
  const nearest = minBy(refusals, ({ progress }) => -progress);
  if (nearest) {
    const { progress: _, ...refusal } = nearest;
    return refusal;
  }
  const invalid = view.rejected.filter(({ kind }) => kind === 'NodePool').map(({ name }) => name);
  const why = invalid.length > 0 ? `NodePool ${listed(invalid)} is not valid` : 'no NodePool launches nodes for pods';
  return { code: 'NoNodePool', reason: `It fits on no node that is there, and ${why}.` };
}
