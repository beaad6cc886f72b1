import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { buildBundles } from '../../infra/bundles/build.ts';
import { bundleFolder } from '../../infra/bundles/location.ts';
import { FUNCTION_NAMES, FUNCTIONS } from '../../shared/deployment/functions.ts';
import { addedByStretchMs } from '../stretch.ts';
import { type BenchOptions, type Figures, isChosen, median, printTable } from '../suite.ts';

const RUNS = 7;

/** Initialization calls nothing, so these need only be there. */
const ENVIRONMENT = {
  AWS_REGION: 'us-east-1',
  JOINER_DEPLOYMENT: 'joiner',
  JOINER_TABLE: 'joiner',
  JOINER_BUCKET: 'joiner',
  JOINER_EVENT_BUS: 'joiner',
  JOINER_CLUSTERS: '/joiner/clusters',
  JOINER_QUEUES: '{}',
};

const TIMED_LOAD = 'const from = performance.now(); require(process.argv[1]); performance.now() - from';

/** From reading a bundle to having its handler, in a new process with nothing cached. */
export async function run(options: BenchOptions): Promise<Figures> {
  await buildBundles();
  const results = FUNCTION_NAMES.filter((name) => isChosen(options, name)).map((name) => {
    const file = join(bundleFolder(name), 'index.cjs');
    const env = { ...ENVIRONMENT, JOINER_FUNCTION: name };
    const load = () => Number(execFileSync(process.execPath, ['--print', TIMED_LOAD, file], { env }));
    return { name, bytes: statSync(file).size, initMs: median(Array.from({ length: RUNS }, load)) };
  });
  printTable(
    `Bundle initialization, the median of ${RUNS}`,
    ['Function', 'Bundle MB', 'Memory MB', 'Measured ms', 'Stretched ms'],
    results.map(({ name, bytes, initMs }) => {
      const { memoryMb } = FUNCTIONS[name];
      const stretchedMs = initMs + addedByStretchMs(initMs, memoryMb);
      return [name, (bytes / 1e6).toFixed(1), String(memoryMb), initMs.toFixed(0), stretchedMs.toFixed(0)];
    }),
  );
  return { 'cold start: slowest bundle, seconds': Math.max(...results.map(({ initMs }) => initMs)) / 1000 };
}
