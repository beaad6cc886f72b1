import type { Command } from 'commander';
import { type Holdings, namesOf } from '../../shared/decisions/handover/edit.ts';
import {
  lostSettings,
  planRelease,
  releaseRefusals,
  unfinishedClaims,
} from '../../shared/decisions/handover/release.ts';
import { InputError } from '../../shared/model/input-error.ts';
import { connectCluster } from '../cluster.ts';
import { carryOut, readHoldings } from '../handover.ts';
import type { Host } from '../host.ts';
import { type ClusterOptions, withClusterOptions, withExamples } from '../options.ts';
import { setSwitches } from '../switches.ts';
import { complain, counted } from '../terminal.ts';

interface Options extends ClusterOptions {
  readonly dryRun?: boolean;
  readonly force?: boolean;
}

function check(holdings: Holdings, { force }: Options): void {
  const problems = releaseRefusals(holdings);
  const unfinished = force ? [] : unfinishedClaims(holdings);
  if (unfinished.length > 0) {
    problems.push({
      where: `NodeClaim/${namesOf(unfinished)}`,
      problem: 'A launch or a move is under way.',
      fix: 'Run "joiner pause", and try again when it has ended. If Joiner is not running, add --force.',
    });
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
    const holdings = await readHoldings(host, kube);
    check(holdings, options);
    for (const sentence of lostSettings(holdings.pools)) complain(host, 'Warning', sentence);
    const what = counted(holdings.claims.length, 'NodeClaim');
    if (options.dryRun) {
      host.stdout.write(`Would release ${what}.\n`);
      return;
    }
    await setSwitches(kube, { ownership: 'released', paused: 'false' });
    await carryOut(host, kube, planRelease);
    host.stdout.write(`Released ${what}. Joiner now only observes this cluster, so start Karpenter.\n`);
  });
}
