import { hasStatus, messageOf } from '../kube/kube.ts';
import type { NodeClaim } from '../model/api/node-claim.ts';
import type { NodePool } from '../model/api/node-pool.ts';
import { sleepOf } from '../model/capacity/sleep.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { KIND } from '../model/kinds.ts';
import type { Labels } from '../model/labels.ts';
import type { Market } from '../model/market.ts';
import { GANG } from '../model/records/gang.ts';
import { formatPlannedPods, PLANNED_PODS, plannedPodsOf } from '../model/records/planned-pods.ts';
import { unreadableClaims } from '../model/records/unreadable-claims.ts';
import { isServed } from '../providers/registry.ts';
import type { Pass } from '../runtime/loop.ts';
import { eachAlone } from '../runtime/loop.ts';
import type { Launch } from '../scheduling/schedule.ts';
import { headroomOf, withinLimits } from '../scheduling/snapshot/limits.ts';
import { nodeClaim, nodePool } from '../view/karpenter.ts';
import { claimFor } from './decide/claim-for.ts';
import { listClaims } from './list-claims.ts';

export interface ClaimOptions {
  /** What the launches were planned from. */
  readonly view: Pick<ClusterView, 'claims' | 'pools' | 'nodes'> & Partial<Pick<ClusterView, 'rejected'>>;
  readonly market: Market;
  readonly annotations?: Labels;
  /** Names of claims that these replace, which do not count against limits. */
  readonly leaving?: readonly string[];
  /** Create none unless every launch passes the re-check. A failed write can still leave only some. */
  readonly allOrNone?: boolean;
}

export interface CreatedClaims {
  readonly created: readonly { readonly launch: Launch; readonly claim: NodeClaim }[];
  /** Overtaken by events, or not written. A fresh plan will say whether they are still needed. */
  readonly heldBack: readonly Launch[];
  /** Claims that the plan did not see were made for some of its pods, or their siblings. */
  readonly isOvertaken: boolean;
}

async function unchangedPools(pass: Pass, view: ClaimOptions['view']): Promise<NodePool[]> {
  const revision = ({ metadata }: NodePool) => `${metadata.uid}/${metadata.generation}`;
  const planned = new Set(view.pools.map(revision));
  return (await pass.kube.list(KIND.nodePool))
    .flatMap((object) => nodePool.safeParse(object).data ?? [])
    .filter((pool) => planned.has(revision(pool)) && pool.metadata.deletionTimestamp === undefined)
    .filter((pool) => !sleepOf(pool, { now: pass.clock.now(), settings: pass.cluster.settings }));
}

/** A claim that the plan did not see may have been bought for the very same pods. */
function notOvertaken(launches: readonly Launch[], seen: readonly NodeClaim[], live: readonly NodeClaim[]): Launch[] {
  const known = new Set(seen.map(({ metadata }) => metadata.uid));
  const unseen = live.filter(({ metadata }) => !known.has(metadata.uid));
  const bought = new Set(unseen.flatMap((claim) => [...plannedPodsOf(claim).keys()]));
  return launches.filter(({ pods }) =>
    pods.length > 0 ? !pods.some(({ shape }) => bought.has(shape.id)) : unseen.length === 0,
  );
}

async function create(pass: Pass, launch: Launch, pool: NodePool, extra: Labels = {}): Promise<NodeClaim | undefined> {
  const name = `${pool.metadata.name}-${pass.newId(5)}`;
  const annotations = {
    ...extra,
    ...(launch.gang && GANG.write(launch.gang)),
    [PLANNED_PODS]: formatPlannedPods(launch.pods),
  };
  try {
    const written = await pass.kube.create(KIND.nodeClaim, claimFor(launch, pool, { name, annotations }));
    return written.outcome === 'written' ? nodeClaim.parse(written.object) : undefined;
  } catch (error) {
    if (![400, 403, 422].some((status) => hasStatus(error, status))) throw error;
    pass.report({
      reason: 'NodeClaimRefused',
      message: `The API server refused a NodeClaim for this pool: ${messageOf(error)}`,
      regarding: [{ kind: 'NodePool', name: pool.metadata.name, uid: pool.metadata.uid }],
      facts: { nodePool: pool.metadata.name },
    });
    throw error;
  }
}

/** The only place where claims are made. The lease keeps the re-check and the writes together. */
export async function createClaims(
  pass: Pass,
  launches: readonly Launch[],
  { view, market, annotations, leaving, allOrNone }: ClaimOptions,
): Promise<CreatedClaims | 'busy'> {
  return pass.withLease('capacity', async ({ wasUnused }) => {
    const [claims, pools] = await Promise.all([
      wasUnused ? view.claims.filter(isServed) : listClaims(pass),
      unchangedPools(pass, view),
    ]);
    const poolOf = new Map(pools.map((pool) => [pool.metadata.name, pool]));
    const fresh = notOvertaken(launches, view.claims, claims);
    const isOvertaken = fresh.length < launches.length;
    const current = fresh.filter((launch) => poolOf.has(launch.nodePool));
    const counted = [...claims, ...unreadableClaims(view)];
    const headroom = headroomOf({ pools, claims: counted, nodes: view.nodes }, market, pass.cluster.settings, leaving);
    const { allowed } = withinLimits(current, pools, market, headroom);
    if (allOrNone && allowed.length < launches.length) return { created: [], heldBack: launches, isOvertaken };

    const created: CreatedClaims['created'][number][] = [];
    await eachAlone(pass, allowed, async (launch) => {
      const pool = poolOf.get(launch.nodePool);
      const claim = pool && (await create(pass, launch, pool, annotations));
      if (claim) created.push({ launch, claim });
    });
    if (allowed.length > 0) await pass.wake('launch');
    const done = new Set(created.map(({ launch }) => launch));
    return { created, heldBack: launches.filter((launch) => !done.has(launch)), isOvertaken };
  });
}
