import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { type ClusterApiWorld, simulateClusterApi } from '../../../sandbox/cluster-api/in-memory.ts';
import { LAYOUTS } from '../../../sandbox/cluster-api/layouts.ts';
import {
  clusterApiClass,
  clusterApiClassRef,
  machineGroup,
  machineHealthCheck,
} from '../../../sandbox/cluster-api/manifests.ts';
import { deployment, nodePool, pdb } from '../../builders/index.ts';
import { UPSTREAM } from '../../upstream.ts';
import { realCrds } from './real-crds.ts';

const SIZE = 'cluster.x-k8s.io/cluster-api-autoscaler-node-group';
const pool = (options = {}) => [
  clusterApiClass(),
  nodePool('general', { nodeClass: clusterApiClassRef(), budgets: [{ nodes: '100%' }], ...options }),
];
const small = (options = {}) => machineGroup('small', { cpu: 2, memoryGib: 8, pricePerHour: 0.1, ...options });
const large = (options = {}) => machineGroup('large', { cpu: 8, memoryGib: 32, pricePerHour: 0.3, ...options });
const web = (replicas: number, options = {}) => deployment('web', { replicas, cpu: 1.5, ...options });

const machinesOf = ({ management }: ClusterApiWorld) => management.list('Machine').map(({ metadata }) => metadata.name);
const setReplicas = ({ management }: ClusterApiWorld, change: number) =>
  management.scale('small', management.get('MachineDeployment', 'small').spec.replicas + change, 'MachineDeployment');
const warnings = ({ world }: ClusterApiWorld) =>
  world
    .reports()
    .map(({ message }) => message)
    .join('\n');

/** Until the Machines are those named, by group, and everything else agrees with them. */
async function restsWith(scene: ClusterApiWorld, groups: string[]) {
  const { world } = scene;
  const state = () => [
    ...machinesOf(scene)
      .map((name) => name.split('-')[0])
      .sort(),
    ...world.pendingPods,
    ...scene.disagreements(),
  ];
  await world.until(() => String(state()) === String(groups), { withinMinutes: 4 }).catch(() => {});
  await world.advance({ seconds: 5 });
  expect(state(), world.describe()).toEqual(groups);
}

async function running(objects, groups: string[], options = {}) {
  const scene = simulateClusterApi(objects, options);
  await restsWith(scene, groups);
  return scene;
}

it.each(Object.keys(LAYOUTS).map((layout, index) => [layout, index === 1 ? 'v1beta1' : 'v1beta2']))(
  'scales from zero, buys the cheaper group, consolidates and returns to zero, in layout %s, on %s',
  async (layout, version) => {
    const crds = existsSync(UPSTREAM) ? realCrds(version) : undefined;
    const dear = machineGroup('dear', { cpu: 8, memoryGib: 32, pricePerHour: 0.5, version });
    const scene = await running([...pool(), ...small({ version }), ...large({ version }), ...dear, web(5)], ['large'], {
      layout,
      version,
      crds,
    });
    scene.world.scale('web', 1);
    await restsWith(scene, ['small']);
    scene.world.scale('web', 0);
    await restsWith(scene, []);
    expect([scene.controllers.everMade.length, scene.world.errors]).toEqual([2, []]);
  },
);

it('scales the example in the guide', async () => {
  const text = readFileSync(new URL('../../../examples/cluster-api.yaml', import.meta.url), 'utf8');
  const [template] = machineGroup('medium', { cpu: 4, memoryGib: 16 });
  await running([...parseAllDocuments(text).map((each) => each.toJS()), template, web(2)], ['medium']);
});

