import { LABEL } from '../../shared/model/labels.ts';
import { SECOND_MS } from '../../shared/model/time.ts';
import { GROUP_LABEL } from '../cluster-api/groups.ts';
import { type ClusterApiWorld, simulateClusterApi } from '../cluster-api/in-memory.ts';
import { LAYOUTS, type Layout } from '../cluster-api/layouts.ts';
import { clusterApiClass, clusterApiClassRef, machineGroup } from '../cluster-api/manifests.ts';
import { isDeleting } from '../memory/kube/objects.ts';
import type { Random } from '../memory/random.ts';
import type { World } from '../memory/world.ts';
import {
  clusterApiMachines,
  DELETE_MACHINE,
  groupNameOf,
  launchIdOf,
  replicasAddUp,
  replicasOf,
} from './invariants/cluster-api.ts';
import { holdToInvariants } from './invariants/index.ts';
import { PRELUDES, repairing, runWeb } from './preludes.ts';
import type { Happening, Prelude, Story } from './story.ts';
import { EVERYDAY, oneOf, somePool, someWorkloads } from './workloads.ts';

const GROUPS = ['small', 'medium', 'large'];
const MAX_SIZE = 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size';
/** Longer than any storm lasts. */
const MEDDLING_SECONDS = 40;

interface Scene extends ClusterApiWorld {
  leaks(): string[];
}

const scenes = new WeakMap<World, Scene>();

function sceneOf(world: World): Scene {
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

/** As a MachineHealthCheck does. Cluster API makes another, which is not Joiner's. */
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

export const CLUSTER_API_STORY: Story = {
  begin(random, options) {
    const layout = random.pick(Object.keys(LAYOUTS) as Layout[]);
    const common = { version: random.pick(['v1beta1', 'v1beta2'] as const), zone: 'us-east-1a' };
    const annotations = random.chance(0.25) ? { [MAX_SIZE]: '2' } : undefined;
    const kind = random.chance(0.25) ? 'MachinePool' : 'MachineDeployment';
    const requirements = [{ key: LABEL.arch, operator: 'In', values: ['amd64'] }];
    const objects = [
      ...machineGroup('small', { ...common, cpu: 2, memoryGib: 8, pricePerHour: 0.1, annotations }),
      ...machineGroup('medium', { ...common, cpu: 4, memoryGib: 16, pricePerHour: 0.22 }),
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
    scenes.set(world, { ...scene, leaks: replicasAddUp(witness, management) });
    return world;
  },
  happenings: {
    ...EVERYDAY,
    'changed replicas': [meddle, 8],
    'a race for replicas': [race, 12],
    'a deleted Machine': [deleteMachine, 3],
  },
  preludes: {
    ...PRELUDES,
    repair: repairing((world, name) => sceneOf(world).controllers.kubeletOf(name)),
    'a new template': newTemplate,
  },

  // An outdated Machine of someone else's is first in line for every decrement, and Joiner will not take it.
  tidyUp(world) {
    const { management } = sceneOf(world);
    const isOutdated = (spec: unknown) => Object(spec).version === 'v1.34.3';
    if (management.list('MachineDeployment').every(({ spec }) => isOutdated(Object(spec).template.spec))) return;
    for (const machine of management.list('Machine')) {
      if (launchIdOf(machine) || isDeleting(machine) || !isOutdated(machine.spec)) continue;
      management.patch('Machine', machine.metadata.name, { metadata: { annotations: { [DELETE_MACHINE]: 'yes' } } });
      resize(world, groupNameOf(machine), -1);
    }
  },

  unrest: (world) => [...sceneOf(world).disagreements(), ...sceneOf(world).leaks()],
};
