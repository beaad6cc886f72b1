import { buildBundles } from '../../infra/bundles/build.ts';
import { measureScale, NEW_PODS, type Scale, WARM_UP_PODS } from '../scale/measure.ts';
import { addedByStretchMs } from '../stretch.ts';
import { type BenchOptions, type Figures, isChosen, printTable } from '../suite.ts';

const NODES = { tenth: 500, full: 5000 };

function print(nodes: number, { steps, snapshotBytes, claimsCreated, listsAtHandOver }: Scale): void {
  printTable(
    `A generated cluster of ${nodes * 30} pods on ${nodes} nodes, with a replayed watch stream`,
    ['Step', 'Memory MB', 'Seconds', 'Stretched', 'CPU seconds', 'Peak MiB'],
    Object.entries(steps).map(([step, { wallMs, cpuMs, peakMib, memoryMb }]) => [
      step,
      String(memoryMb),
      (wallMs / 1000).toFixed(2),
      ((wallMs + addedByStretchMs(cpuMs, memoryMb)) / 1000).toFixed(2),
      (cpuMs / 1000).toFixed(2),
      peakMib.toFixed(0),
    ]),
  );
  console.log(`Snapshot: ${(snapshotBytes / 1e6).toFixed(2)} MB. Lists at the hand-over: ${listsAtHandOver}.`);
  console.log(
    `Provision, warm, made ${claimsCreated} claims for ${NEW_PODS} new pods, and ran again before any had launched. Cold, it had ${WARM_UP_PODS}. The other passes were cold too.`,
  );
}

export async function run(options: BenchOptions): Promise<Figures> {
  await buildBundles();
  const measured: Partial<Record<string, Scale>> = {};
  for (const [name, nodes] of Object.entries(NODES).filter(([each]) => isChosen(options, each))) {
    measured[name] = await measureScale(nodes);
    print(nodes, measured[name]);
  }
  const { tenth, full } = measured;
  if (!full) return {};
  const steps = Object.entries(full.steps);
  const peakOf = (pattern: RegExp) =>
    Math.max(...steps.filter(([step]) => pattern.test(step)).map(([, each]) => each.peakMib));
  const growthOf = (figure: 'cpuMs' | 'peakMib') =>
    Math.max(...steps.map(([step, each]) => each[figure] / (tenth?.steps[step]?.[figure] ?? Number.NaN)));
  return {
    'scale: relay MiB': peakOf(/^relay/),
    'scale: snapshot MB': full.snapshotBytes / 1e6,
    'scale: lists at a hand-over': full.listsAtHandOver,
    'scale: provision seconds': (full.steps['provision pass']?.wallMs ?? Number.NaN) / 1000,
    'scale: disrupt seconds': (full.steps['disrupt pass']?.wallMs ?? Number.NaN) / 1000,
    'scale: any loop MiB': peakOf(/pass/),
    ...(tenth && { 'scale: growth in CPU time': growthOf('cpuMs'), 'scale: growth in memory': growthOf('peakMib') }),
  };
}
