import { decideLaunches } from '../../shared/demand/launch-plan.ts';
import { withWorkloadPods } from '../../shared/model/kubernetes/workload-pods.ts';
import { podKey } from '../../shared/model/pod.ts';
import { formatPlannedPods, PLANNED_PODS } from '../../shared/model/records/planned-pods.ts';
import { DEFAULT_SETTINGS } from '../../shared/model/settings.ts';
import { claimFor } from '../../shared/nodeclaims/decide/claim-for.ts';
import { bundledCatalog } from '../../shared/providers/ec2/catalog/bundled.ts';
import { offlineMarket } from '../../shared/providers/ec2/catalog/offline-market.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { ec2NodeClass } from '../builders/index.ts';

export const ZONE = 'topology.kubernetes.io/zone';
export const HOSTNAME = 'kubernetes.io/hostname';
export const ARCH = 'kubernetes.io/arch';
export const TYPE = 'node.kubernetes.io/instance-type';
export const CAPACITY_TYPE = 'karpenter.sh/capacity-type';
export const CPUS = 'karpenter.k8s.aws/instance-cpu';
export const FAMILY = 'karpenter.k8s.aws/instance-family';
export const GPU = 'nvidia.com/gpu';
export const EBS = 'ebs.csi.aws.com';
export const A = 'us-east-1a';
export const B = 'us-east-1b';
export const C = 'us-east-1c';

/** The default class's market, cut down to the types that match. */
export function marketOf(names: RegExp) {
  const catalog = { ...bundledCatalog(), specs: bundledCatalog().specs.filter(({ name }) => names.test(name)) };
  return offlineMarket([ec2NodeClass()], DEFAULT_SETTINGS, { catalog }).market;
}

export const typesIn = (market) => [...market.values()][0].types;

export const withTypes = (market, change) =>
  new Map(
    [...market].map(([key, offer]) => [
      key,
      { ...offer, types: offer.types.map((type) => ({ ...type, ...change(type) })) },
    ]),
  );

export const withShortage = (market, isShort) =>
  withTypes(market, (type) => ({
    offerings: type.offerings.map((each) => (isShort(each, type) ? { ...each, unavailable: 'EC2 has none.' } : each)),
  }));

/** The plan as the checker reads it. Each launch has the requirements of its `claim`, which is what EC2 is asked for. */
export function planFor(objects, market, settings = {}, maxSteps?: number) {
  const view = withWorkloadPods(viewOf([ec2NodeClass(), ...objects], 0));
  const schedule = decideLaunches(view, market, { now: 0, maxSteps, settings: { ...DEFAULT_SETTINGS, ...settings } });
  const launch = schedule.launch.map((each, index) => {
    const pool = view.pools.find(({ metadata }) => metadata.name === each.nodePool);
    const annotations = { [PLANNED_PODS]: formatPlannedPods(each.pods) };
    const claim = JSON.parse(JSON.stringify(claimFor(each, pool, { name: `claim-${index}`, annotations })));
    return { ...each, claim, requirements: claim.spec.requirements, pods: each.pods.map(podKey) };
  });
  return {
    launch,
    existing: schedule.existing.map(({ node, pods }) => ({ node, pods: pods.map(podKey) })),
    unschedulable: schedule.unschedulable.map((each) => ({ ...each, pod: podKey(each.pod) })),
  };
}
