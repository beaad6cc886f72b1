import type { Command } from 'commander';
import { clearDeletionMarks } from '../../shared/cluster/deletion-marks.ts';
import { InputError } from '../../shared/model/input-error.ts';
import { connectCluster } from '../cluster.ts';
import type { Host } from '../host.ts';
import { complain, counted } from '../host.ts';
import { type ClusterOptions, withClusterOptions, withExamples } from '../options.ts';
import { setSwitches } from '../switches.ts';
import { type HandoverObjects, namesOf } from './decide/edit.ts';
import { lostSettings, planRelease, releaseRefusals, unfinishedClaims } from './decide/release.ts';
import { standbyRefusals } from './decide/standby.ts';
import { carryOut, readServed } from './handover.ts';

interface Options extends ClusterOptions {
  readonly dryRun?: boolean;
  readonly force?: boolean;
}

function check(served: HandoverObjects, { force }: Options): void {
  const problems = [...releaseRefusals(served), ...(force ? [] : standbyRefusals(served.pools))];
  const unfinished = force ? [] : unfinishedClaims(served);
  if (unfinished.length > 0) {
    const fix = 'Run "joiner pause", and try again when it has ended. If Joiner is not running, add --force.';
    problems.push({ where: `NodeClaim/${namesOf(unfinished)}`, problem: 'A launch or a move is under way.', fix });
  }
  if (problems.length > 0) throw new AggregateError(problems.map((problem) => new InputError(problem)));
}

export function define(command: Command, host: Host): void {
  withClusterOptions(command)
    .option('--dry-run', 'check that Karpenter could take over, and change nothing')
    .option('--force', 'do not wait for launches and moves under way');
  withExamples(command, [['Hand the nodes back, before starting Karpenter again', 'joiner release']]);
  command.action(async (options: Options) => {
    const kube = connectCluster(host, options);
    const served = await readServed(host, kube);
    check(served, options);
    for (const sentence of lostSettings(served.pools)) complain(host, 'Warning', sentence);
    const what = counted(served.claims.length, 'NodeClaim');
    if (options.dryRun) {
      host.stdout.write(`Would release ${what}.\n`);
      return;
    }
    await setSwitches(kube, { ownership: 'released', paused: 'false' });
    await carryOut(host, kube, planRelease);
    await clearDeletionMarks(kube);
    host.stdout.write(`Released ${what}. Joiner now only observes this cluster, so start Karpenter.\n`);
  });
}
