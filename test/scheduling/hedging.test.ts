import { expect, it } from 'vitest';
import { objectsIn } from '../../bench/cases.ts';
import { boundOf } from '../../bench/lookalikes.ts';
import { withWorkloadPods } from '../../shared/model/kubernetes/workload-pods.ts';
import { sumBy } from '../../shared/model/ranking.ts';
import { DEFAULT_SETTINGS as settings } from '../../shared/model/settings.ts';
import { offlineMarket } from '../../shared/providers/ec2/catalog/offline-market.ts';
import { createPlanner } from '../../shared/scheduling/planner.ts';
import { totalOf } from '../../shared/status/bill.ts';
import { viewOf } from '../../shared/view/reader.ts';

const inputOf = (workload) =>
  ['pools/general.yaml', `${workload}.json`].flatMap((file) => objectsIn(`bench/workloads/${file}`));

function plans(objects) {
  const view = withWorkloadPods(viewOf(objects, 0));
  const { pods } = view;
  const planner = createPlanner(view, offlineMarket(objects, settings).market, settings);
  return [false, true].map((hedge) => {
    const { launch, unschedulable } = planner.place({ pods, hedge });
    // Orders that the search itself never rehearses.
    const stranded = [101, 102, 103, 104, 105, 106].flatMap((seed) => planner.replay({ pods, launch, seed }).stranded);
    const zones = [...Map.groupBy(launch, ({ zone }) => zone).values()].map(totalOf);
    return {
      price: totalOf(launch),
      zones,
      unschedulable,
      strandedCpu: sumBy(stranded, ({ shape }) => shape.requests.cpu),
    };
  });
}

it('pays a little more for a mix of pods, so that kube-scheduler strands fewer', () => {
  const objects = inputOf('services-300');
  const [cheapest, hedged] = plans(objects);

  expect(hedged.unschedulable).toEqual([]);
  expect(hedged.price).toBeLessThan(1.12 * boundOf(objects));
  expect(hedged.strandedCpu).toBeLessThan(0.5 * cheapest.strandedCpu);
  expect(hedged.zones).toEqual(Array(3).fill(hedged.zones[0]));
});

it('pays nothing more for pods that are all alike', () => {
  const objects = inputOf('uniform-500');
  const [cheapest, hedged] = plans(objects);

  expect(hedged).toEqual(cheapest);
  expect(hedged.strandedCpu).toBe(0);
  expect(boundOf(objects)).toBeCloseTo(19.225, 2);
});
