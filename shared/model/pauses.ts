import { z } from 'zod';
import type { NodeClaim } from './api/node-claim.ts';
import type { ClusterView } from './cluster-view.ts';
import { LABEL } from './labels.ts';
import { isInterrupted, isUninstalled, recordedTime, removalOf } from './records/claims.ts';
import { MOVE } from './records/moves.ts';
import { type EpochMs, toTimestamp } from './time.ts';

export interface PauseScope {
  /** Absent for the whole cluster. */
  readonly pool?: string;
  /** Nodes are still bought. */
  readonly disruptionOnly?: boolean;
}

export interface Pause extends PauseScope {
  readonly until?: EpochMs;
  readonly reason?: string;
}

/** Each scope has a key of its own in Joiner's ConfigMap, so that one pause never ends or shortens another. */
export const pauseKeyOf = ({ pool, disruptionOnly }: PauseScope): string =>
  `paused${disruptionOnly ? '-disruption' : ''}${pool === undefined ? '' : `.${pool}`}`;
const KEY = /^paused(-disruption)?(?:\.(.+))?$/;

const terms = z.object({ version: z.literal(1), until: recordedTime.optional(), reason: z.string().optional() });

export const pauseValueOf = ({ until, reason }: Pause): string =>
  until === undefined && reason === undefined ? 'true' : JSON.stringify(terms.encode({ version: 1, until, reason }));

/** Text that is no record pauses with no end: a slip of the hand must not let disruption go on. */
function termsIn(value: string): Pick<Pause, 'until' | 'reason'> {
  try {
    const { until, reason } = terms.parse(JSON.parse(value));
    return { until, reason };
  } catch {
    return {};
  }
}

/** The pauses that hold at `now`, the widest first. */
export const pausesIn = (data: Readonly<Record<string, string | undefined>>, now: EpochMs): Pause[] =>
  Object.entries(data)
    .flatMap(([key, value = '']): Pause[] => {
      const match = KEY.exec(key);
      if (!match || ['false', ''].includes(value.toLowerCase())) return [];
      return [{ pool: match[2], disruptionOnly: match[1] !== undefined, ...termsIn(value) }];
    })
    .filter(({ until = Infinity }) => until > now)
    .sort((a, b) => Number(a.disruptionOnly) - Number(b.disruptionOnly) || (a.pool ?? '').localeCompare(b.pool ?? ''));

/** A pause that stops disruption in this pool, which every kind does. With no pool, one that stops it in all. */
export const pauseOn = (pauses: readonly Pause[], name?: string): Pause | undefined =>
  pauses.find(({ pool }) => pool === undefined || pool === name);

/** A pause that also stops purchases and drains there. */
export const fullPauseOn = (pauses: readonly Pause[], name?: string): Pause | undefined =>
  pauseOn(
    pauses.filter(({ disruptionOnly }) => !disruptionOnly),
    name,
  );

export function describePause({ pool, disruptionOnly, until, reason }: Pause): string {
  const what = `${disruptionOnly ? 'Disruption' : 'Joiner'} is paused in ${pool === undefined ? 'this cluster' : `NodePool ${pool}`}`;
  return `${what}${until === undefined ? '' : ` until ${toTimestamp(until)}`}${reason ? ` (${reason})` : ''}.`;
}

export const resumeCommandOf = ({ pool, disruptionOnly }: PauseScope): string =>
  `joiner resume${pool === undefined ? '' : ` --pool ${pool}`}${disruptionOnly ? ' --disruption' : ''}`;

/** The view in which a paused pool may launch nothing. */
export function withPausedPoolsClosed(view: ClusterView, pauses: readonly Pause[]): ClusterView {
  const paused = new Set(pauses.flatMap(({ pool, disruptionOnly }) => (disruptionOnly ? [] : (pool ?? []))));
  if (paused.size === 0) return view;
  const pools = view.pools.map((pool) =>
    paused.has(pool.metadata.name)
      ? { ...pool, spec: { ...pool.spec, limits: { ...pool.spec.limits, nodes: 0 } } }
      : pool,
  );
  return { ...view, pools };
}

/** A pause of disruption holds only the drains that a move began. No pause holds that of a machine that is going anyway. */
export function holdsDrain(pauses: readonly Pause[], claim: NodeClaim | undefined): boolean {
  if (claim && (isInterrupted(claim) || isUninstalled(claim))) return false;
  const pool = claim?.metadata.labels[LABEL.nodePool];
  const isMoved = claim !== undefined && MOVE.read(claim)?.reason === (removalOf(claim)?.reason ?? '');
  return (isMoved ? pauseOn(pauses, pool) : fullPauseOn(pauses, pool)) !== undefined;
}