describe('a launch', () => {
  it.each(['kube:patch machinedeployments', 'kube:patch machines'])(
    'adds no second Machine when the function dies after %s',
    async (after) => {
      const scene = simulateClusterApi([...pool(), ...small(), web(2)]);
      scene.world.crashOnce({ after });
      await restsWith(scene, ['small', 'small']);
      expect([scene.world.crashes.length, scene.controllers.everMade.length]).toEqual([1, 2]);
    },
  );

  it("gives a claim to the Machine that Cluster API makes in place of one of the launch's own", async () => {
    const scene = simulateClusterApi([...pool(), ...small(), web(1)]);
    scene.world.crashOnce({ after: 'kube:patch machines' });
    await scene.world.until(() => scene.world.crashes.length > 0);
    scene.management.delete('Machine', 'small-0001');
    await restsWith(scene, ['small']);
  });

  it('asks again when someone undoes its change', async () => {
    const scene = simulateClusterApi([...pool(), ...small(), web(1)]);
    scene.world.justAfter('kube:patch machinedeployments', () => setReplicas(scene, -1));
    await restsWith(scene, ['small']);
    setReplicas(scene, -1);
    await scene.world.until(() => scene.controllers.everMade.length === 2, { withinMinutes: 1 });
    await restsWith(scene, ['small']);
  });

  it.each(['is scaled down', 'loses the Machine'])(
    'is made in the only group while a PDB holds a drain there, after it %s',
    async (how) => {
      const scene = await running(
        [...pool(), ...large(), web(2, { cpu: 3 }), pdb('web', { maxUnavailable: 1 })],
        ['large'],
      );
      if (how === 'is scaled down') scene.management.scale('large', 0, 'MachineDeployment');
      else scene.management.delete('Machine', 'large-0001');
      await scene.world.until(() => !machinesOf(scene).includes('large-0001'), { withinMinutes: 3 });
      await restsWith(scene, ['large']);
    },
  );

  it('keeps a deleted claim for as long as its group owes it a Machine, and then removes both', async () => {
    const scene = simulateClusterApi([...pool(), ...small(), web(1)]);
    const { world, management } = scene;
    const pause = (paused) => management.patch('MachineDeployment', 'small', { spec: { paused } });
    world.justAfter('kube:patch machinedeployments', () => pause(true));
    await world.until(() => management.get('MachineDeployment', 'small').spec.paused);
    world.scale('web', 0);
    world.delete('NodeClaim', world.claims[0].metadata.name);
    await world.advance({ minutes: 3 });
    expect(world.claims).toHaveLength(1);

    pause(false);
    await world.until(() => scene.controllers.everMade.length === 1);
    await restsWith(scene, []);
  });

  it('keeps to the maximum size, and goes on in another group', async () => {
    const capped = small({ annotations: { [`${SIZE}-max-size`]: '2' } });
    await running(
      [...pool(), ...capped, ...large(), web(3, { onePer: 'kubernetes.io/hostname' })],
      ['large', 'small', 'small'],
    );
  });

  it("reads a group's zone and labels", async () => {
    const tagged = large({
      zone: 'rack-1',
      annotations: { 'capacity.cluster-autoscaler.kubernetes.io/labels': 'disk=ssd' },
    });
    const { world } = await running([...pool(), ...tagged, web(1)], ['large']);
    expect(world.nodes[0].metadata.labels).toMatchObject({ disk: 'ssd', 'topology.kubernetes.io/zone': 'rack-1' });
  });

  it('reports a ClusterClass topology that would undo it, and a size that cannot be read', async () => {
    const workers = { machineDeployments: [{ name: 'workers', class: 'default', replicas: 0 }] };
    const cluster = {
      apiVersion: 'cluster.x-k8s.io/v1beta2',
      kind: 'Cluster',
      metadata: { name: 'sandbox', namespace: 'default' },
      spec: { topology: { workers } },
    };
    const owned = small({ labels: { 'topology.cluster.x-k8s.io/deployment-name': 'workers' } });
    const typo = large({ annotations: { 'capacity.cluster-autoscaler.kubernetes.io/memory': '32GB' } });
    const scene = simulateClusterApi([...pool(), cluster, ...owned, ...typo, web(1)]);
    await scene.world.advance({ seconds: 20 });

    expect(machinesOf(scene)).toEqual([]);
    expect(warnings(scene)).toContain('Remove replicas from its worker "workers"');
    expect(warnings(scene)).toMatch(/MachineDeployment large: .*memory.*"32GB" is not valid/);
  });
});

