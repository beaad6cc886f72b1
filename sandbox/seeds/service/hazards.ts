import { LABEL } from '../../../shared/model/labels.ts';
import { MINUTE_MS, SECOND_MS, toTimestamp } from '../../../shared/model/time.ts';
import type { Instance } from '../../aws/ec2/state.ts';
import type { Taint } from '../../memory/kube/objects.ts';
import type { Random } from '../../memory/random.ts';
import type { World } from '../../memory/world.ts';
import { POD_ANNOTATION } from '../../nodes/pod-runner.ts';
import { BAD_COMMAND, type Injected } from './injected.ts';
import { GANG_POOL, GANG_TAINT, type PoolDraw, poolOf } from './pools.ts';
import { podTemplate, type Workload } from './workloads.ts';

const AGENT_TAINT = { key: 'node.cilium.io/starting', effect: 'NoSchedule' };

export interface HazardContext {
  readonly world: World;
  readonly random: Random;
  readonly injected: Injected;
  readonly workloads: readonly Workload[];
  readonly pool: PoolDraw;
  /** Does one more thing so many minutes from now. The storm lasts until then. */
  later(minutes: number, act: () => string): void;
}

/** Strikes a cluster that is serving, and says what it did. */
type Hazard = (context: HazardContext) => string;

/** Longer than the 15 minutes in which pods must run again, so that Joiner cannot just wait for the mending. */
const untilMended = (random: Random): number => random.between(20, 35);

const mainPool = (world: World): string => (world.get('NodePool', 'main') ? 'main' : 'renamed');

const running = ({ ec2 }: World): Instance[] => ec2.alive.filter(({ state }) => state === 'running');

function someOf<Item>(random: Random, items: readonly Item[], share: number): Item[] {
  const left = [...items];
  const count = Math.min(left.length, random.between(1, Math.ceil(left.length * share)));
  return Array.from({ length: count }).flatMap(() => left.splice(random.between(0, left.length - 1), 1));
}

function expectToGo({ world, injected }: HazardContext, why: string, pool?: string): void {
  for (const { id, tags } of running(world)) {
    const own = tags[LABEL.nodePool];
    if (pool ? own === pool : own !== GANG_POOL) injected.dueToGo.set(id, why);
  }
}

function killKubelets({ world, injected }: HazardContext, instances: readonly Instance[]): void {
  for (const { id } of instances) {
    const kubelet = world.machines.kubelets.get(id);
    kubelet?.die();
    if (kubelet && !injected.deadKubelets.has(id)) injected.deadKubelets.set(id, world.now);
  }
}

function scalePlain({ world, workloads }: HazardContext, factor: number): void {
  for (const { name, kind, trait, replicas, budget } of workloads) {
    // A budget of so many pods would never allow an eviction again.
    const least = budget && 'minAvailable' in budget ? Math.floor(replicas / 2) + 1 : 1;
    if (kind === 'Deployment' && !trait) world.scale(name, Math.max(least, Math.round(replicas * factor)));
  }
}

const badImage: Hazard = ({ world, injected }) => {
  world.ec2.publicImages.release();
  injected.badRelease = ++injected.releases;
  return 'the alias names a new image, on which pods crash';
};

const badEdit: Hazard = ({ world, random, injected, later }) => {
  const edit = (userData: string | null) => {
    world.patch('EC2NodeClass', 'default', { spec: { userData } });
    injected.isEditBad = userData !== null;
  };
  edit(`#!/bin/bash\n${BAD_COMMAND}\n`);
  later(untilMended(random), () => {
    edit(null);
    return 'the bad edit is reverted';
  });
  return 'the class gets user data with which pods crash';
};

const deadZone: Hazard = (context) => {
  const { world, random, injected, later } = context;
  const zone = random.pick(running(world)).zone.name;
  injected.deadZone = zone;
  killKubelets(
    context,
    running(world).filter((instance) => instance.zone.name === zone),
  );
  later(untilMended(random), () => {
    injected.deadZone = undefined;
    return `new machines in ${zone} join again`;
  });
  return `${zone} dies, though EC2 still launches there`;
};

const deadKubelets: Hazard = (context) => {
  const victims = someOf(context.random, running(context.world), 0.25);
  killKubelets(context, victims);
  return `the kubelets of ${victims.map(({ id }) => id).join(', ')} die`;
};

/** The pool has had its short `expireAfter` from the start. */
const expiry: Hazard = (context) => {
  expectToGo(context, 'it has expired');
  return `nodes expire at the age of ${context.pool.expireAfter}`;
};

const brokenClass: Hazard = ({ world, random, injected, later }) => {
  const tags = world.ec2.subnets.map((subnet) => subnet.Tags?.splice(0));
  injected.isClassBroken = true;
  later(random.between(20, 60), () => {
    for (const [index, subnet] of world.ec2.subnets.entries()) subnet.Tags = tags[index];
    injected.isClassBroken = false;
    return 'the subnets have their tags again';
  });
  return 'the subnets lose the tag that the class selects';
};

