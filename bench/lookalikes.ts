import type { KubeObject } from '../shared/model/kinds.ts';
import { withWorkloadPods } from '../shared/model/kubernetes/workload-pods.ts';
import { seededRandom, shuffled } from '../shared/model/random.ts';
import { sumResources } from '../shared/model/resources.ts';
import { DEFAULT_SETTINGS as settings } from '../shared/model/settings.ts';
import { offlineMarket } from '../shared/providers/ec2/catalog/offline-market.ts';
import { createPlanner } from '../shared/scheduling/planner.ts';
import { daemonsOf } from '../shared/scheduling/snapshot/daemons.ts';
import { viewOf } from '../shared/view/reader.ts';
import { lowerBound } from './bound.ts';

/**
 * Another workload of the same kind. Each Deployment keeps its replicas and rules, and takes the requests of one drawn at
 * random, with CPU and memory each scaled by up to a quarter. Their order is shuffled.
 */
export function lookalikeOf(objects: readonly KubeObject[], seed: number): KubeObject[] {
  const random = seededRandom(seed);
  const deployments = objects.filter(({ kind }) => kind === 'Deployment');
  const sizes = withWorkloadPods(viewOf(deployments, 0)).pods.map(({ shape }) => shape.requests);
  const scaled = (amount = 0) => Math.round(amount * (0.75 + random() / 2));
  const varied = deployments.map((deployment) => {
    const { cpu, memory, pods: _, ...devices } = sizes[Math.floor(random() * sizes.length)] ?? {};
    const requests = { ...devices, cpu: `${scaled(cpu)}m`, memory: `${Math.ceil(scaled(memory) / 2 ** 20)}Mi` };
    const copy = structuredClone(deployment);
    Object(copy.spec).template.spec.containers[0].resources = { requests, limits: devices };
    return copy;
  });
  return [...objects.filter((each) => !deployments.includes(each)), ...shuffled(varied, random)];
}

/** For manifests with one pool, and daemons that run on every node. */
export function boundOf(objects: readonly KubeObject[]): number {
  const view = withWorkloadPods(viewOf(objects, 0));
  const planner = createPlanner(view, offlineMarket(objects, settings).market, settings);
  const sizes = planner
    .offersOf(view.pools[0]?.metadata.name ?? '')
    .map(({ type, offering }) => ({ allocatable: type.allocatable, pricePerHour: offering.pricePerHour }));
  return lowerBound(view.pods, sizes, sumResources(daemonsOf(view).all.map(({ requests }) => requests)));
}
