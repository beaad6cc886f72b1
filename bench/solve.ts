import { decideLaunches } from '../shared/demand/launch-plan.ts';
import type { KubeObject } from '../shared/model/kinds.ts';
import { withWorkloadPods } from '../shared/model/kubernetes/workload-pods.ts';
import type { Market } from '../shared/model/market.ts';
import { DEFAULT_SETTINGS as settings } from '../shared/model/settings.ts';
import { offlineMarket } from '../shared/providers/ec2/catalog/offline-market.ts';
import type { Schedule } from '../shared/scheduling/schedule.ts';
import { viewOf } from '../shared/view/reader.ts';
import { objectsIn } from './cases.ts';

/** Plans manifests as `joiner plan` does. The time runs from the view and market to the decisions. */
export function solve(objects: readonly KubeObject[]): { schedule: Schedule; market: Market; solveMs: number } {
  const read = viewOf(objects, 0);
  const { market } = offlineMarket(objects, settings, { view: read });
  const startedAt = performance.now();
  const schedule = decideLaunches(withWorkloadPods(read), market, { now: 0, settings, untried: true });
  return { schedule, market, solveMs: performance.now() - startedAt };
}

// As a program, it gives the time of a first solve, with nothing compiled or cached.
if (import.meta.filename === process.argv[1]) console.log(solve(process.argv.slice(2).flatMap(objectsIn)).solveMs);
