import type { ClusterView } from '../cluster-view.ts';
import { isTrue } from '../conditions.ts';
import type { KubeObject } from '../kinds.ts';
import { maxResources } from '../kubernetes/requests.ts';
import type { InstanceType, Market } from '../market.ts';
import { memo, once } from '../memo.ts';
import type { Node } from '../node.ts';
import type { Pod } from '../pod.ts';
import { isFinished, type PodShape, podKey } from '../pod.ts';
import { allocate } from './allocation.ts';
import { withClaimedDevices } from './claiming-pods.ts';
import { servedResources } from './claims.ts';
import { isDeviceResource, withDeviceCounts } from './counts.ts';
import type { Device } from './device.ts';
import { layeredDevices } from './device.ts';
import { devicesOfNodes, type LearnedDevices } from './learned.ts';
import { allocationsIn, publishedDevices } from './published.ts';

/** Whether a pod claims devices, or a node is to bring some. */
export const claimsDevices = ({ pods, claims }: ClusterView): boolean =>
  pods.some(({ deviceClaims }) => deviceClaims) ||
  claims.some(
    (claim) =>
      !isTrue(claim, 'Initialized') && Object.keys(claim.spec.resources?.requests ?? {}).some(isDeviceResource),
  );

const EXTENDED = new WeakMap<PodShape, string[]>();

/** Extended resources that pods ask for and that no device plugin gives them. A DeviceClass may serve those. */
export function unservedResources({ pods, nodes }: ClusterView): Set<string> {
  const nodeOf = once(() => new Map(nodes.map((node) => [node.name, node])));
  const unserved = new Set<string>();
  for (const { shape, nodeName = '' } of pods) {
    for (const name of memo(EXTENDED, shape, () => Object.keys(shape.requests).filter((each) => each.includes('/')))) {
      if (!nodeOf().get(nodeName)?.allocatable[name]) unserved.add(name);
    }
  }
  return unserved;
}

export function usesDevices(view: ClusterView, objects: readonly KubeObject[]): boolean {
  const served = servedResources(objects);
  return claimsDevices(view) || (served.size > 0 && [...unservedResources(view)].some((name) => served.has(name)));
}

export interface DeviceSources {
  readonly objects: readonly KubeObject[];
  /** From nodes that have gone. */
  readonly remembered?: LearnedDevices;
  predict(type: InstanceType): readonly Device[];
}

/** A real node's devices come first, unless it has fewer of a driver than was expected: one of them may have failed. */
function believed(seen: readonly Device[] = [], expected: readonly Device[]): Device[] {
  const countIn = (devices: readonly Device[], driver: string) =>
    devices.filter((each) => each.driver === driver).length;
  return layeredDevices(
    seen.filter(({ driver }) => countIn(seen, driver) >= countIn(expected, driver)),
    expected,
  );
}

function withTypeDevices(
  market: Market,
  view: ClusterView,
  { remembered = new Map(), predict }: DeviceSources,
  current: LearnedDevices,
  served: ReturnType<typeof servedResources>,
): Market {
  // Types with equal devices share one list, so the solver sees that they can stand in for each other.
  const lists = new Map<string, readonly Device[]>();

  function withOwn(type: InstanceType): InstanceType {
    const predicted = predict(type);
    const inPool = (pool: string) => {
      const key = `${pool}/${type.name}`;
      const expected = layeredDevices(type.devices, believed(current.has(key) ? [] : remembered.get(key), predicted));
      const devices = believed(current.get(key) ?? current.get(`/${type.name}`), expected);
      return [pool, memo(lists, JSON.stringify(devices), () => devices)] as const;
    };
    const byPool = view.pools.map(({ metadata }) => inPool(metadata.name)).filter(([, devices]) => devices.length > 0);
    if (byPool.length === 0) return type;
    const allocatable = byPool
      .map(([, devices]) => withDeviceCounts(type.allocatable, devices, served))
      .reduce((a, b) => maxResources(a, b));
    return { ...type, allocatable, devicesByPool: new Map(byPool) };
  }
  return new Map([...market].map(([key, offer]) => [key, { ...offer, types: offer.types.map(withOwn) }]));
}

/** Input from files may lack the claims of pods that run, so their devices are worked out. If they cannot be, none is spare. */
function afterResidents(devices: readonly Device[], residents: readonly Pod[]): Device[] {
  const claims = residents.flatMap(({ shape }) => shape.devices ?? []);
  const distinct = claims.filter(
    (claim, index) => !claim.sharedAs || claims.findIndex(({ sharedAs }) => sharedAs === claim.sharedAs) === index,
  );
  const taken = residents.some(({ shape }) => shape.unsupported.length > 0) ? undefined : allocate(devices, distinct);
  return devices.map((device, index) => (!taken || taken.includes(index) ? { ...device, isTaken: true } : device));
}

/** Dynamic resource allocation in the solver's terms: pods get their claims, and nodes and types their devices. */
export function withDevices(
  view: ClusterView,
  plain: Market,
  sources: DeviceSources,
): { view: ClusterView; market: Market } {
  const { objects } = sources;
  if (!usesDevices(view, objects)) return { view, market: plain };
  const [current, served] = [devicesOfNodes(view, objects), servedResources(objects)];
  const market = withTypeDevices(plain, view, sources, current, served);
  const allocations = allocationsIn(objects, view.pods);
  const published = publishedDevices(objects, allocations.devices);
  const ofTypes = [...market.values()].flatMap(({ types }) =>
    types.flatMap(({ devicesByPool }) => [...(devicesByPool?.values() ?? [])]),
  );
  const pods = withClaimedDevices(view.pods, objects, [...new Set(ofTypes), ...current.values()].flat());

  const unaccounted = Map.groupBy(
    pods.filter((pod) => !isFinished(pod) && !allocations.pods.has(podKey(pod))),
    ({ nodeName }) => nodeName,
  );
  const nodes = view.nodes.map((node): Node => {
    const devices = published.get(node.name);
    if (!devices) return node;
    return {
      ...node,
      allocatable: withDeviceCounts(node.allocatable, devices, served),
      devices: afterResidents(devices, unaccounted.get(node.name) ?? []),
    };
  });
  return { view: { ...view, pods, nodes }, market };
}
