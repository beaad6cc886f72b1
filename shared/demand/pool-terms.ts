import type { NodeClaim } from '../model/api/node-claim.ts';
import { floorOf, sleepOf } from '../model/capacity/sleep.ts';
import { termsOf } from '../model/capacity/terms.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { leastFailing } from '../model/failing-places.ts';
import { LABEL } from '../model/labels.ts';
import type { Market } from '../model/market.ts';
import { memo } from '../model/memo.ts';
import { isDeleting } from '../model/records/claims.ts';
import { MOVE } from '../model/records/moves.ts';
import type { Moment } from '../model/settings.ts';
import type { Planner } from '../scheduling/planner.ts';
import type { Launch } from '../scheduling/schedule.ts';
import { type CountedNode, choicesOfLaunch, countedAs, countedClaim } from './counted-nodes.ts';
import { lackingZones, towardZones } from './floors.ts';
import { keepingShare } from './on-demand-share.ts';

/** Holds purchases and moves to the pools' floors and shares of on-demand. */
export interface TermsKeeper {
  /** By name, the pools that have either just now. Nothing else here concerns any other pool. */
  readonly pools: ReadonlyMap<string, { readonly floor: number; readonly share: number }>;
  count(claims: readonly NodeClaim[], launches?: readonly Launch[]): CountedNode[];
  /** The same launches, each narrowed to the zone and capacity type that its pool needs beside the `staying` nodes. */
  steer(staying: readonly CountedNode[], launches: readonly Launch[]): readonly Launch[];
  lackingZones(pool: string, nodes: readonly CountedNode[]): string[];
  /** The cheapest node for a floor. */
  launchIn(pool: string, zone: string, leaving?: readonly string[]): Launch | undefined;
}

export function createTermsKeeper(planner: Planner, view: ClusterView, market: Market, at: Moment): TermsKeeper {
  const pools = new Map(
    view.pools.flatMap((pool) => {
      const terms = { floor: floorOf(pool, at), share: termsOf(pool).onDemandShare };
      return (terms.floor > 0 || terms.share > 0) && !sleepOf(pool, at) ? [[pool.metadata.name, terms]] : [];
    }),
  );
  const counted = new Map<NodeClaim | Launch, CountedNode>();
  const forSale = new Map<string, string[]>();
  const within = (name: string, nodes: readonly CountedNode[]) => nodes.filter(({ pool }) => pool === name);

  function zonesForSale(pool: string): string[] {
    const offers = leastFailing(planner.offersOf(pool).filter(({ offering }) => !offering.unavailable));
    return [...new Set(offers.map(({ offering }) => offering.zone))];
  }

  const zonesLackedBy: TermsKeeper['lackingZones'] = (pool, nodes) => {
    const floor = pools.get(pool)?.floor;
    return floor
      ? lackingZones(
          floor,
          within(pool, nodes),
          memo(forSale, pool, () => zonesForSale(pool)),
        )
      : [];
  };

  return {
    pools,
    lackingZones: zonesLackedBy,
    count: (claims, launches = []) => [
      ...claims
        .filter(({ metadata }) => pools.has(metadata.labels[LABEL.nodePool] ?? ''))
        .map((claim) => memo(counted, claim, () => countedClaim(claim, market))),
      ...launches
        .filter(({ nodePool }) => pools.has(nodePool))
        .map((launch) => memo(counted, launch, () => countedAs(launch.nodePool, choicesOfLaunch(planner, launch)))),
    ],
    steer(staying, launches) {
      if (pools.size === 0) return launches;
      return [...Map.groupBy(launches, ({ nodePool }) => nodePool)].flatMap(([pool, own]) => {
        const spread = towardZones(planner, own, zonesLackedBy(pool, staying));
        const share = pools.get(pool)?.share;
        return share ? keepingShare(planner, share, within(pool, staying), spread) : spread;
      });
    },
    launchIn: (pool, zone, leaving) =>
      planner.emptyLaunch(pool, { leaving, allow: (_pool, _type, offering) => offering.zone === zone }),
  };
}

/** The claims that will be there once every move has been made. */
export const lastingClaims = ({ claims }: ClusterView): NodeClaim[] =>
  claims.filter((claim) => !isDeleting(claim) && !MOVE.read(claim));
