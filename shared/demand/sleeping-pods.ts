import type { NodePool } from '../model/api/node-pool.ts';
import { SLEEP_ORDER, sleepOf } from '../model/capacity/sleep.ts';
import { LABEL, type Labels } from '../model/labels.ts';
import { memo } from '../model/memo.ts';
import type { Pod, PodShape } from '../model/pod.ts';
import { type Selector, selects } from '../model/requirements.ts';
import type { Moment } from '../model/settings.ts';
import { MINUTE_MS } from '../model/time.ts';
import { untoleratedTaint } from '../scheduling/snapshot/node-like.ts';

/** Pods that have waited all night get this long for their nodes before they count as waiting. */
const WAKING_MS = 10 * MINUTE_MS;

function isDormant(pool: NodePool, { now, settings }: Moment): boolean {
  const wokenAt = SLEEP_ORDER.read(pool)?.wake?.at ?? -Infinity;
  return now < wokenAt + WAKING_MS || [now, now - WAKING_MS].some((at) => sleepOf(pool, { now: at, settings }));
}

/**
 * Whether a pod waits only because its pools are asleep, which is no cause for alarm. It goes by the pools' own labels
 * and taints, so that it needs no market and no solver.
 */
export function sleepingPodCheck(pools: readonly NodePool[], at: Moment): (pod: Pod) => boolean {
  const dormant = new Set(pools.filter((pool) => isDormant(pool, at)));
  if (dormant.size === 0) return () => false;
  const labelsOf = ({ metadata, spec }: NodePool): Labels => ({
    ...spec.template.metadata?.labels,
    [LABEL.nodePool]: metadata.name,
  });
  const keys = new Set(pools.flatMap((pool) => Object.keys(labelsOf(pool))));

  function admits(pool: NodePool, { nodeSelector, nodeTerms = [[]], tolerations }: PodShape): boolean {
    const holds = (selector: Selector) =>
      selects(
        selector.filter(({ key }) => keys.has(key)),
        labelsOf(pool),
      );
    return (
      holds(nodeSelector) &&
      nodeTerms.some(holds) &&
      !untoleratedTaint(pool.spec.template.spec.taints ?? [], tolerations)
    );
  }
  const known = new Map<PodShape, boolean>();
  return ({ shape }) =>
    memo(known, shape, () => {
      const usable = pools.filter((pool) => admits(pool, shape));
      return usable.length > 0 && usable.every((pool) => dormant.has(pool));
    });
}
