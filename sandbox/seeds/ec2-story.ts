import { LABEL } from '../../shared/model/labels.ts';
import { SECOND_MS } from '../../shared/model/time.ts';
import { simulate } from '../memory/world.ts';
import { ACCELERATOR_PRELUDES } from './accelerators.ts';
import { CAPACITY_TERMS } from './capacity-terms.ts';
import { holdToInvariants } from './invariants/index.ts';
import { consolidateEagerly, PRELUDES, repairing, runWeb } from './preludes.ts';
import type { Happening, Prelude, Story } from './story.ts';
import { EVERYDAY, oneOf, somePool, someWorkloads } from './workloads.ts';

const INSTANCE_TYPES = ['c6i.large', 'c6i.xlarge', 'c6i.2xlarge', 'm6i.xlarge', 'g4dn.xlarge'];

const templateFor = (capacityTypes: readonly string[], expireAfter?: string) => ({
  nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' },
  requirements: [{ key: LABEL.capacityType, operator: 'In', values: capacityTypes }],
  expireAfter,
});

const reclaim: Happening = ({ ec2 }, random) =>
  oneOf(
    ec2.alive.filter(({ capacityType }) => capacityType === 'spot'),
    random,
    ({ id }) => {
      ec2.reclaim(id);
      return `${id} gets a spot warning`;
    },
  );

const kill: Happening = ({ ec2 }, random) =>
  oneOf(ec2.alive, random, ({ id }) => {
    ec2.kill(id);
    return `${id} dies`;
  });

const runShort: Happening = ({ ec2, hub }, random) => {
  const limit = random.pick([
    { capacityType: 'spot' },
    { instanceType: 'c6i.*' },
    { zone: 'us-east-1a' },
    { remaining: 1 },
  ] as const);
  hub.clock.after(random.between(20, 90) * SECOND_MS, ec2.limit(limit));
  return `EC2 runs short of ${JSON.stringify(limit)}`;
};

/** The shortage is remembered for three minutes, so that is when the move back begins. */
const backToSpot: Prelude = async (world) => {
  world.patch('NodePool', 'main', { spec: { template: { spec: templateFor(['spot', 'on-demand']) } } });
  consolidateEagerly(world);
  const lift = world.ec2.limit({ capacityType: 'spot' });
  await runWeb(world, 1);
  lift();
  await world.advance({ seconds: 170 });
};

export const EC2_STORY: Story = {
  begin(random, options) {
    const capacityTypes = random.pick([['spot', 'on-demand'], ['spot', 'on-demand'], ['on-demand']]);
    const isLimited = random.chance(0.25);
    const pools = [
      somePool(random, 'main', templateFor(capacityTypes), isLimited ? { weight: 10, limits: { nodes: 1 } } : {}),
      ...(isLimited ? [somePool(random, 'overflow', templateFor(['on-demand']))] : []),
    ];
    const world = simulate([...pools, ...someWorkloads(random)], {
      ...options,
      instanceTypes: INSTANCE_TYPES,
      ec2: { lagMs: random.between(0, 6) * SECOND_MS },
      settings: { spotToSpotConsolidation: random.chance(0.5), nodeRepair: true },
    });
    holdToInvariants(world);
    return world;
  },
  happenings: {
    ...EVERYDAY,
    'a spot warning': [reclaim, 8],
    'a dead instance': [kill, 4],
    'a shortage': [runShort, 4],
  },
  terms: CAPACITY_TERMS,
  preludes: {
    ...PRELUDES,
    repair: repairing((world, id) => world.machines.kubelets.get(id)),
    'the return of spot': backToSpot,
    ...ACCELERATOR_PRELUDES,
  },
};
