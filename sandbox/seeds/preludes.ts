import { LABEL } from '../../shared/model/labels.ts';
import { MINUTE_MS, toTimestamp } from '../../shared/model/time.ts';
import { valueAt } from '../memory/kube/merge-patch.ts';
import type { World } from '../memory/world.ts';
import type { Kubelet } from '../nodes/kubelets.ts';
import { machineOf } from './invariants/witness.ts';
import type { Prelude } from './story.ts';
import { editPool, workload } from './workloads.ts';

/** Joiner leaves a node alone for 15 seconds after it is Initialized. */
const UNTIL_FAIR_GAME_SECONDS = 13;

export async function runWeb(world: World, replicas: number): Promise<void> {
  world.scale('web', replicas);
  await world.settle({ quietSeconds: 1 });
}

const annotatePool = (world: World, annotations: object): void =>
  world.patch('NodePool', 'main', { metadata: { annotations } });

export const consolidateEagerly = (world: World): void =>
  world.patch('NodePool', 'main', {
    spec: { disruption: { consolidationPolicy: 'WhenEmptyOrUnderutilized', consolidateAfter: '0s' } },
  });

const emptiness: Prelude = async (world, random) => {
  const [from, to] = random.pick([
    [2, 0],
    [4, 1],
  ] as const);
  consolidateEagerly(world);
  await runWeb(world, from);
  await world.advance({ seconds: UNTIL_FAIR_GAME_SECONDS });
  world.scale('web', to);
};

/** Pods that need the largest nodes go, and leave the others rattling in them. Spot has too few types here to move to. */
const consolidation: Prelude = async (world, random) => {
  const requirements = [{ key: LABEL.capacityType, operator: 'In', values: ['on-demand'] }];
  world.patch('NodePool', 'main', { spec: { template: { spec: { requirements } } } });
  consolidateEagerly(world);
  world.apply(workload('Deployment', 'ballast', '4100m', {}, { replicas: random.between(1, 2) }));
  await runWeb(world, 2);
  await world.advance({ seconds: UNTIL_FAIR_GAME_SECONDS });
  world.scale('ballast', 0);
};

const drifting =
  (replicas: number, annotations: object = {}): Prelude =>
  async (world, random) => {
    annotatePool(world, annotations);
    await runWeb(world, replicas);
    editPool(world, random);
  };

const expiring =
  (annotations: object): Prelude =>
  async (world) => {
    annotatePool(world, annotations);
    await runWeb(world, 2);
    // Stands for the month that would otherwise have to pass.
    for (const { metadata } of world.claims) world.patch('NodeClaim', metadata.name, { spec: { expireAfter: '1s' } });
  };

export const repairing =
  (kubeletOf: (world: World, machineId: string) => Kubelet | undefined): Prelude =>
  async (world, random) => {
    await runWeb(world, 1);
    const claim = random.pick(world.claims);
    kubeletOf(world, machineOf(claim) ?? '')?.die();
    const conditions = [
      { type: 'Ready', status: 'False', lastTransitionTime: toTimestamp(world.now - 30 * MINUTE_MS) },
    ];
    world.patch('Node', claim.status?.nodeName ?? '', { status: { conditions } });
  };

const staticPool: Prelude = async (world, random) => {
  const template = valueAt(world.get('NodePool', 'main'), ['spec', 'template']);
  const manifest = { apiVersion: 'karpenter.sh/v1', kind: 'NodePool', metadata: { name: 'static' } };
  world.apply({ ...manifest, spec: { replicas: 2, template } });
  await runWeb(world, 1);
  world.scale('static', random.pick([0, 1, 3]), 'NodePool');
};

const grownDaemon: Prelude = async (world) => {
  annotatePool(world, { 'joiner.sh/daemon-drift': 'true' });
  await runWeb(world, 2);
  world.apply(workload('DaemonSet', 'heavy', '2500m', {}, {}));
};

/** One for each kind of move that needs nothing of a provider's own. */
export const PRELUDES: Readonly<Record<string, Prelude>> = {
  emptiness,
  consolidation,
  drift: drifting(2),
  surge: drifting(1, { 'joiner.sh/surge': 'true' }),
  expiry: expiring({}),
  'immediate expiry': expiring({ 'joiner.sh/expiry': 'Immediate' }),
  'a static pool': staticPool,
  'a grown daemon': grownDaemon,
};
