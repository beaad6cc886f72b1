import { type Command, InvalidArgumentError, Option } from 'commander';
import { clearDeletionMarks } from '../../shared/cluster/deletion-marks.ts';
import type { Kube } from '../../shared/kube/kube.ts';
import { InputError } from '../../shared/model/input-error.ts';
import { KIND } from '../../shared/model/kinds.ts';
import {
  hasMachine,
  isDeleting,
  isInterrupted,
  isUninstalled,
  REMOVAL,
  UNINSTALLED,
} from '../../shared/model/records/claims.ts';
import { formatDuration, MINUTE_MS, parseDurationMs, SECOND_MS } from '../../shared/model/time.ts';
import { connectCluster } from '../cluster.ts';
import { confirm } from '../confirm.ts';
import { clockOf, complain, counted, type Host, progress } from '../host.ts';
import { type ClusterOptions, withClusterOptions, withExamples } from '../options.ts';
import { requireInstalled, setSwitches } from '../switches.ts';
import { namesOf } from './decide/edit.ts';
import { planSettingFree } from './decide/set-free.ts';
import { standbyRefusals } from './decide/standby.ts';
import { carryOut, readServed, requireKarpenterStopped } from './handover.ts';

interface Options extends ClusterOptions {
  readonly nodes: 'drain' | 'keep';
  readonly timeout: number;
  readonly yes?: boolean;
}

const POLL_MS = 2 * SECOND_MS;

function duration(text: string): number {
  const durationMs = parseDurationMs(text);
  if (durationMs === undefined) throw new InvalidArgumentError('Write a duration such as 30m.');
  return durationMs;
}

/** Joiner's own terminate loop does the draining, so PDBs and do-not-disrupt hold as ever. */
async function drain(host: Host, kube: Kube, timeoutMs: number): Promise<void> {
  const clock = clockOf(host);
  const giveUpAt = clock.now() + timeoutMs;
  await setSwitches(kube, { paused: 'true' });
  for (;;) {
    const { claims } = await readServed(host, kube);
    if (claims.length === 0) return;
    const message = 'Joiner is being uninstalled.';
    const annotations = REMOVAL.write({ reason: UNINSTALLED, message, at: clock.now() });
    for (const { metadata } of claims.filter((claim) => !isUninstalled(claim) && !isInterrupted(claim))) {
      const { outcome } = await kube.patch(KIND.nodeClaim, metadata, { metadata: { annotations } });
      if (outcome === 'written') await kube.delete(KIND.nodeClaim, metadata, { uid: metadata.uid });
    }
    if (clock.now() >= giveUpAt) {
      const problem = `Still draining after ${formatDuration(timeoutMs)}.`;
      const effect = 'The cluster stays paused, and the drain goes on while Joiner is deployed.';
      const fix = 'Run "joiner why nodeclaim NAME", then this command again.';
      throw new InputError({ where: `NodeClaim/${namesOf(claims)}`, problem, effect, fix });
    }
    progress(host, `Draining ${counted(claims.length, 'node')}...`);
    await clock.sleep(POLL_MS);
  }
}

export function define(command: Command, host: Host): void {
  withClusterOptions(command)
    .addOption(
      new Option('--nodes <fate>', 'drain and terminate the nodes, or keep them running unmanaged')
        .choices(['drain', 'keep'])
        .makeOptionMandatory(),
    )
    .addOption(
      new Option('--timeout <duration>', 'how long to wait for a drain')
        .argParser(duration)
        .default(30 * MINUTE_MS, '30m'),
    )
    .option('-y, --yes', 'do not ask first');
  withExamples(command, [
    ['Remove every node that Joiner manages, before "cdk destroy"', 'joiner uninstall --nodes drain'],
    ['Leave the nodes running, with no finalizers', 'joiner uninstall --nodes keep'],
  ]);
  command.action(async (options: Options) => {
    const kube = connectCluster(host, options);
    await requireInstalled(kube);
    await requireKarpenterStopped(host, kube);
    const { claims, pools } = await readServed(host, kube);
    const refusals = standbyRefusals(pools);
    if (refusals.length > 0) throw new AggregateError(refusals.map((problem) => new InputError(problem)));
    const nodes = counted(claims.length, 'node');
    if (options.nodes === 'drain') {
      await confirm(host, `Drain and terminate ${nodes}, with no replacements?`, options);
      await drain(host, kube, options.timeout);
    } else {
      await confirm(host, `Leave ${nodes} running, with nothing to replace or terminate them?`, options);
      for (const { status } of claims.filter((claim) => isDeleting(claim) && hasMachine(claim))) {
        complain(host, 'Warning', `${status.providerID} was being removed, and is now yours to terminate.`);
      }
    }
    await setSwitches(kube, { ownership: 'released', paused: 'false' });
    await carryOut(host, kube, planSettingFree);
    await clearDeletionMarks(kube);
    host.stdout.write(
      `${options.nodes === 'drain' ? 'Removed' : 'Set free'} ${nodes}. Now remove the cluster from joiner.yaml, or run "cdk destroy".\n`,
    );
  });
}
