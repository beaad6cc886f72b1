import { withForeseenPods } from '../../shared/demand/foreseen-pods.ts';
import { viewWithMarket } from '../../shared/market/market.ts';
import { readStandbyStock } from '../../shared/market/standby-stock.ts';
import type { NodeClaim } from '../../shared/model/api/node-claim.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { type EpochMs, earliest, SECOND_MS } from '../../shared/model/time.ts';
import { factsOfClaim, regardingClaim, removeClaim } from '../../shared/nodeclaims/claim-writes.ts';
import { createClaims } from '../../shared/nodeclaims/create-claims.ts';
import { DISPLACED } from '../../shared/nodeclaims/displaced.ts';
import { recordStrikes, STREAK } from '../../shared/nodeclaims/streaks.ts';
import type { Loop, Pass } from '../../shared/runtime/loop.ts';
import { eachAlone } from '../../shared/runtime/loop.ts';
import type { Launch } from '../../shared/scheduling/schedule.ts';
import { summaryOf } from '../../shared/status/summary.ts';
import { avoidedPlaces, braked, failedScheduling, nominated, wouldLaunch } from './apply/reports.ts';
import { decideAroundPausedPools, type PoolPauses } from './decide/paused-pools.ts';
import { decidePurchases, type PurchaseInput, type Purchases } from './decide/purchases.ts';

async function readDisplaced(pass: Pass): Promise<Map<string, number>> {
  const records = await pass.store.list(DISPLACED);
  return new Map([...records].map(([shapeId, { pods }]) => [shapeId, pods.length]));
}

async function buy(pass: Pass, launches: readonly Launch[], input: PurchaseInput): Promise<EpochMs | undefined> {
  if (launches.length === 0) return undefined;
  const result = await createClaims(pass, launches, input);
  if (result === 'busy') return pass.clock.now() + SECOND_MS;
  for (const { launch, claim } of result.created) pass.report(nominated(launch, claim));
  if (result.heldBack.length === 0) return undefined;
  return pass.clock.now() + (result.created.length > 0 ? 0 : 3 * SECOND_MS);
}

async function release(pass: Pass, claim: NodeClaim): Promise<void> {
  const why = { reason: 'GangReleased', message: 'Its gang cannot start with it.' } as const;
  if ((await removeClaim(pass, claim, why)) === 'removed') {
    pass.report({
      ...why,
      message: `Gave up NodeClaim ${claim.metadata.name}. ${why.message}`,
      regarding: [regardingClaim(claim)],
      facts: factsOfClaim(claim),
    });
  }
  // Without it, the gang may be whole in another domain.
  await Promise.all([pass.wake('terminate'), pass.wake('provision')]);
}

/** Pods without a place become NodeClaims. */
export const provision: Loop<PurchaseInput & { readonly pausedPools?: PoolPauses }, Purchases> = {
  loop: 'provision',

  async read(pass) {
    const { paused, pauses } = pass;
    const [{ view, market }, streaks, displaced] = await Promise.all([
      viewWithMarket(pass),
      pass.store.list(STREAK),
      pauses.some(({ disruptionOnly }) => !disruptionOnly) ? readDisplaced(pass) : undefined,
    ]);
    return {
      view: withForeseenPods(view, pass.clock.now()),
      streaks,
      market,
      standby: await readStandbyStock(pass, view),
      ...(paused ? { displaced } : { pausedPools: displaced && { pauses, displaced } }),
    };
  },

  decide: (input, at) =>
    input.pausedPools ? decideAroundPausedPools(input, input.pausedPools, at) : decidePurchases(input, at),
  summary: ({ view, market }, settings) => summaryOf(view, market, settings),

  async apply(pass, decision, input) {
    const times = [
      await eachAlone(pass, decision.abandoned, (claim) => release(pass, claim)),
      await buy(pass, decision.launch, input),

      await eachAlone(pass, decision.requestUpdates, ({ request, conditions }) =>
        pass.kube.patch(KIND.provisioningRequest, request.metadata, { status: { conditions } }, 'status'),
      ),
      await recordStrikes(pass, decision.strikes),
      await eachAlone(pass, decision.ended, (key) => pass.store.delete(STREAK, key)),
      await eachAlone(pass, decision.bufferUpdates ?? [], ({ buffer, status }) =>
        pass.kube.patch(KIND.capacityBuffer, buffer.metadata, { status }, 'status'),
      ),
      await eachAlone(pass, decision.poolUpdates, ({ pool, status }) =>
        pass.kube.patch(KIND.nodePool, pool.metadata, { status }, 'status'),
      ),
    ];
    for (const report of avoidedPlaces(input)) pass.report(report);
    for (const report of failedScheduling(decision.unschedulable)) pass.report(report);
    for (const report of braked(decision, input.view.pools)) pass.report(report);
    return { lookAgainAt: earliest(times) };
  },

  preview: ({ launch, unschedulable }) => [...launch.map(wouldLaunch), ...failedScheduling(unschedulable)],
};
