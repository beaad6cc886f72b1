import type { Command } from 'commander';
import { readSwitches } from '../../shared/cluster/control.ts';
import type { Kube } from '../../shared/kube/kube.ts';
import { objectMeta } from '../../shared/model/api/metadata.ts';
import { SLEEP_ORDER, type SleepOrder } from '../../shared/model/capacity/sleep.ts';
import { InputError } from '../../shared/model/input-error.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { describePause, pauseOn, pausesIn, resumeCommandOf } from '../../shared/model/pauses.ts';
import { findPool } from '../find-pool.ts';
import { clockOf, complain, type Host } from '../host.ts';
import { type ClusterOptions, withClusterOptions } from '../options.ts';
import { requireInstalled } from '../switches.ts';

export interface SleepOptions extends ClusterOptions {
  readonly pool?: readonly string[];
  readonly for?: number;
}

export const withPoolOption = (command: Command): Command =>
  withClusterOptions(command).option(
    '--pool <name>',
    'only this pool; may be repeated (default: every pool)',
    (name: string, earlier: readonly string[] = []) => [...earlier, name],
  );

/** Throws before anything is changed if one of the names is wrong. */
export async function poolsNamed(kube: Kube, wanted: readonly string[] | undefined): Promise<readonly string[]> {
  await requireInstalled(kube);
  const pools = await kube.list(KIND.nodePool);
  const found = wanted?.map((name) => findPool(pools, name)) ?? pools;
  if (found.length === 0)
    throw new InputError({ where: 'The cluster', problem: 'It has no NodePool.', fix: 'Check --context.' });
  return found.flatMap(({ metadata }) => metadata.name ?? []);
}

export async function writeOrders(
  host: Host,
  kube: Kube,
  pools: readonly string[],
  orderAfter: (before: SleepOrder) => SleepOrder,
): Promise<void> {
  for (const name of pools) {
    for (;;) {
      const object = await kube.get(KIND.nodePool, { name });
      if (!object) break;
      const metadata = objectMeta.parse(object.metadata);
      const annotations = SLEEP_ORDER.write(orderAfter(SLEEP_ORDER.read({ metadata }) ?? {}));
      if ((await kube.patch(KIND.nodePool, metadata, { metadata: { annotations } })).outcome === 'written') break;
    }
  }
  const pauses = pausesIn(await readSwitches(kube), clockOf(host).now());
  for (const pause of new Set(pools.flatMap((name) => pauseOn(pauses, name) ?? []))) {
    complain(host, 'Warning', `${describePause(pause)} That holds until "${resumeCommandOf(pause)}".`);
  }
}
