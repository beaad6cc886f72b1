import { SLEEP_ORDER } from '../../shared/model/capacity/sleep.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { LABEL, type Labels } from '../../shared/model/labels.ts';
import { sumBy } from '../../shared/model/ranking.ts';
import { CLAIM_ANNOTATION } from '../../shared/model/records/claims.ts';
import { MOVE_ANNOTATION } from '../../shared/model/records/moves.ts';
import { MINUTE_MS, SECOND_MS, toTimestamp } from '../../shared/model/time.ts';
import { readPool } from '../../shared/view/karpenter.ts';
import type { Instance } from '../aws/ec2/state.ts';
import { valueAt } from '../memory/kube/merge-patch.ts';
import { type Claim, isDeleting } from '../memory/kube/objects.ts';
import type { World } from '../memory/world.ts';
import { machineOf, recorded } from './invariants/witness.ts';
import type { Term } from './story.ts';
import { workload } from './workloads.ts';

const STANDBY = 2;
const FLOOR = 2;
const SHARE = 0.5;
const CEILING = 2;

const annotate = (world: World, annotations: Labels): void =>
  world.patch('NodePool', 'main', { metadata: { annotations } });
const isLimited = (world: World): boolean => valueAt(world.get('NodePool', 'main'), ['spec', 'limits']) !== undefined;
const claimsOfMain = (world: World): Claim[] =>
  world.claims.filter(({ metadata }) => metadata.labels?.[LABEL.nodePool] === 'main');

/** The instances that were launched to wait, and have been neither started nor spoken for. */
function waitingInstances(world: World): Instance[] {
  const named = new Set(
    world.claims.flatMap((claim) => [machineOf(claim), recorded(claim, CLAIM_ANNOTATION.launch, 'standby')]),
  );
  return world.ec2.alive.filter(
    ({ id, tags, restartedAt }) => tags['joiner.sh/standby'] && !restartedAt && !named.has(id),
  );
}

function watchStandby(world: World): void {
  const breaches: string[] = [];
  world.ec2.onChange(({ id, state, tags, restartedAt }) => {
    if (!tags['joiner.sh/standby']) return;
    const takers = world.claims.filter((claim) => recorded(claim, CLAIM_ANNOTATION.launch, 'standby') === id);
    const { length } = waitingInstances(world).filter(
      (other) => other.tags['joiner.sh/standby'] === tags['joiner.sh/standby'],
    );
    if (state === 'pending' && restartedAt && takers.length !== 1)
      breaches.push(`${id} was started for ${takers.length} claims.`);
    if (state === 'pending' && !restartedAt && length > STANDBY)
      breaches.push(`${length} wait, and ${STANDBY} are wanted.`);
    if (!restartedAt && world.machines.kubelets.has(id)) breaches.push(`${id} joined before it was started.`);
  });
  world.checks.push(() => {
    if (breaches.length > 0) throw new Error(`No standby instance is lost or doubled: ${breaches.join(' ')}`);
  });
}

const standby: Term = {
  async begin(world, random) {
    watchStandby(world);
    annotate(world, { 'joiner.sh/standby': `{ nodes: ${STANDBY}, instanceTypes: [c6i.xlarge], images: [pause] }` });
    if (!isLimited(world) && random.chance(0.8))
      await world.until(() => waitingInstances(world).some(({ state }) => state === 'stopped'));
  },
  inStorm(world, random) {
    world.apply(workload('Deployment', 'burst', '3', {}, { replicas: random.between(1, 3) }));
    return 'a burst of pods comes, which standby covers';
  },
  unrest(world) {
    const { length } = waitingInstances(world);
    // A pool that is at its limit is not refilled.
    return length === STANDBY || (isLimited(world) && length < STANDBY) ? [] : [`${length} standby instances wait.`];
  },
};

const sleep: Term = {
  inStorm(world, random) {
    const order = {
      until: world.now + random.between(5, 90) * SECOND_MS,
      graceMs: random.chance(0.5) ? 10 * SECOND_MS : undefined,
    };
    for (const { metadata } of world
      .list('NodePool')
      .filter((each) => each.metadata.name === 'main' || random.chance(0.5))) {
      world.patch('NodePool', metadata.name, { metadata: { annotations: SLEEP_ORDER.write({ sleep: order }) } });
    }
    return `the pool is put to sleep until ${toTimestamp(order.until)}`;
  },
  unrest: (world) =>
    world.now < (SLEEP_ORDER.read(readPool(world.get('NodePool', 'main') ?? { metadata: {} }))?.sleep?.until ?? 0)
      ? ['It is asleep.']
      : [],
};

const floor: Term = {
  begin: (world) => annotate(world, { 'joiner.sh/min-nodes': String(FLOOR) }),
  unrest(world) {
    const { size } = new Set(claimsOfMain(world).map(({ metadata }) => metadata.labels?.[LABEL.zone]));
    return size >= FLOOR || isLimited(world) ? [] : [`The floor has nodes in ${size} zones.`];
  },
};

const share: Term = {
  begin: (world) => annotate(world, { 'joiner.sh/min-on-demand': `${100 * SHARE}%` }),
  unrest(world) {
    const ids = new Set(claimsOfMain(world).map(machineOf));
    const own = world.ec2.alive.filter(({ id }) => ids.has(id));
    const onDemand = sumBy(own, ({ spec, capacityType }) => (capacityType === 'spot' ? 0 : spec.vcpus));
    return onDemand >= SHARE * sumBy(own, ({ spec }) => spec.vcpus) ? [] : ['Too little of the pool is on demand.'];
  },
};

/** It may leave pods waiting, so it is lifted after a minute. */
const ceiling: Term = {
  begin(world) {
    world.configure({ settings: { maxNodes: CEILING } });
    const breaches: string[] = [];
    let holds = true;
    world.pools.find(KIND.nodeClaim)?.onChange(({ type }) => {
      const staying = world.claims.filter(
        (claim) => !isDeleting(claim) && !claim.metadata.annotations?.[MOVE_ANNOTATION.move],
      );
      if (holds && type === 'ADDED' && staying.length > CEILING)
        breaches.push(`The cluster has ${staying.length} claims.`);
    });
    world.checks.push(() => {
      if (breaches.length > 0) throw new Error(`Ceilings hold: ${breaches.join(' ')}`);
    });
    world.hub.clock.after(MINUTE_MS, () => {
      holds = false;
      world.configure({ settings: {} });
    });
  },
};

const disk: Term = {
  begin(world) {
    world.patch('EC2NodeClass', 'default', {
      metadata: { annotations: { 'joiner.sh/disk': '{ perCpu: 8Gi, fitPods: true, max: 200Gi }' } },
    });
  },
  inStorm(world) {
    const containers = [
      { name: 'scratch', image: 'pause', resources: { requests: { cpu: '100m', 'ephemeral-storage': '80Gi' } } },
    ];
    world.apply(workload('Deployment', 'scratch', '100m', {}, { replicas: 1 }, { containers }));
    return 'a pod comes that needs a larger disk';
  },
};

/** Those that must be there from the first step come first. */
export const CAPACITY_TERMS: Readonly<Record<string, Term>> = {
  'a ceiling': ceiling,
  'a sized disk': disk,
  'a floor': floor,
  'a share of on-demand': share,
  sleep,
  standby,
};
