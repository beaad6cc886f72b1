import { LABEL } from '../../../../shared/model/labels.ts';
import { type EpochMs, MINUTE_MS } from '../../../../shared/model/time.ts';
import { isActive } from '../../../memory/kube/objects.ts';
import { GANG_POOL } from '../pools.ts';
import type { Trait } from '../workloads.ts';
import type { Observer } from './observer.ts';

const REPAIR_MS = 45 * MINUTE_MS;
const RUNAWAY_WINDOW_MS = 30 * MINUTE_MS;
const MOST_IN_WINDOW = 9;
const HOLDS_ITS_NODE: readonly (Trait | undefined)[] = [
  'pods without an owner',
  'pods that are not safe to evict',
  'pods that share a volume',
];

export function deadNodesGo(observer: Observer): void {
  const { witness, world, injected } = observer;
  observer.every(MINUTE_MS, () => {
    if (injected.isClassBroken || witness.now - injected.lastFaultAt < REPAIR_MS) return;
    for (const id of injected.deadKubelets.keys()) {
      const isGone = world.ec2.instances.get(id)?.state !== 'running';
      witness.require(isGone, 'Dead nodes go within 45 minutes', () => `${id} still runs, with no kubelet.`);
    }
  });
}

export function noRunaway({ witness, world, injected }: Observer): void {
  const launchedAt: EpochMs[] = [];
  witness.machines.onLaunch(({ id }) => {
    if (world.ec2.instances.get(id)?.tags[LABEL.nodePool] !== GANG_POOL) return;
    launchedAt.push(witness.now);
    // An edit or an emptied table rightly lifts the brake.
    const since = Math.max(witness.now - RUNAWAY_WINDOW_MS, injected.lastFaultAt);
    const bought = launchedAt.filter((at) => at >= since).length;
    witness.require(
      bought <= MOST_IN_WINDOW,
      'No runaway',
      () => `${bought} machines were bought in half an hour for a pod that never lands.`,
    );
  });
}

/** Machines that should have gone and have not, as sentences. Without this, a Joiner that never moved would pass. */
export function overdueMachines(observer: Observer): string[] {
  const { world, injected } = observer;
  const dead = [...injected.deadKubelets.keys()].map((id) => [id, 'its kubelet is dead'] as const);
  return [...injected.dueToGo, ...dead].flatMap(([id, why]) => {
    const machine = world.ec2.instances.get(id);
    if (machine?.state !== 'running') return [];
    // The image that it drifted from is again the one to have.
    if (why === 'it has drifted' && injected.badRelease === injected.releases) return [];
    const pods = world.store.podsOn(machine.privateDnsName).filter(isActive);
    const isHeld = pods.some((pod) => {
      const { trait, budget } = observer.workloadOf(pod) ?? {};
      return HOLDS_ITS_NODE.includes(trait) || (trait === 'pods that crash' && budget);
    });
    if (isHeld && !observer.isDoomed(machine)) return [];
    return [
      `${id} still runs although ${why}, with ${pods.map(({ metadata }) => metadata.name).join(', ') || 'no pod'}.`,
    ];
  });
}
