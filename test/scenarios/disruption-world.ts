import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, nodePool } from '../builders/index.ts';

export const FEW_TYPES = ['c6i.large', 'c6i.2xlarge', 'm6i.large'];

export const nameOf = ({ metadata }) => metadata.name;
export const typesIn = (world) =>
  world.nodes.map(({ metadata }) => metadata.labels['node.kubernetes.io/instance-type']).sort();
export const tainted = (world) =>
  world.nodes.filter(({ spec }) => spec.taints?.some(({ key }) => key === 'karpenter.sh/disrupted'));
export const evictions = (world) =>
  world.calls('kube:create pods/eviction').filter(({ path }) => !path.includes('/agent-'));
export const conditionOf = ({ status }, type) => status?.conditions?.find((each) => each.type === type);
export const moving = (world) => world.claims.filter(({ metadata }) => metadata.annotations?.['joiner.sh/move']);

export const general = (options = {}) => nodePool('general', { budgets: [{ nodes: '100%' }], ...options });

/** One c6i.2xlarge with a pod that a c6i.large would hold. Nothing moves until `allow` is called. */
export async function oversized({ pool = {}, web = {}, objects = [], ...options } = {}) {
  const world = simulate(
    [
      general({ ...pool, instanceTypes: ['c6i.2xlarge'], consolidateAfter: 'Never' }),
      deployment('web', { cpu: '1', ...web }),
      ...objects,
    ],
    { instanceTypes: FEW_TYPES, ...options },
  );
  await world.settle();
  const allow = (more = {}) => world.apply(general({ ...pool, instanceTypes: ['c6i.large', 'c6i.2xlarge'], ...more }));
  return { world, allow, before: nameOf(world.nodes[0]) };
}
