import type { Command } from 'commander';
import { readSwitches } from '../../shared/cluster/control.ts';
import type { Kube } from '../../shared/kube/kube.ts';
import { objectMeta } from '../../shared/model/api/metadata.ts';
import { KIND, type Kind } from '../../shared/model/kinds.ts';
import { describePause, pauseKeyOf, pausesIn, resumeCommandOf } from '../../shared/model/pauses.ts';
import { FAILED_IMAGES_ANNOTATION, ROLLOUT } from '../../shared/model/records/rollouts.ts';
import { classKindOf } from '../../shared/providers/registry.ts';
import { readPool } from '../../shared/view/karpenter.ts';
import { connectCluster } from '../cluster.ts';
import { findPool } from '../find-pool.ts';
import type { Host } from '../host.ts';
import { clockOf, complain } from '../host.ts';
import { type ClusterOptions, withClusterOptions, withExamples } from '../options.ts';
import { requireInstalled, setSwitches } from '../switches.ts';

interface Options extends ClusterOptions {
  readonly pool?: string;
  readonly disruption?: boolean;
}

async function annotate(
  kube: Kube,
  kind: Kind,
  name: string,
  annotations: Record<string, string | null>,
): Promise<void> {
  for (;;) {
    const object = await kube.get(kind, { name });
    if (!object) return;
    const { outcome } = await kube.patch(kind, objectMeta.parse(object.metadata), { metadata: { annotations } });
    if (outcome === 'written') return;
  }
}

async function resumeRollout(host: Host, kube: Kube, name: string): Promise<void> {
  const ref = readPool(findPool(await kube.list(KIND.nodePool), name)).spec.template.spec.nodeClassRef;
  const kind = classKindOf(ref);
  // The pool goes first, or the failure that it still remembers would set the image aside again.
  await annotate(kube, KIND.nodePool, name, ROLLOUT.write({ resumedAt: clockOf(host).now() }));
  if (kind) await annotate(kube, kind, ref.name, { [FAILED_IMAGES_ANNOTATION]: null });
  host.stdout.write(`NodePool ${name} may move pods again, and ${ref.kind} ${ref.name} sets no image aside.\n`);
}

export function define(command: Command, host: Host): void {
  withClusterOptions(command)
    .option('--pool <name>', "end this pool's pause or, if it has none, go on with its stopped rollout")
    .option('--disruption', 'end a pause of disruption alone')
    .action((options: Options) => run(host, options));
  withExamples(command, [
    ['Undo "joiner pause"', 'joiner resume --context production'],
    ['Undo "joiner pause --disruption"', 'joiner resume --disruption'],
    ['Go on with a rollout that stopped because pods did not recover', 'joiner resume --pool general'],
  ]);
}

/** It ends only the pause that its options name, since another may be someone else's. */
async function run(host: Host, options: Options): Promise<void> {
  const { pool, disruption: disruptionOnly } = options;
  const kube = connectCluster(host, options);
  await requireInstalled(kube);
  const key = pauseKeyOf({ pool, disruptionOnly });
  const switches = await readSwitches(kube);
  const pauses = pausesIn(switches, clockOf(host).now());
  const others = pauses.filter((pause) => pauseKeyOf(pause) !== key);

  // Whoever means to end a pause, even one that has run out, must not bring a failed image back instead.
  if (pool !== undefined && !disruptionOnly && !(key in switches) && !pauses.some((pause) => pause.pool === pool)) {
    await resumeRollout(host, kube, pool);
  } else {
    if (key in switches) await setSwitches(kube, { [key]: key === pauseKeyOf({}) ? 'false' : null });
    host.stdout.write(others.length < pauses.length ? 'Resumed.\n' : 'There was no such pause.\n');
  }
  for (const pause of others)
    complain(host, 'Warning', `${describePause(pause)} To end that, run "${resumeCommandOf(pause)}".`);
}
