import type { NodePool } from '../model/api/node-pool.ts';
import { describeSleep, floorOf, nextSleepOf, sleepOf } from '../model/capacity/sleep.ts';
import { STANDBY_CONDITION } from '../model/capacity/standby.ts';
import { termsOf } from '../model/capacity/terms.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { conditionOf } from '../model/conditions.ts';
import { LABEL } from '../model/labels.ts';
import type { Market } from '../model/market.ts';
import { isDeleting } from '../model/records/claims.ts';
import type { Moment } from '../model/settings.ts';
import { toTimestamp } from '../model/time.ts';
import { Headroom, headroomOf } from '../scheduling/snapshot/limits.ts';
import { countedClaim } from './counted-nodes.ts';
import { onDemandShareOf, SHARE_ROUNDING } from './on-demand-share.ts';

const percent = (share: number): string => `${Math.floor(share * 100 + SHARE_ROUNDING)}%`;

function notesOn(pool: NodePool, view: ClusterView, market: Market, at: Moment): string[] {
  const { name } = pool.metadata;
  const sleep = sleepOf(pool, at);
  const sleepsAt = sleep ? undefined : nextSleepOf(pool, at);
  const [floor, share] = [floorOf(pool, at), termsOf(pool).onDemandShare];
  const standby = conditionOf(pool, STANDBY_CONDITION);
  const claims = view.claims.filter((claim) => claim.metadata.labels[LABEL.nodePool] === name && !isDeleting(claim));
  const shareNow = () => percent(onDemandShareOf(claims.map((claim) => countedClaim(claim, market))));
  const notes = [
    sleep &&
      `${describeSleep(name, sleep)}${claims.length > 0 ? ` Nodes that are still awake: ${claims.length}.` : ''}`,
    sleepsAt && `NodePool ${name} next sleeps at ${toTimestamp(sleepsAt)}.`,
    floor && `NodePool ${name} keeps a floor of ${floor}, and has ${claims.length}.`,
    share &&
      `NodePool ${name} keeps ${percent(share)} of its CPU on demand${claims.length > 0 ? `, and has ${shareNow()}` : ''}.`,
    standby && `NodePool ${name}: ${standby.message}`,
  ];
  return notes.filter((note) => typeof note === 'string');
}

/** How the cluster stands on each term that its owner has set, as sentences. */
export function capacityNotesOf(view: ClusterView, market: Market, at: Moment): string[] {
  const { settings } = at;
  const ceilings = Headroom.of([], settings).hasCeilings ? headroomOf(view, market, settings).ceilings : [];
  return [
    ...ceilings.map(({ setting, most, used }) => `The cluster has used ${used} of its ${setting} of ${most}.`),
    ...view.pools.flatMap((pool) => notesOn(pool, view, market, at)),
  ];
}
