import { LABEL } from '../../shared/model/labels.ts';
import { SECOND_MS } from '../../shared/model/time.ts';
import { GROUP_LABEL } from '../cluster-api/groups.ts';
import { type ClusterApiWorld, simulateClusterApi } from '../cluster-api/in-memory.ts';
import { LAYOUTS, type Layout } from '../cluster-api/layouts.ts';
import { clusterApiClass, clusterApiClassRef, machineGroup, machineHealthCheck } from '../cluster-api/manifests.ts';
import { isDeleting } from '../memory/kube/objects.ts';
import type { Random } from '../memory/random.ts';
import type { World } from '../memory/world.ts';
import { clusterApiMachines, groupNameOf, replicasAddUp, replicasOf } from './invariants/cluster-api.ts';
import { holdToInvariants } from './invariants/index.ts';
import { PRELUDES, repairing, runWeb } from './preludes.ts';
import type { Happening, Prelude, Story } from './story.ts';
import { EVERYDAY, oneOf, somePool, someWorkloads } from './workloads.ts';

const GROUPS = ['small', 'medium', 'large'];
const MIN_SIZE = 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size';
const MAX_SIZE = 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size';
/** Longer than any storm lasts. */
const MEDDLING_SECONDS = 40;

const scenes = new WeakMap<World, ClusterApiWorld>();

function sceneOf(world: World): ClusterApiWorld {
  const scene = scenes.get(world);
  if (!scene) throw new Error('Cluster API does not run this world.');
  return scene;
}

function resize(world: World, name: string, change: number): string | undefined {
  const { management } = sceneOf(world);
  const kind = Object.keys(GROUP_LABEL).find((each) => management.get(each, name)) ?? '';
  const replicas = replicasOf(management.get(kind, name)) + change;
  if (replicas < 0) return undefined;
  management.scale(name, replicas, kind);
  return `someone sets the replicas of ${name} to ${replicas}`;
}

const someChange = (random: Random): number => random.pick([-1, -1, 1, 1, 2]);

const meddle: Happening = (world, random) => resize(world, random.pick(GROUPS), someChange(random));

/** The worst moments for it are just before and just after Joiner's own write, when Cluster API has not yet caught up. */
const race: Happening = (world, random) => {
  const act = ({ path }: { path: string }) => {
    const change = () => resize(world, GROUPS.find((name) => path.includes(`/${name}`)) ?? '', someChange(random));
    if (random.chance(0.3)) change();
    else world.hub.clock.after(random.between(0, 2 * SECOND_MS), change);
    return undefined;
  };
  const isWrite = ({ action }: { action: string }) => /^kube:patch machine(deployments|pools|s)$/.test(action);
  world.inject(isWrite, act, { times: random.between(1, 3), seconds: MEDDLING_SECONDS });
  return "someone is about to change replicas at the same time as Joiner's next writes";
};

/** Cluster API makes another in its place. */
const deleteMachine: Happening = (world, random) => {
  const { management } = sceneOf(world);
  const machines = management.list('Machine').filter((machine) => !isDeleting(machine));
  return oneOf(machines, random, (machine) => {
    const { name } = machine.metadata;
    // To the books this is one taken and one added, and Cluster API sees no change in between.
    for (const change of [1, -1]) resize(world, groupNameOf(machine), change);
    management.delete('Machine', name);
    return `Machine ${name} is deleted`;
  });
};

const newTemplate: Prelude = async (world) => {
  await runWeb(world, 2);
  const { management } = sceneOf(world);
  const onDelete = { strategy: { type: 'OnDelete' } };
  for (const { metadata, apiVersion } of management.list('MachineDeployment')) {
    const strategy = apiVersion?.endsWith('v1beta2') ? { rollout: onDelete } : onDelete;
    management.patch('MachineDeployment', metadata.name, {
      spec: { ...strategy, template: { spec: { version: 'v1.35.0' } } },
    });
  }
};

const rollOut: Happening = (world, random) => {
  const { management } = sceneOf(world);
  return oneOf(management.list('MachineDeployment'), random, ({ metadata: { name } }) => {
    management.patch('MachineDeployment', name, {
      spec: { template: { spec: { version: `v1.34.${random.between(4, 99)}` } } },
    });
    return `${name} gets a new template`;
  });
};

const failHealthCheck: Happening = (world, random) => {
  const { management, controllers } = sceneOf(world);
  const [group] = management.list('MachineDeployment');
  return oneOf(world.nodes, random, ({ metadata: { name } }) => {
    sceneOf(world).apply(
      machineHealthCheck(random.pick([20, 60]), group?.apiVersion?.endsWith('v1beta1') ? 'v1beta1' : 'v1beta2'),
    );
    controllers.kubeletOf(name)?.die();
    return `the kubelet of ${name} dies, under a MachineHealthCheck`;
  });
};

export const CLUSTER_API_STORY: Story = {
  begin(random, options) {
    const layout = random.pick(Object.keys(LAYOUTS) as Layout[]);
    const common = { version: random.pick(['v1beta1', 'v1beta2'] as const), zone: 'us-east-1a' };
    const annotations = random.chance(0.25) ? { [MAX_SIZE]: '2' } : undefined;
    const kind = random.chance(0.25) ? 'MachinePool' : 'MachineDeployment';
    const replicas = random.pick([0, 0, 0, 1, 2]);
    const requirements = [{ key: LABEL.arch, operator: 'In', values: ['amd64'] }];
    const objects = [
      ...machineGroup('small', { ...common, cpu: 2, memoryGib: 8, pricePerHour: 0.1, annotations }),
      ...machineGroup('medium', {
        ...common,
        cpu: 4,
        memoryGib: 16,
        pricePerHour: 0.22,
        replicas,
        annotations: { [MIN_SIZE]: String(random.between(0, replicas)) },
      }),
      ...machineGroup('large', { ...common, cpu: 8, memoryGib: 32, pricePerHour: 0.3, kind }),
      clusterApiClass(),
      somePool(random, 'main', { nodeClassRef: clusterApiClassRef(), requirements }),
      ...someWorkloads(random),
    ];
    const scene = simulateClusterApi(objects, {
      ...options,
      layout,
      version: common.version,
      bootMs: random.between(1, 8) * SECOND_MS,
      reactMs: random.pick([50, 500, 2000]),
      settings: { nodeRepair: true },
    });
    const { world, management } = scene;
    const witness = holdToInvariants(world, clusterApiMachines(management));
    replicasAddUp(witness, management, scene.controllers.isUnhealthy);
    scenes.set(world, scene);
    return world;
  },
  happenings: {
    ...EVERYDAY,
    'changed replicas': [meddle, 8],
    'a race for replicas': [race, 12],
    'a deleted Machine': [deleteMachine, 3],
    'a rolling update': [rollOut, 10],
    'a failed health check': [failHealthCheck, 6],
  },
  preludes: {
    ...PRELUDES,
    repair: repairing((world, name) => sceneOf(world).controllers.kubeletOf(name)),
    'a new template': newTemplate,
  },

  unrest: (world) => sceneOf(world).disagreements(),
};
