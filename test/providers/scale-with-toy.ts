// Runs in a copy of the source to which the toy provider has been added.
import { simulate } from '../../sandbox/memory/world.ts';
import { startKubelets } from '../../sandbox/nodes/kubelets.ts';
import { deployment, nodePool } from '../builders/index.ts';

const { BOX, machines } = await import(new URL('../../shared/providers/toy/provider.ts', import.meta.url).href);

const nodeClass = { group: 'toy.example.com', kind: 'ToyNodeClass', name: 'default' };
const world = simulate([
  { apiVersion: 'toy.example.com/v1', kind: 'ToyNodeClass', metadata: { name: 'default' } },
  nodePool('default', { nodeClass }),
  deployment('web', { replicas: 6, cpu: 2 }),
]);

const kubelets = startKubelets({ transport: world.endpoint.inside, clock: world.hub.clock });
const booted = new Set();
world.checks.push(() => {
  for (const { id, providerId, labels, taints } of machines.values()) {
    if (booted.has(id)) continue;
    booted.add(id);
    kubelets.boot({ ...BOX, name: id, providerId, labels: { ...BOX.labels, ...labels }, taints }).setReady(true);
  }
});

const census = () => ({ machines: machines.size, nodes: world.nodes.length, waiting: world.pendingPods.length });
await world.until(() => world.pods.length === 6 && world.pendingPods.length === 0);
const up = census();
world.scale('web', 0);
await world.until(() => world.claims.length === 0);
console.log(JSON.stringify({ up, down: census(), errors: world.errors }));
process.exit();
