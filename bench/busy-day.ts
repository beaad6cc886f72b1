import type { Manifest } from '../sandbox/memory/kube/store.ts';
import { Random } from '../sandbox/memory/random.ts';
import type { World } from '../sandbox/memory/world.ts';
import { POD_ANNOTATION } from '../sandbox/nodes/pod-runner.ts';
import { LABEL } from '../shared/model/labels.ts';
import { daemonSet, deployment, job, nodePool, pdb } from '../test/builders/index.ts';

const SERVICES = 20;
const STEP_MINUTES = 5;
const STEPS_AN_HOUR = 60 / STEP_MINUTES;
const SIZES = [
  { cpu: '250m', memory: '512Mi' },
  { cpu: '500m', memory: '1Gi' },
  { cpu: '500m', memory: '2Gi' },
  { cpu: '1', memory: '2Gi' },
];

/** From 0.7 at night to 1.3 in the afternoon. */
const loadAt = (hour: number): number => 1 + 0.3 * Math.sin((2 * Math.PI * hour) / 24);

export interface Day {
  readonly objects: readonly Manifest[];
  /** `onHour` is called as each hour ends. */
  play(world: World, options?: { hours?: number; onHour?(): void }): Promise<void>;
}

/**
 * About `nodes` nodes of at most 4 vCPUs, under 20 services that follow the daily swing, each rescaled about twice an
 * hour. Every hour also brings a rollout, two jobs and a spot warning.
 */
export function busyDay(nodes = 100): Day {
  const random = new Random(1);
  const services = Array.from({ length: SERVICES }, (_, index) => ({
    name: `service-${index}`,
    size: SIZES[index % SIZES.length],
    usual: (nodes / SERVICES) * (2 + random.next() * 5),
  }));
  const pool = nodePool('general', {
    capacityTypes: ['spot', 'on-demand'],
    consolidateAfter: '1m',
    requirements: [{ key: 'karpenter.k8s.aws/instance-cpu', operator: 'Lt', values: ['5'] }],
  });
  const objects = services.flatMap(({ name, size, usual }) => [
    deployment(name, {
      ...size,
      replicas: Math.round(usual),
      spread: [{ topologyKey: LABEL.zone, whenUnsatisfiable: 'ScheduleAnyway' }],
    }),
    pdb(name, { maxUnavailable: '25%' }),
  ]);

  function act(world: World, step: number): void {
    for (const { name, usual } of services) {
      if (random.chance(2 / STEPS_AN_HOUR)) world.scale(name, Math.round(usual * loadAt(step / STEPS_AN_HOUR)));
    }
    if (step % STEPS_AN_HOUR === 2) {
      world.patch('Deployment', random.pick(services).name, {
        spec: { template: { metadata: { annotations: { release: `${step}` } } } },
      });
    }
    if (step % (STEPS_AN_HOUR / 2) === 4) {
      if (world.get('Job', 'report')) world.delete('Job', 'report');
      world.apply(
        job('report', {
          replicas: Math.ceil(nodes / 10),
          cpu: '1',
          annotations: { [POD_ANNOTATION.finishAfter]: '10m' },
        }),
      );
    }
    const spot = world.ec2.alive.filter(({ capacityType }) => capacityType === 'spot');
    if (step % STEPS_AN_HOUR === 7 && spot.length > 0) world.ec2.reclaim(random.pick(spot).id);
  }

  return {
    objects: [pool, daemonSet('agent'), ...objects],
    async play(world, { hours = 24, onHour } = {}) {
      for (let step = 1; step <= hours * STEPS_AN_HOUR; step++) {
        act(world, step);
        await world.advance({ minutes: STEP_MINUTES });
        if (step % STEPS_AN_HOUR === 0) onHour?.();
      }
    },
  };
}