describe('a removal', () => {
  async function withOneToRemove(options = {}) {
    const scene = await running(
      [...pool({ consolidateAfter: 'Never' }), ...small(options), web(3)],
      ['small', 'small', 'small'],
    );
    scene.world.scale('web', 0);
    await scene.world.advance({ seconds: 15 });
    const { metadata } = scene.world.claims.find(({ status }) => status.nodeName === 'small-0001');
    return { scene, remove: () => scene.world.delete('NodeClaim', metadata.name) };
  }

  it.each(['kube:patch machines', 'kube:patch machinedeployments'])(
    'takes no innocent Machine when the function dies after %s',
    async (after) => {
      const { scene, remove } = await withOneToRemove();
      scene.world.crashOnce({ after });
      remove();
      await restsWith(scene, ['small', 'small']);
      expect([scene.world.crashes.length, machinesOf(scene)]).toEqual([1, ['small-0002', 'small-0003']]);
    },
  );

  it("lowers replicas only once when someone else's increase cancels it", async () => {
    const { scene, remove } = await withOneToRemove();
    scene.world.justAfter('kube:patch machinedeployments', () => setReplicas(scene, 1));
    remove();
    await scene.world.until(() => machinesOf(scene).includes('small-0004'));
    await restsWith(scene, ['small', 'small', 'small']);
    expect(machinesOf(scene)).toEqual(['small-0002', 'small-0003', 'small-0004']);
  });

  it.each(['kube:patch machines', 'kube:patch machinedeployments'])(
    'is not called under way while a change of replicas just after %s keeps the Machine running',
    async (after) => {
      const { scene, remove } = await withOneToRemove();
      const { world, management } = scene;
      const isSaid = () =>
        world.claims.some(({ status }) => status.conditions.some(({ type }) => type === 'InstanceTerminating'));
      const isRunning = () => {
        const machine = management.get('Machine', 'small-0001');
        return machine !== undefined && !machine.metadata.deletionTimestamp;
      };
      world.justAfter(after, () => setReplicas(scene, 1));
      remove();

      await world.until(() => isSaid() || !isRunning());

      expect({ said: isSaid(), running: isRunning() }).toEqual({ said: false, running: false });
      await world.until(() => world.claims.length === 2);
    },
  );

  it('of a Machine that has Failed keeps to its PDBs while the Node is Ready', async () => {
    const scene = await running([...pool(), ...small(), web(1), pdb('web', { maxUnavailable: 0 })], ['small']);
    const { world, management } = scene;
    const [{ metadata }] = world.pods;
    management.patch('Machine', 'small-0001', { status: { phase: 'Failed' } });
    await world.until(() => world.reports('FailedDraining').length > 0, { withinMinutes: 5 });
    expect(world.get('Pod', metadata.name).metadata.deletionTimestamp).toBeUndefined();

    world.delete('PodDisruptionBudget', 'web');
    await world.until(() => String(machinesOf(scene)) === 'small-0002');
  });

  it("ends at the claim's deadline, though a dead kubelet never stops its pods", async () => {
    const scene = await running([...pool({ terminationGracePeriod: '30s' }), ...small(), web(1)], ['small']);
    scene.controllers.kubeletOf('small-0001').die();
    scene.world.delete('NodeClaim', scene.world.claims[0].metadata.name);
    await scene.world.until(() => String(machinesOf(scene)) === 'small-0002', { withinMinutes: 1 });
  });

  it('keeps to the minimum size', async () => {
    const { scene, remove } = await withOneToRemove({ annotations: { [`${SIZE}-min-size`]: '0' } });
    scene.management.patch('MachineDeployment', 'small', { metadata: { annotations: { [`${SIZE}-min-size`]: '3' } } });
    remove();
    await scene.world.until(() => machinesOf(scene).includes('small-0004'));
    await restsWith(scene, ['small', 'small', 'small']);
    expect(scene.management.get('MachineDeployment', 'small').spec.replicas).toBe(3);
  });
});

describe('a change of template', () => {
  const upgrade = ({ management }: ClusterApiWorld) =>
    management.patch('MachineDeployment', 'small', { spec: { template: { spec: { version: 'v1.35.0' } } } });

  it('is rolled by Cluster API, with every pod served and no other Machine left over', async () => {
    const scene = await running([...pool(), ...small(), web(2), pdb('web', { maxUnavailable: 1 })], ['small', 'small']);
    upgrade(scene);
    await scene.world.until(() => machinesOf(scene).every((name) => name > 'small-0002'), { withinMinutes: 5 });
    await restsWith(scene, ['small', 'small']);
    expect(scene.world.reports('MachineAdopted')).toHaveLength(2);
  });

  it('does not keep a pod waiting while a PDB holds the rollout', async () => {
    const scene = await running([...pool(), ...small(), web(1), pdb('web', { maxUnavailable: 0 })], ['small']);
    const [{ metadata }] = scene.world.pods;
    upgrade(scene);
    scene.apply(deployment('more', { replicas: 2, cpu: 1.5 }));
    await scene.world.advance({ minutes: 4 });
    expect(scene.world.pendingPods).toEqual([]);
    expect(scene.management.get('Machine', 'small-0001').metadata.deletionTimestamp).toBeDefined();
    expect(scene.world.get('Pod', metadata.name).metadata.deletionTimestamp).toBeUndefined();
  });

  it('is rolled by Joiner, as drift, when the strategy is OnDelete', async () => {
    const scene = await running(
      [...pool({ budgets: [{ nodes: '1' }] }), ...small({ onDelete: true }), web(2)],
      ['small', 'small'],
    );
    upgrade(scene);
    await scene.world.until(() => String(machinesOf(scene)) === 'small-0003,small-0004', { withinMinutes: 6 });
    await restsWith(scene, ['small', 'small']);
  });
});

