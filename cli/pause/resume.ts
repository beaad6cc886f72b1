import type { Command } from 'commander';
import type { Kube } from '../../shared/kube/kube.ts';
import { findByName, objectMeta } from '../../shared/model/api/metadata.ts';
import { didYouMean, InputError } from '../../shared/model/input-error.ts';
import { KIND, type Kind } from '../../shared/model/kinds.ts';
import { FAILED_IMAGES_ANNOTATION, ROLLOUT } from '../../shared/model/records/rollouts.ts';
import { classKindOf } from '../../shared/providers/registry.ts';
import { readPool } from '../../shared/view/karpenter.ts';
import { connectCluster } from '../cluster.ts';
import type { Host } from '../host.ts';
import { clockOf } from '../host.ts';
import { type ClusterOptions, withClusterOptions, withExamples } from '../options.ts';
import { setSwitches } from '../switches.ts';

interface Options extends ClusterOptions {
  readonly pool?: string;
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
  const pools = await kube.list(KIND.nodePool);
  const object = findByName(pools, name);
  if (!object) {
    const names = pools.flatMap(({ metadata }) => metadata.name ?? []);
    const hint = didYouMean(name, names);
    const fix = 'Check --pool and --context.';
    throw new InputError({ where: `NodePool/${name}`, problem: `It does not exist.${hint}`, fix });
  }
  const ref = readPool(object).spec.template.spec.nodeClassRef;
  const kind = classKindOf(ref);
  // The pool goes first, or the failure that it still remembers would set the image aside again.
  await annotate(kube, KIND.nodePool, name, ROLLOUT.write({ resumedAt: clockOf(host).now() }));
  if (kind) await annotate(kube, kind, ref.name, { [FAILED_IMAGES_ANNOTATION]: null });
  host.stdout.write(`NodePool ${name} may move pods again, and ${ref.kind} ${ref.name} sets no image aside.\n`);
}

export function define(command: Command, host: Host): void {
  withClusterOptions(command).option(
    '--pool <name>',
    "go on with this pool's stopped rollout, and leave any pause as it is",
  );
  withExamples(command, [
    ['Undo "joiner pause"', 'joiner resume --context production'],
    ['Go on with a rollout that stopped because pods did not recover', 'joiner resume --pool general'],
  ]).action(async (options: Options) => {
    const kube = connectCluster(host, options);
    if (options.pool !== undefined) return resumeRollout(host, kube, options.pool);
    await setSwitches(kube, { paused: 'false' });
    host.stdout.write('Resumed.\n');
  });
}
