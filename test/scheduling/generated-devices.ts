import { pod } from '../builders/index.ts';
import type { Dice } from './dice.ts';

const apiVersion = 'resource.k8s.io/v1';
const [CARD, NIC] = ['card.example.com', 'nic.example.com'];
const cel = (...expressions: string[]) => expressions.map((expression) => ({ cel: { expression } }));
const attribute = (name: string) => `device.attributes['${CARD}'].${name}`;

/** The same in every case, so that one control plane can hold many. */
export const DEVICE_CLASSES = Object.entries({
  card: cel(`device.driver == '${CARD}'`),
  'large-card': cel(`device.driver == '${CARD}' && device.capacity['${CARD}'].memory.isGreaterThan(quantity('20Gi'))`),
  nic: cel(`device.driver == '${NIC}'`),
}).map(([name, selectors]) => ({ apiVersion, kind: 'DeviceClass', metadata: { name }, spec: { selectors } }));

/** What one type has: cards that may differ from each other, and perhaps network devices on the same buses. */
export function drawnDevices({ one, times, chance, maybe }: Dice) {
  const model = () => ({
    model: one(['a', 'b']),
    firmware: one(['1.2.0', '1.10.0', '2.0.1']),
    memory: one(['16Gi', '24000M', '80Gi']),
  });
  const [usual, isMixed] = [model(), chance(0.4)];
  const bus = (index: number) => ({ 'bus.example.com/id': { int: Math.floor(index / 2) } });
  const cards = times(0, 6, (index) => {
    const { model: string, firmware: version, memory: value } = isMixed ? model() : usual;
    const attributes = { model: { string }, firmware: { version }, isFast: { bool: index % 3 === 0 }, ...bus(index) };
    return { driver: CARD, attributes, capacity: { memory: { value } } };
  });
  return [...cards, ...(maybe(0.5, () => times(1, 3, (index) => ({ driver: NIC, attributes: bus(2 * index) }))) ?? [])];
}

const SELECTORS = [
  `${attribute('model')} == 'a'`,
  `${attribute('model')} in ['b', 'c']`,
  `${attribute('firmware')}.isGreaterThan(semver('1.9.0'))`,
  `${attribute('firmware')}.major() == 1`,
  `!${attribute('isFast')}`,
  `device.attributes['bus.example.com'].id < 2`,
  `device.capacity['${CARD}'].memory.compareTo(quantity('23Gi')) <= 0`,
  `!has(device.attributes['other.example.com'].model)`,
];

/** Kubernetes 1.34 judges a later alternative for all devices by the selectors of the one before it, so only a first one asks for all. */
function exactRequest({ one, chance, maybe }: Dice, isFirst = true) {
  const deviceClassName = one(['card', 'card', 'card', 'large-card', 'nic']);
  const selectors = maybe(deviceClassName === 'nic' ? 0 : 0.4, () => cel(one(SELECTORS)));
  return {
    deviceClassName,
    selectors,
    ...(chance(0.08) && isFirst ? { allocationMode: 'All' } : { count: one([1, 1, 1, 2, 2, 3]) }),
  };
}

function claimSpec(dice: Dice) {
  const { one, times, chance, maybe } = dice;
  const requests = times(1, one([1, 1, 2]), (index) => ({
    name: `r${index}`,
    ...(chance(0.25)
      ? { firstAvailable: times(2, 3, (at) => ({ name: `a${at}`, ...exactRequest(dice, at === 0) })) }
      : { exactly: exactRequest(dice) }),
  }));
  const constraints = maybe(0.25, () => [
    { matchAttribute: one(['bus.example.com/id', `${CARD}/model`]), requests: maybe(0.3, () => ['r0']) },
  ]);
  return { devices: { requests, constraints } };
}

/**
 * Pods with one claim or two, each its own or shared. `real` is a pod as the scheduler gets it: no controller runs there, so its
 * templates have been turned into claims.
 */
export function claimingPods(dice: Dice, name: string) {
  const { one, times, chance } = dice;
  const object = (kind: string, own: string, spec: object) => ({
    apiVersion,
    kind,
    metadata: { name: own, namespace: 'default' },
    spec,
  });
  const claims = times(1, one([1, 1, 1, 2]), (index) => ({
    name: `${name}-c${index}`,
    spec: claimSpec(dice),
    isShared: chance(0.15),
  }));
  const objects = claims.map(({ name: own, spec, isShared }) =>
    isShared ? object('ResourceClaim', own, spec) : object('ResourceClaimTemplate', own, { spec }),
  );
  const pods = times(1, 3, (index) => {
    const podName = `${name}-${index}`;
    const made = claims.map((claim) =>
      object('ResourceClaim', claim.isShared ? claim.name : `${claim.name}-${index}`, claim.spec),
    );
    const build = (resourceClaims: object[]) => pod(podName, { cpu: '100m', memory: '64Mi', spec: { resourceClaims } });
    return {
      claims: made,
      planned: build(
        claims.map(({ name: own, isShared }) => ({
          name: own,
          [isShared ? 'resourceClaimName' : 'resourceClaimTemplateName']: own,
        })),
      ),
      real: build(made.map(({ metadata }) => ({ name: metadata.name, resourceClaimName: metadata.name }))),
    };
  });
  return { objects, pods };
}