it('keeps the instance type that a group states', async () => {
  const TYPE = 'node.kubernetes.io/instance-type';
  const annotations = { 'capacity.cluster-autoscaler.kubernetes.io/labels': `${TYPE}=m5.large` };
  const { world } = simulateClusterApi([
    clusterApiClass(),
    nodePool('general', { nodeClass: clusterApiClassRef() }),
    ...machineGroup('workers', { cpu: 2, memoryGib: 8, annotations }),
    deployment('web', { nodeSelector: { [TYPE]: 'm5.large' } }),
  ]);
  await world.advance({ minutes: 2 });
  expect(world.pendingPods).toEqual([]);
});

describe('a Machine that Joiner did not ask for', () => {
  it('gets a claim that says what it is, takes pods, and goes when they do', async () => {
    const scene = await running([...pool(), ...small({ replicas: 2 }), web(2)], ['small', 'small']);
    expect(scene.world.claims[0].metadata.annotations).toMatchObject({
      'joiner.sh/origin': expect.stringMatching(/^MachineDeployment small, Machine small-000\d$/),
      'joiner.sh/price-at-launch': '0.1000',
    });
    scene.world.scale('web', 0);
    await restsWith(scene, []);
  });

  it("stays, open and not made anew, to fill a minimum size, with the Cluster Autoscaler's annotations alone", async () => {
    const [template, group] = small({
      replicas: 3,
      annotations: { [`${SIZE}-min-size`]: '2', [`${SIZE}-max-size`]: '5' },
    });
    const scene = await running(
      [...pool(), template, { ...group, metadata: { ...group.metadata, labels: {} } }],
      ['small', 'small'],
    );
    await scene.world.advance({ minutes: 5 });
    expect([scene.controllers.everMade.length, machinesOf(scene).length, scene.disagreements()]).toEqual([3, 2, []]);
  });

  it('is left alone in a group that has only those annotations, once another has the label', async () => {
    const [template, group] = small({
      replicas: 1,
      annotations: { [`${SIZE}-min-size`]: '0', [`${SIZE}-max-size`]: '5' },
    });
    const scene = simulateClusterApi([
      ...pool(),
      ...large(),
      template,
      { ...group, metadata: { ...group.metadata, labels: {} } },
    ]);
    await scene.world.advance({ minutes: 5 });
    expect([machinesOf(scene), scene.world.claims]).toEqual([['small-0001'], []]);
  });

  it('is adopted when a health check makes it in place of a dead one', async () => {
    const scene = await running([...pool(), ...small(), machineHealthCheck(60), web(1)], ['small']);
    scene.controllers.kubeletOf('small-0001').die();
    await scene.world.until(() => !machinesOf(scene).includes('small-0001'), { withinMinutes: 4 });
    await restsWith(scene, ['small']);
  });

  it('is not given a taint that would evict the pods that it runs', async () => {
    const scene = simulateClusterApi([...small({ replicas: 1 }), web(1)]);
    const { world } = scene;
    await world.until(() => world.nodes.length === 1);
    await world.advance({ seconds: 20 });
    world.patch('Node', 'small-0001', { spec: { taints: [] } });
    await world.until(() => world.pendingPods.length === 0);
    scene.apply(
      ...pool({
        taints: [{ key: 'own', effect: 'NoExecute' }],
        startupTaints: [{ key: 'agent', effect: 'NoSchedule' }],
      }),
    );
    await restsWith(scene, ['small']);
    expect(world.nodes[0].spec.taints ?? []).toEqual([]);
  });
});
