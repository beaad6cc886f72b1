import { existsSync } from 'node:fs';
import { loadMarket, type RecordedMarket } from '../../sandbox/aws/ec2/recorded-market.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { messageOf } from '../../shared/kube/kube.ts';
import { KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { withWorkloadPods } from '../../shared/model/kubernetes/workload-pods.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { sumBy } from '../../shared/model/ranking.ts';
import { readPool } from '../../shared/view/karpenter.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { MARKET } from '../../test/upstream.ts';
import { type Case, casesOf, objectsIn } from '../cases.ts';
import { type BenchOptions, type Figures, printTable, show } from '../suite.ts';

const REGIONS = ['us-east-1', 'eu-west-1', 'us-west-1'];
const MOST_PODS = 5000;

/** The benchmark's pool, buying spot in any of the region's zones. */
function onSpot(object: KubeObject): KubeObject {
  if (object.kind !== KIND.nodePool.kind) return object;
  const { spec } = readPool(object).spec.template;
  const kept = spec.requirements.filter(({ key }) => key !== LABEL.zone && key !== LABEL.capacityType);
  const requirements = [...kept, { key: LABEL.capacityType, operator: 'In', values: ['spot'] }];
  return {
    ...object,
    spec: { template: { spec: { nodeClassRef: spec.nodeClassRef, taints: spec.taints, requirements } } },
  };
}

async function measure(the: Case, market: RecordedMarket) {
  const objects = [...objectsIn(the.poolFile).map(onSpot), ...objectsIn(the.workloadFile)];
  const world = simulate(objects, {
    market,
    region: market.region,
    instanceTypes: 'all',
    shortcut: true,
    ec2: { spotPicks: 'dearest' },
  });
  const atRest = await world.settle({ withinMinutes: 30 }).then(
    () => true,
    (error) => void console.error(messageOf(error)),
  );
  const planned = new Map(
    world.reports('Nominated').map(({ facts }) => [Object(facts).nodeClaim, Object(facts).pricePerHour]),
  );
  // A replacement is held to its move's price instead, so only what was bought for waiting pods is compared.
  const launched = world
    .reports('Launched')
    .map(({ facts }) => Object(facts))
    .filter(({ nodeClaim }) => planned.has(nodeClaim));
  const overrides = [...world.ec2.fleetsByToken.values()].flatMap(({ request }) =>
    JSON.parse(request).LaunchTemplateConfigs.flatMap((each: { Overrides: object[] }) => each.Overrides),
  );
  const zoneOf = new Map(world.ec2.subnets.map(({ SubnetId, AvailabilityZone }) => [SubnetId, AvailabilityZone]));
  return {
    name: `${the.name}, ${market.region}`,
    nodes: world.nodes.length,
    atRest,
    notOffered: overrides.filter((each) =>
      world.ec2.notOffered.has(`${each.InstanceType}/${zoneOf.get(each.SubnetId)}`),
    ).length,
    plan: sumBy(launched, ({ nodeClaim }) => planned.get(nodeClaim)),
    bill: sumBy(launched, ({ pricePerHour }) => pricePerHour),
  };
}

/** Each workload in each recorded region, in memory, with spot always launching the dearest choice that it is given. */
export async function run(options: BenchOptions): Promise<Figures> {
  if (!existsSync(MARKET)) {
    console.log('\nNo recorded market is beside the checkout, so markets is left out.');
    return {};
  }
  const cases = casesOf(options).filter(
    (the) => withWorkloadPods(viewOf(objectsIn(the.workloadFile), 0)).pods.length <= MOST_PODS,
  );
  const runs = [];
  for (const region of REGIONS) {
    const market = loadMarket(MARKET, region);
    for (const the of cases) runs.push(await measure(the, market));
  }
  printTable(
    'Real markets, with spot launching its dearest choice, in dollars an hour',
    ['Workload', 'Nodes', 'At rest', 'Plan', 'Bill', '÷ plan'],
    runs.map(({ name, nodes, atRest, plan, bill }) => [
      name,
      String(nodes),
      atRest ? 'yes' : 'no',
      show(plan),
      show(bill),
      show(bill / plan),
    ]),
  );
  return {
    'markets: runs not at rest': runs.filter(({ atRest }) => !atRest).length,
    'markets: types asked for in a zone that lacks them': sumBy(runs, ({ notOffered }) => notOffered),
    'markets: worst bill over its plan': Math.max(...runs.map(({ bill, plan }) => bill / plan)),
  };
}
