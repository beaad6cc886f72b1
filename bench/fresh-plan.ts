import { spotPriceOf } from '../sandbox/aws/ec2/market.ts';
import type { World } from '../sandbox/memory/world.ts';
import { decideLaunches } from '../shared/demand/launch-plan.ts';
import type { ClusterView } from '../shared/model/cluster-view.ts';
import type { Market } from '../shared/model/market.ts';
import { DEFAULT_SETTINGS } from '../shared/model/settings.ts';
import { bundledCatalog } from '../shared/providers/ec2/catalog/bundled.ts';
import { offlineMarket } from '../shared/providers/ec2/catalog/offline-market.ts';
import type { Launch } from '../shared/scheduling/schedule.ts';
import { viewOf } from '../shared/view/reader.ts';

/** At the prices that the world's EC2 charges, in the zones where it sells each type. */
export function marketOf(world: World): Market {
  const { ec2 } = world;
  const specs = [...ec2.specs.values()];
  const zonesOf = (type: string) => ec2.zones.filter(({ name }) => !ec2.notOffered.has(`${type}/${name}`));
  const byType = <Value>(find: (type: string) => Value) =>
    Object.fromEntries(specs.map(({ name }) => [name, find(name)]));
  const spotPrices = byType((type) =>
    Object.fromEntries(zonesOf(type).map(({ id, name }) => [id, spotPriceOf(ec2, type, name)])),
  );
  const catalog = {
    ...bundledCatalog(),
    specs,
    spotPrices,
    zoneIds: byType((type) => zonesOf(type).map(({ id }) => id)),
  };
  return offlineMarket(world.list('EC2NodeClass'), DEFAULT_SETTINGS, { catalog, zones: ec2.zones }).market;
}

export const demandIn = (world: World): ClusterView =>
  viewOf(
    ['NodePool', 'EC2NodeClass', 'DaemonSet', 'Pod'].flatMap((kind) => world.list(kind)),
    world.now,
  );

/** What would be bought for the pods that are there now, in a cluster with no nodes. */
export function freshPlan(world: World, market: Market): readonly Launch[] {
  const view = demandIn(world);
  const pods = view.pods.map((pod) => ({ ...pod, nodeName: undefined }));
  return decideLaunches({ ...view, pods }, market, { now: world.now, settings: DEFAULT_SETTINGS, untried: true })
    .launch;
}
