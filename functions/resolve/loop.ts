import { forgetClass } from '../../shared/market/market.ts';
import { objectMeta } from '../../shared/model/api/metadata.ts';
import { classKey } from '../../shared/model/market.ts';
import { earliest, SECOND_MS } from '../../shared/model/time.ts';
import type { Loop, Pass } from '../../shared/runtime/loop.ts';
import { eachAlone } from '../../shared/runtime/loop.ts';
import { decideResolution, type Resolution, type Update } from './decide/decide.ts';
import { VERDICTS } from './examine.ts';
import { type Reading, readResolution } from './read.ts';

/** Long enough for a snapshot to catch up with the write that got in first. */
const AFTER_CONFLICT_MS = 5 * SECOND_MS;

async function release(pass: Pass, { classes }: Reading, uid: string): Promise<void> {
  const nodeClass = classes.find(({ metadata }) => metadata.uid === uid);
  if (!nodeClass) return;
  await pass.providers.forClass(nodeClass.object)?.release(nodeClass.object);
  await Promise.all([forgetClass(pass, classKey(nodeClass.ref)), pass.store.delete(VERDICTS, classKey(nodeClass.ref))]);
}

/** The finalizer goes on before the status says Ready, so that no class has nodes and no finalizer. */
async function write(pass: Pass, reading: Reading, update: Update): Promise<'written' | 'conflict' | 'gone'> {
  const { kind, finalizers, status } = update;
  let { metadata } = update;
  if (update.releases) await release(pass, reading, metadata.uid);
  if (finalizers) {
    const written = await pass.kube.patch(kind, metadata, { metadata: { finalizers } });
    if (written.outcome !== 'written' || !status) return written.outcome;
    metadata = objectMeta.parse(written.object.metadata);
  }
  return (await pass.kube.patch(kind, metadata, { status }, 'status')).outcome;
}

export const resolve: Loop<Reading, Resolution> = {
  loop: 'resolve',
  read: readResolution,
  decide: decideResolution,
  preview: ({ reports }) => reports,

  async apply(pass, { updates, reports }, reading) {
    for (const report of reports) pass.report(report);
    const outcomes = new Set<string>();
    const retryAt = await eachAlone(pass, updates, async (update) => outcomes.add(await write(pass, reading, update)));
    // An offer is in no object, so the relay cannot see it change.
    if (reading.anyOfferChanged) await Promise.all([pass.wake('provision'), pass.wake('launch'), pass.wake('disrupt')]);
    const now = pass.clock.now();
    const lookAgainAt = earliest([
      retryAt,
      reading.unfinished ? now : undefined,
      outcomes.has('conflict') ? now + AFTER_CONFLICT_MS : undefined,
    ]);
    return { lookAgainAt };
  },
};
