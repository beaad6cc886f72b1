import type { Command } from 'commander';
import { connectCluster } from '../cluster.ts';
import type { Host } from '../host.ts';
import { complain, counted } from '../host.ts';
import { type ClusterOptions, withClusterOptions, withExamples } from '../options.ts';
import { requireInstalled, setSwitches } from '../switches.ts';
import { planAdoption } from './decide/adopt.ts';
import { namesOf } from './decide/edit.ts';
import { carryOut, readServed, requireKarpenterStopped } from './handover.ts';

export function define(command: Command, host: Host): void {
  withClusterOptions(command).option('--dry-run', 'say what would be taken over, and change nothing');
  withExamples(command, [
    ['See what Joiner would take over', 'joiner adopt --dry-run'],
    ['Take over, once Karpenter is scaled to zero', 'joiner adopt'],
  ]);
  command.action(async (options: ClusterOptions & { dryRun?: boolean }) => {
    const kube = connectCluster(host, options);
    await requireInstalled(kube);
    if (!options.dryRun) await requireKarpenterStopped(host, kube);

    const served = await readServed(host, kube);
    const { drifted } = planAdoption(served);
    if (drifted.length > 0)
      complain(host, 'Warning', `Already drifted, and so due to be replaced: ${namesOf(drifted)}.`);
    if (!options.dryRun) {
      // The hashes go on first, so that no pass ever sees a claim without one.
      await carryOut(host, kube, (now) => planAdoption(now).edits);
      await setSwitches(kube, { ownership: 'adopted' });
    }
    const what = `${counted(served.claims.length, 'NodeClaim')} in ${counted(served.pools.length, 'NodePool')}`;
    host.stdout.write(
      options.dryRun ? `Would adopt ${what}.\n` : `Adopted ${what}. Joiner acts here unless its mode is observe.\n`,
    );
  });
}
