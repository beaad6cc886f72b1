import { existsSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { startClusterApi } from '../../sandbox/cluster-api/controllers.ts';
import { disagreements } from '../../sandbox/cluster-api/disagreements.ts';
import { clusterApiClass, clusterApiClassRef, machineGroup } from '../../sandbox/cluster-api/manifests.ts';
import { startWorld } from '../../sandbox/live/sandbox.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { clusterApiKind } from '../../shared/providers/cluster-api/api.ts';
import { systemClock } from '../../shared/runtime/clock.ts';
import { deployment, nodePool } from '../builders/index.ts';
import { realCrds } from '../cluster-api/real-crds.ts';
import { UPSTREAM } from '../upstream.ts';

it.skipIf(!existsSync(UPSTREAM))("scales from zero and back on Cluster API's own CRDs", async () => {
  const world = await startWorld({
    clusters: [{ name: 'sandbox', selfManaged: true, clusterApi: { namespace: 'default' } }],
  });
  onTestFinished(world.stop);
  const { kube, transport } = world;
  await world.apply(realCrds('v1beta2'));
  await world.kubectl('wait', '--for=condition=Established', 'crd', '--all');
  await world.deploy();
  const controllers = startClusterApi({ clock: systemClock, management: transport, workload: transport });
  onTestFinished(controllers.stop);

  async function restsWith(count: number) {
    const kinds = [
      clusterApiKind('MachineDeployment', 'v1beta2'),
      clusterApiKind('Machine', 'v1beta2'),
      KIND.nodeClaim,
      KIND.node,
      KIND.pod,
    ];
    const [groups, machines, claims, nodes, pods] = await Promise.all(kinds.map((kind) => kube.list(kind)));
    const running = pods.filter(({ status }) => status.phase === 'Running');
    return (
      machines.length === count &&
      running.length === count &&
      disagreements({ groups, machines, claims, nodes }).length === 0
    );
  }
  await world.apply([
    ...machineGroup('dear', { cpu: 2, memoryGib: 8, pricePerHour: 0.2 }),
    ...machineGroup('cheap', { cpu: 2, memoryGib: 8, pricePerHour: 0.1, sizeInTemplate: true }),
    clusterApiClass(),
    nodePool('general', { nodeClass: clusterApiClassRef(), budgets: [{ nodes: '100%' }] }),
  ]);
  await world.apply([deployment('web', { replicas: 2, cpu: 1.5 })]);
  await world.until('two pods run, and everything agrees', () => restsWith(2));
  await world.kubectl('delete', 'deployment', 'web');
  await world.until('no Machine is left', () => restsWith(0));

  expect(controllers.everMade).toEqual(['cheap-0001', 'cheap-0002']);
});
