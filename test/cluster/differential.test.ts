import pMap from 'p-map';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { sumBy } from '../../shared/model/ranking.ts';
import { nodePool, pod, pods } from '../builders/index.ts';
import { Input } from '../checker/input.ts';
import { tryDevices } from '../scheduling/device-trial.ts';
import { seedsOr } from '../scheduling/dice.ts';
import { FIXTURES, generatedCluster } from '../scheduling/generated-cluster.ts';
import { DEVICE_CLASSES } from '../scheduling/generated-devices.ts';
import { OVERHEAD } from '../scheduling/generated-pods.ts';
import { marketOf, planFor, ZONE } from '../scheduling/planning.ts';
import { type Scheduler, startScheduler } from '../scheduling/real-scheduler.ts';
import { tryPlan } from '../scheduling/trial.ts';

/** Each node and pod slows the scheduler for the cases after it. */
const CASES_PER_CONTROL_PLANE = 100;
const CASES_AT_ONCE = 20;

const all = seedsOr('1-30');
const batches = [...Map.groupBy(all, (seed) => Math.floor((seed - all[0]) / CASES_PER_CONTROL_PLANE)).values()];

describe.each(batches.map((seeds) => ({ seeds, first: seeds[0], last: seeds.at(-1) })))(
  'kube-scheduler, on seeds $first to $last',
  ({ seeds, first }) => {
    let scheduler: Scheduler;
    beforeAll(async () => {
      scheduler = await startScheduler({ devices: true });
      await scheduler.create({
        kind: 'RuntimeClass',
        metadata: { name: 'heavy' },
        handler: 'heavy',
        overhead: { podFixed: OVERHEAD },
      });
      for (const fixture of [...FIXTURES, ...DEVICE_CLASSES]) await scheduler.create(fixture);
    });
    afterAll(() => scheduler?.stop());

    it('accepts each pod on its planned node, and each pod without a place on no node that a pool could add', async () => {
      const trySeed = (seed: number) => {
        const { objects, market, settings } = generatedCluster(seed);
        return tryPlan(scheduler, `seed${seed}`, new Input(objects, market), planFor(objects, market, settings));
      };

      const outcomes = await pMap(seeds, trySeed, { concurrency: CASES_AT_ONCE });

      expect(outcomes.flatMap(({ disagreements }) => disagreements)).toEqual([]);
      const [accepted, refused] = ['accepted', 'refused'].map((count) => sumBy(outcomes, (each) => each[count]));
      console.log(
        `Of ${seeds.length} cases, kube-scheduler accepted ${accepted} pods and refused ${refused} kinds of pod, as planned.`,
      );
    });

    it('allocates the devices of each planned pod, in any order, and none for a pod without a place', async () => {
      const outcomes = await pMap(seeds, (seed) => tryDevices(scheduler, seed), { concurrency: CASES_AT_ONCE });

      expect(outcomes.flatMap(({ disagreements }) => disagreements)).toEqual([]);
      const [accepted, refused] = ['accepted', 'refused'].map((count) => sumBy(outcomes, (each) => each[count]));
      console.log(
        `Of ${seeds.length} cases with devices, kube-scheduler accepted ${accepted} pods and refused ${refused}, as planned.`,
      );
    });

    it.runIf(first === all[0])('disagrees with plans that count on too many devices, or too few', async () => {
      const found = async (name, spoil) =>
        (await pMap([1, 2, 3, 4], (seed) => tryDevices(scheduler, seed, spoil, `${name}${seed}`))).flatMap(
          ({ disagreements }) => disagreements,
        );

      expect(await found('many', (devices) => [...devices, ...devices])).toContainEqual(
        expect.stringContaining('is refused on'),
      );
      expect(await found('few', () => [])).toContainEqual(expect.stringContaining('has no place, but is accepted'));
    });

    it.runIf(first === all[0])(
      'disagrees with a plan that breaks a rule, or that gives up on a pod that fits',
      async () => {
        const market = marketOf(/^m6i\.large$/);
        const input = (objects) => new Input([nodePool(), ...objects], market);
        const together = planFor([nodePool(), ...pods('web', 2)], market);
        const none = { launch: [], existing: [], unschedulable: [{ pod: 'default/web' }] };
        // The checker knows no `matchFields`, so only the scheduler can object to this.
        const term = {
          matchExpressions: [{ key: ZONE, operator: 'Exists' }],
          matchFields: [{ key: 'metadata.name', operator: 'In', values: ['elsewhere'] }],
        };
        const affinity = {
          nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } },
        };

        const broken = await tryPlan(scheduler, 'broken', input(pods('web', 2, { affinity })), together);
        const timid = await tryPlan(scheduler, 'timid', input([pod('web', { spread: [ZONE] })]), none);

        expect(broken.disagreements).toEqual([expect.stringContaining('default/web-0 is refused on new-0')]);
        expect(timid.disagreements).toEqual([
          expect.stringContaining('default/web has no place, but is accepted on spare-'),
        ]);
      },
    );
  },
);