const renamedPool: Hazard = (context) => {
  const { world, random, pool, later } = context;
  world.apply(poolOf('renamed', pool));
  later(random.pick([0, 2]), () => {
    expectToGo(context, 'its pool is deleted', 'main');
    world.delete('NodePool', 'main');
    return 'the pool main is deleted';
  });
  return 'a pool like main is made';
};

const drift: Hazard = (context) => {
  const { world, random, injected } = context;
  if (random.chance(0.5)) {
    expectToGo(context, 'it has drifted', mainPool(world));
    world.patch('NodePool', mainPool(world), { spec: { template: { metadata: { labels: { edition: 'second' } } } } });
    return 'the pool gets a new label';
  }
  expectToGo(context, 'it has drifted');
  world.ec2.publicImages.release();
  injected.releases++;
  return 'the alias names a new image, which works';
};

const scaleDown: Hazard = (context) => {
  const { random, later } = context;
  const percent = random.between(30, 70);
  scalePlain(context, percent / 100);
  if (random.chance(0.5)) {
    later(random.between(2, 30), () => {
      scalePlain(context, 1);
      return 'the Deployments are scaled back up';
    });
  }
  return `the plain Deployments are scaled to ${percent}%`;
};

const spotWarnings: Hazard = ({ world, random }) => {
  const spot = running(world).filter(({ capacityType }) => capacityType === 'spot');
  const victims = someOf(random, spot, 0.3);
  for (const { id } of victims) world.ec2.reclaim(id);
  return `${victims.length} machines get a spot warning`;
};

const agentTaint: Hazard = (context) => {
  const { world, random } = context;
  const { store, hub } = world;
  const seconds = random.between(20, 90);
  const retaint = (name: string, change: (taints: readonly Taint[]) => Taint[]) => {
    const node = store.nodes.get({ name });
    if (node) store.nodes.patch({ name }, { spec: { taints: change(node.spec?.taints ?? []) } });
  };
  store.nodes.onChange(({ type, object: { metadata } }) => {
    if (type !== 'ADDED') return;
    hub.clock.after(0, () => retaint(metadata.name, (taints) => [...taints, AGENT_TAINT]));
    hub.clock.after(seconds * SECOND_MS, () =>
      retaint(metadata.name, (taints) => taints.filter(({ key }) => key !== AGENT_TAINT.key)),
    );
  });
  scalePlain(context, 1.2);
  return `an agent taints each new node for ${seconds}s, and the plain Deployments grow`;
};

/** Its scheduler waits for the rest of a gang that never comes, while a CronJob's pods land on its empty nodes. */
const podThatNeverLands: Hazard = ({ world, random, pool, later }) => {
  const minutes = random.between(30, 35);
  const tolerations = [GANG_TAINT];
  const { metadata, spec } = podTemplate(
    'gang',
    1000,
    {},
    { schedulerName: 'volcano', nodeSelector: { [LABEL.nodePool]: GANG_POOL }, tolerations },
  );
  world.apply(poolOf(GANG_POOL, { capacityTypes: pool.capacityTypes }));
  world.apply({ apiVersion: 'v1', kind: 'Pod', metadata: { ...metadata, name: 'gang' }, spec });
  const refused = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable' };
  world.patch('Pod', 'gang', { status: { conditions: [{ ...refused, lastTransitionTime: toTimestamp(world.now) }] } });
  const template = podTemplate('tick', 1, { [POD_ANNOTATION.finishAfter]: '10s' }, { tolerations });
  for (let minute = 0; minute < minutes; minute++) {
    world.hub.clock.after(minute * MINUTE_MS, () => {
      if (minute > 0) world.delete('Job', `tick-${minute - 1}`);
      world.apply({ apiVersion: 'batch/v1', kind: 'Job', metadata: { name: `tick-${minute}` }, spec: { template } });
    });
  }
  later(minutes, () => {
    world.delete('Pod', 'gang');
    return 'the pod that no scheduler takes is deleted';
  });
  return 'a pod comes that no scheduler takes, and a short Job every minute';
};

export const HAZARDS = {
  'a bad image': badImage,
  'a bad edit': badEdit,
  'a dead zone': deadZone,
  'dead kubelets': deadKubelets,
  'nodes that expire together': expiry,
  'a broken class': brokenClass,
  'a renamed pool': renamedPool,
  drift,
  'a scale-down': scaleDown,
  'spot warnings': spotWarnings,
  'an undeclared taint': agentTaint,
  'a pod that never lands': podThatNeverLands,
} as const;
export type HazardName = keyof typeof HAZARDS;
