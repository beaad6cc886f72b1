import { describe, expect, it } from 'vitest';
import { decidePlan } from '../../cli/plan/decide/plan.ts';
import { once } from '../../shared/model/memo.ts';
import { toResourceList } from '../../shared/model/resources.ts';
import { DEFAULT_SETTINGS as settings } from '../../shared/model/settings.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { ec2NodeClass, managedNode, nodeClaim } from '../builders/index.ts';
import { judgePlan } from '../checker/check-plan.ts';
import { Input } from '../checker/input.ts';
import { wrongRefusals } from '../checker/refusals.ts';
import { seedsOr } from './dice.ts';
import { generatedCluster } from './generated-cluster.ts';
import { planFor, typesIn } from './planning.ts';

const cases = once(() =>
  seedsOr('1-150').map((seed) => {
    const cluster = generatedCluster(seed);
    return { seed, ...cluster, plan: planFor(cluster.objects, cluster.market, cluster.settings) };
  }),
);

const faultsIn = (find, among = cases()) =>
  among.flatMap((each) => find(each).map((fault) => `seed ${each.seed}: ${fault}`));

function frozen(value) {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value)) return value;
  if (value instanceof Map) {
    for (const each of value.values()) frozen(each);
    for (const write of ['set', 'delete', 'clear']) Object.defineProperty(value, write, { value: undefined });
  }
  for (const each of Object.values(Object.freeze(value))) frozen(each);
  return value;
}

/** A launch's claim, and any Node, as they are once it has come this far. */
function atStage(stage: string, { claim, instanceType, zone, capacityType, nodePool }, market) {
  if (stage === 'new') return [claim];
  const type = typesIn(market).find(({ name }) => name === instanceType);
  const { name, annotations } = claim.metadata;
  const { taints = [], startupTaints = [] } = claim.spec;
  const options = {
    ...{ stage, pool: nodePool, instanceType, zone, capacityType, annotations, ready: false },
    labels: { ...claim.metadata.labels, ...type.labels, 'karpenter.sh/initialized': 'false' },
    capacity: toResourceList(type.capacity),
    allocatable: toResourceList(type.allocatable),
  };
  const launched = { ...nodeClaim(name, options), spec: claim.spec };
  const booting = [...taints, ...startupTaints, { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' }];
  const [node] = managedNode(name, {
    ...options,
    taints: booting,
    allocatable: { ...options.allocatable, 'nvidia.com/gpu': 0 },
  });
  return stage === 'Launched' ? [launched] : [launched, node];
}

describe('on generated clusters', () => {
  it('the checker accepts each plan, and finds no place for a pod that has none', () => {
    const faults = faultsIn(({ objects, market, plan }) => {
      const input = new Input(objects, market);
      const verdict = judgePlan(input, plan);
      return [...verdict.faults, ...wrongRefusals(input, plan, verdict.machines)];
    });

    expect(faults).toEqual([]);
  });

  it('each pod without a place is told why in a sentence that names a pool or a claim', () => {
    const reasons = cases().flatMap(({ plan }) => plan.unschedulable.map(({ reason }) => reason));

    expect(
      reasons.filter((each) => !/^[A-Z].*[.?]$/.test(each) || !/NodePool pool-|ReadWriteOncePod/.test(each)),
    ).toEqual([]);
    expect(reasons.filter((each) => /undefined|NaN|Infinity|\[object| [,.]| {2}/.test(each))).toEqual([]);
  });

  it.each(['new', 'Launched', 'Registered'])('planning again buys nothing while the claims are %s', (stage) => {
    const faults = faultsIn(({ objects, market, settings, plan }) => {
      // kube-scheduler does not wait for the new nodes to use the old ones.
      const nodeOf = ({ namespace, name }) =>
        plan.existing.find(({ pods }) => pods.includes(`${namespace}/${name}`))?.node;
      const bound = objects.map((each) =>
        each.kind === 'Pod' && !each.spec.nodeName
          ? { ...each, spec: { ...each.spec, nodeName: nodeOf(each.metadata) } }
          : each,
      );
      const again = planFor(
        [...bound, ...plan.launch.flatMap((each) => atStage(stage, each, market))],
        market,
        settings,
      );
      // A claim that has launched counts for less against a limit, so a pod that had no place may get one now.
      const placed = (each) => [...each.launch, ...each.existing].flatMap(({ pods }) => pods).length;
      if (placed(again) > plan.launch.flatMap(({ pods }) => pods).length) return [];
      return again.launch.map(({ instanceType, pods }) => `a ${instanceType} for ${pods}`);
    });

    expect(faults).toEqual([]);
  });

  it('no decision changes its input, and equal input gives an equal answer', () => {
    for (const { objects, market, plan } of cases().slice(0, 40)) {
      const running = plan.launch.slice(1).flatMap((each) => atStage('Initialized', each, market));
      const read = () => viewOf(frozen([ec2NodeClass(), ...objects, ...running]), 0);
      const at = frozen({ now: 86_400_000, settings: { ...settings } });

      expect(decidePlan(frozen(read()), frozen(market), at)).toEqual(decidePlan(read(), market, at));
    }
  });

  it('a search with no steps to spend still gives a whole, valid plan', () => {
    const faults = faultsIn(
      ({ objects, market, settings }) => {
        const input = new Input(objects, market);
        const plan = planFor(objects, market, settings, 0);
        const verdict = judgePlan(input, plan);
        return [...verdict.faults, ...wrongRefusals(input, plan, verdict.machines)];
      },
      cases().slice(0, 40),
    );

    expect(faults).toEqual([]);
  });
});
