import type { CountedNode } from '../../../shared/demand/counted-nodes.ts';
import { onDemandShareOf, SHARE_ROUNDING } from '../../../shared/demand/on-demand-share.ts';
import type { Launch } from '../../../shared/scheduling/schedule.ts';
import type { DisruptionPlan } from './disruption-plan.ts';
import { type Candidate, isLeaving, type Member, namesOf } from './inventory.ts';
import { type Hold, poolNamed } from './kept.ts';
import { percent } from './move.ts';

/** What a move launches so as to keep the floors and the shares of on-demand. */
export interface TermsOutcome {
  readonly launch: readonly Launch[];
  /** The term for which a node was added or made on-demand. */
  readonly changedFor?: Hold;
  /** The term that the move would break even so. */
  readonly broken?: Hold;
  /** How much nearer it takes the pools to their shares. */
  readonly shareGained: number;
}

const floorHold = (pool: string, floor: number): Hold => ({
  code: 'Floor',
  reason: `NodePool ${pool} keeps a floor of ${floor}, spread over its zones.`,
  holder: poolNamed(pool),
});

const shareHold = (pool: string, share: number): Hold => ({
  code: 'OnDemandShare',
  reason: `NodePool ${pool} keeps ${percent(share)} of its CPU on demand.`,
  holder: poolNamed(pool),
});

/** The nodes that stay and those that come, once every move so far has been made. */
export function nodesAfter(
  { inventory, moves, freeRoom }: DisruptionPlan,
  alsoGone: readonly Member[] = [],
): CountedNode[] {
  const { terms } = freeRoom();
  const gone = new Set([...moves.flatMap(({ members }) => members), ...alsoGone]);
  const members = [...terms.pools.keys()].flatMap((pool) => inventory.inPool(pool));
  const staying = members.filter((member) => !gone.has(member) && !member.move && !isLeaving(member));
  return terms.count(
    staying.map(({ claim }) => claim),
    moves.flatMap(({ replacements }) => replacements),
  );
}

export const missingShare = (pool: string, share: number, nodes: readonly CountedNode[]): number =>
  Math.max(0, share - SHARE_ROUNDING - onDemandShareOf(nodes.filter((node) => node.pool === pool)));

/** A pool that is short of a term already may still have moves, if they leave it no shorter. */
export function keepingTerms(
  plan: DisruptionPlan,
  nodes: readonly Candidate[],
  planned: readonly Launch[],
): TermsOutcome {
  const { terms } = plan.freeRoom();
  const touched = new Set([...nodes.map(({ policy }) => policy.name), ...planned.map(({ nodePool }) => nodePool)]);
  const pools = [...terms.pools].filter(([name]) => touched.has(name));
  if (pools.length === 0) return { launch: planned, shareGained: 0 };

  const [before, staying] = [nodesAfter(plan), nodesAfter(plan, nodes)];
  const after = (launches: readonly Launch[]) => [...staying, ...terms.count([], launches)];
  const newlyLacking = (pool: string, launches: readonly Launch[]): string[] => {
    const [had, has] = [terms.lackingZones(pool, before), terms.lackingZones(pool, after(launches))];
    return has.sort((a, b) => Number(had.includes(b)) - Number(had.includes(a))).slice(had.length);
  };
  const steered = terms.steer(staying, planned);
  const added = pools.flatMap(([pool]) =>
    newlyLacking(pool, steered).flatMap((zone) => terms.launchIn(pool, zone, namesOf(nodes)) ?? []),
  );
  const launch = [...steered, ...terms.steer(after(steered), added)];

  const spotIn = (pool: string, launches: readonly Launch[]) =>
    launches.filter(({ nodePool, capacityType }) => nodePool === pool && capacityType === 'spot').length;
  let outcome: TermsOutcome = { launch, shareGained: 0 };
  for (const [pool, { floor, share }] of pools) {
    const gained = missingShare(pool, share, before) - missingShare(pool, share, after(launch));
    const holdIf = (forFloor: boolean, forShare: boolean) =>
      forFloor ? floorHold(pool, floor) : forShare ? shareHold(pool, share) : undefined;
    outcome = {
      launch,
      changedFor:
        outcome.changedFor ??
        holdIf(
          added.some(({ nodePool }) => nodePool === pool),
          spotIn(pool, steered) < spotIn(pool, planned),
        ),
      broken: outcome.broken ?? holdIf(newlyLacking(pool, launch).length > 0, gained < 0),
      shareGained: outcome.shareGained + gained,
    };
  }
  return outcome;
}
