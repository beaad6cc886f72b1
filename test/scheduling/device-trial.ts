import { decideLaunches } from '../../shared/demand/launch-plan.ts';
import { withDevices } from '../../shared/model/devices/with-devices.ts';
import { seededRandom, shuffled } from '../../shared/model/random.ts';
import { DEFAULT_SETTINGS } from '../../shared/model/settings.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { ec2NodeClass, node, nodePool } from '../builders/index.ts';
import { diceOf } from './dice.ts';
import { claimingPods, DEVICE_CLASSES, drawnDevices } from './generated-devices.ts';
import { marketOf, TYPE, typesIn, withTypes } from './planning.ts';
import { type Scheduler, sliceOf, ticket, withTicket } from './real-scheduler.ts';

const MARKET = marketOf(/^m6i\.(large|xlarge|2xlarge)$/);
const TYPES = typesIn(MARKET).map(({ name }) => name);

/**
 * Has kube-scheduler fill one node, plans the other pods from the claims that it wrote, and then has it carry out the plan in
 * another order. Gives what it disagrees with. `spoil` changes what Joiner is told of each type's devices.
 */
export async function tryDevices(scheduler: Scheduler, seed: number, spoil = (devices) => devices, id = `dra${seed}`) {
  const dice = diceOf(seed);
  const devices = new Map(TYPES.map((type) => [type, drawnDevices(dice)]));
  const workloads = dice.times(2, 4, (index) => claimingPods(dice, `${id}-w${index}`));
  const pods = workloads.flatMap((workload) => workload.pods);
  const claims = [
    ...new Map(pods.flatMap((each) => each.claims).map((claim) => [claim.metadata.name, claim])).values(),
  ];
  await Promise.all(claims.map(scheduler.create));

  async function addNode(name: string, type: string) {
    const slices = [...Map.groupBy(devices.get(type), ({ driver }) => driver)].map(([driver, own]) =>
      sliceOf(
        name,
        driver,
        own.map(({ driver: _, ...facts }, index) => ({ name: `d${index}`, ...facts })),
      ),
    );
    const allocatable = {
      cpu: '2',
      memory: '4Gi',
      pods: '20',
      [ticket(name)]: '99',
      [ticket(id)]: '99',
      ...(name.includes('spare') && { [ticket(`${id}-spare`)]: '99' }),
    };
    await Promise.all(
      [...slices, { kind: 'Node', metadata: { name }, status: { allocatable, capacity: allocatable } }].map(
        scheduler.create,
      ),
    );
    return [node(name, { labels: { [TYPE]: type }, allocatable }), ...slices];
  }
  const ask = ({ real }, place: string, name = real.metadata.name) =>
    scheduler.ask({ kind: 'Pod', metadata: { name, namespace: 'default' }, spec: withTicket(real.spec, place) });

  const old = `${id}-old`;
  const standing = await addNode(old, dice.one(TYPES));
  await scheduler.caughtUp();
  for (const each of dice.some(pods, 0, 2)) {
    if ((await ask(each, old)).node) Object.assign(each.planned.spec, { nodeName: old });
  }

  const templates = workloads.flatMap(({ objects }) => objects).filter(({ kind }) => kind === 'ResourceClaimTemplate');
  const written = await Promise.all(claims.map(scheduler.get));
  const objects = [
    ec2NodeClass(),
    nodePool(),
    ...DEVICE_CLASSES,
    ...standing,
    ...templates,
    ...written,
    ...pods.map(({ planned }) => planned),
  ];
  const stated = withTypes(MARKET, ({ name }) => ({
    devices: spoil(devices.get(name).map((each) => ({ capacity: {}, ...each }))),
  }));
  const { view, market } = withDevices(viewOf(objects, 0), stated, { objects, predict: () => [] });
  const { launch, existing, unschedulable } = decideLaunches(view, market, {
    now: 0,
    settings: DEFAULT_SETTINGS,
    untried: true,
  });

  const named = ({ name }) => pods.find(({ real }) => real.metadata.name === name);
  const bought = launch.map((each, index) => ({ ...each, node: `${id}-new${index}` }));
  await Promise.all(bought.map((each) => addNode(each.node, dice.one([each.instanceType, ...each.alternatives]))));
  await scheduler.caughtUp();
  const places = [...existing, ...bought].flatMap((each) => each.pods.map((pod) => ({ pod, place: each.node })));
  const outcome = (...disagreements: string[]) => ({
    disagreements,
    accepted: places.length,
    refused: unschedulable.length,
  });
  for (const { pod, place } of shuffled(places, seededRandom(seed))) {
    const { refusal } = await ask(named(pod), place, `${pod.name}-planned`);
    if (refusal) return outcome(`${pod.name} is refused on ${place}: ${refusal}`);
  }

  if (unschedulable.length === 0) return outcome();
  await Promise.all(TYPES.map((type, index) => addNode(`${id}-spare${index}`, type)));
  await scheduler.caughtUp();
  for (const { pod, code, reason } of unschedulable) {
    // Beside the claim that it shares, it may fit in some orders and not in others. No new node would help it.
    const place = code === 'PodAffinityUnmet' ? `${id}-spare` : id;
    const taken = (await ask(named(pod), place, `${pod.name}-probe`)).node;
    if (taken) return outcome(`${pod.name} has no place, but is accepted on ${taken}. ${reason}`);
  }
  return outcome();
}
