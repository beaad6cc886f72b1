import { CONTROL, readSwitches } from '../../shared/cluster/control.ts';
import type { Kube } from '../../shared/kube/kube.ts';
import { getLease, isLive } from '../../shared/kube/lease.ts';
import { KIND } from '../../shared/model/kinds.ts';
import type { Market } from '../../shared/model/market.ts';
import { describePause, fullPauseOn, pausesIn } from '../../shared/model/pauses.ts';
import { DEFAULT_SETTINGS } from '../../shared/model/settings.ts';
import type { EpochMs } from '../../shared/model/time.ts';
import { CLASS_KINDS } from '../../shared/providers/registry.ts';
import { summaryOf } from '../../shared/status/summary.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { connectCluster, listCluster } from '../cluster.ts';
import { clockOf, type Host } from '../host.ts';
import { marketFor } from '../input/prices.ts';
import type { ClusterOptions } from '../options.ts';
import type { ClusterStatus } from './cluster-status.ts';

const KINDS = [KIND.node, KIND.pod, KIND.nodeClaim, KIND.nodePool, KIND.nodeOverlay, ...CLASS_KINDS];

/** A cluster shows only whether a deployment holds it. One that observes writes nothing there. */
async function standingIn(
  kube: Kube,
  now: EpochMs,
): Promise<Pick<ClusterStatus, 'mode' | 'paused' | 'pauses' | 'problems'>> {
  const [switches, lease] = await Promise.all([readSwitches(kube), getLease(kube, CONTROL)]);
  const holding = pausesIn(switches, now);
  const [paused, pauses] = [fullPauseOn(holding) !== undefined, holding.map(describePause)];
  if (switches.ownership === 'released')
    return { mode: 'observe', paused, pauses, problems: ['It was handed back with "joiner release".'] };
  if (lease && isLive(lease, now)) return { mode: 'managed', paused, pauses, problems: [] };
  return {
    mode: 'unmanaged',
    paused,
    pauses,
    problems: ['No deployment of Joiner holds it. One may still be observing.'],
  };
}

/** Reads one cluster itself, which also serves where Joiner runs as a process. */
export function clusterReader(host: Host, options: ClusterOptions): () => Promise<ClusterStatus[]> {
  const kube = connectCluster(host, options);
  let market: Market | undefined;
  return async () => {
    const now = clockOf(host).now();
    const { objects, warnings } = await listCluster(host, kube, KINDS);
    const view = viewOf(objects, now);
    if (!market?.size)
      market = await marketFor(
        host,
        { objects, view, settings: DEFAULT_SETTINGS, now: view.takenAt, askAws: false },
        { warn: () => {}, assume: () => {} },
      );
    const { problems, ...standing } = await standingIn(kube, now);
    const { stalls = [], ...summary } = summaryOf(view, market);
    return [
      {
        cluster: options.context ?? '(current)',
        ...standing,
        ...summary,
        ageSeconds: 0,
        problems: [...problems, ...stalls, ...warnings],
      },
    ];
  };
}
