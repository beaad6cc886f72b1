import type { ClusterView } from '../cluster-view.ts';
import { isTrue } from '../conditions.ts';
import type { KubeObject } from '../kinds.ts';
import { identify } from '../kubernetes/shape.ts';
import { LABEL, type Labels } from '../labels.ts';
import type { InstanceType, Market } from '../market.ts';
import { memo } from '../memo.ts';
import { isFinished, type Pod, type PodShape } from '../pod.ts';
import type { Requirement } from '../requirements.ts';
import { type Resources, sumResources } from '../resources.ts';
import {
  claimSpec,
  DEVICE_KIND,
  type Device,
  deviceClass,
  type ExactRequest,
  isDeviceObject,
  resourceSlice,
} from './objects.ts';
import { selectsDevice } from './selectors.ts';

const SUFFIX = '/joiner-devices';

/** Plans count a driver's devices as a resource of this name. No Node has it. */
const resourceOf = (driver: string): string => driver + SUFFIX;
export const isDeviceResource = (name: string): boolean => name.endsWith(SUFFIX);

const countsOf = (devices: readonly Device[] = []): Resources =>
  sumResources(devices.map(({ driver }) => ({ [resourceOf(driver)]: 1 })));

/** By node name. Of each pool, only the latest generation counts. */
function publishedDevices(objects: readonly KubeObject[]): Map<string, Device[]> {
  const slices = objects
    .filter(({ kind }) => kind === DEVICE_KIND.slice.kind)
    .flatMap((object) => resourceSlice.safeParse(object).data?.spec ?? []);
  const current = [...Map.groupBy(slices, ({ driver, pool }) => `${driver}/${pool.name}`).values()].flatMap((ofPool) =>
    ofPool.filter(({ pool }) => ofPool.every((other) => other.pool.generation <= pool.generation)),
  );
  return new Map(
    [...Map.groupBy(current, ({ nodeName }) => nodeName)].map(([name, own]) => [
      name,
      own.flatMap(({ driver, devices }) => devices.map((each) => ({ ...each, driver }))),
    ]),
  );
}

/** For each driver, what a node has published, unless that is less than was known: one of its devices may have failed. */
function fuller(published: readonly Device[], known: readonly Device[]): Device[] {
  const [own, other] = [published, known].map((devices) => Map.groupBy(devices, ({ driver }) => driver));
  const kept = [...(own ?? [])].filter(([driver, { length }]) => length >= (other?.get(driver)?.length ?? 0));
  return [...new Map([...(other ?? []), ...kept]).values()].flat();
}

/** What a pod's claims come to: so many devices, on a node of one of these types. */
interface Need {
  readonly requests: Resources;
  readonly types: readonly string[];
}

function needFinder(objects: readonly KubeObject[], byType: ReadonlyMap<string, readonly Device[]>) {
  const named = new Map(
    objects.map((object) => [
      `${object.kind} ${object.metadata.name} ${object.kind === DEVICE_KIND.deviceClass.kind ? '' : object.metadata.namespace}`,
      object,
    ]),
  );

  /** A node's devices of one driver are counted as alike, so a type qualifies only if every one of them does. */
  function ofRequest({ deviceClassName, selectors, count }: ExactRequest): Need | undefined {
    const known = deviceClass.safeParse(named.get(`${DEVICE_KIND.deviceClass.kind} ${deviceClassName} `)).data;
    const rules = known && [...known.spec.selectors, ...selectors];
    const fitting = [...byType].flatMap(([type, all]) =>
      [...Map.groupBy(all, ({ driver }) => driver)]
        .filter(
          ([, devices]) =>
            devices.length >= count &&
            devices.every((device) => rules?.every(({ cel }) => selectsDevice(cel.expression, device))),
        )
        .map(([driver]) => ({ type, driver })),
    );
    const driver = fitting[0]?.driver;
    return driver === undefined
      ? undefined
      : {
          requests: { [resourceOf(driver)]: count },
          types: fitting.filter((each) => each.driver === driver).map(({ type }) => type),
        };
  }

  /** Or a clause that says why the claim cannot be planned for. */
  return (namespace: string, claim: string): Need[] | string => {
    const [kind, name] = claim.split('/');
    const object = named.get(`${kind} ${name} ${namespace}`);
    const devices = claimSpec.safeParse(kind === DEVICE_KIND.template.kind ? Object(object?.spec).spec : object?.spec)
      .data?.devices;
    if (!devices) return `${kind} ${name}, which is missing`;
    const choices = devices.requests.map(({ exactly, firstAvailable }) => (exactly ? [exactly] : firstAvailable));
    const isPlain = choices
      .flat()
      .every((each) => each.allocationMode === 'ExactCount' && !each.adminAccess && each.capacity === undefined);
    if (devices.constraints.length > 0 || !isPlain) return `constraints, or more than a count, in ${kind} ${name}`;
    const needs = choices.map((alternatives) => alternatives.map(ofRequest).find((need) => need));
    const unmet = devices.requests[needs.indexOf(undefined)];
    return unmet
      ? `a request, "${unmet.name}" of ${kind} ${name}, that no known device meets`
      : needs.filter((need) => need !== undefined);
  };
}

function withNeeds(shape: PodShape, found: readonly (Need[] | string)[]): PodShape {
  const { id: _, ...fields } = shape;
  const fault = found.find((each) => typeof each === 'string');
  if (fault) return identify({ ...fields, unsupported: [`spec.resourceClaims with ${fault}`] });
  const needs = found.flatMap((each) => (typeof each === 'string' ? [] : each));
  return identify({
    ...fields,
    requests: sumResources([shape.requests, ...needs.map(({ requests }) => requests)]),
    nodeSelector: [
      ...shape.nodeSelector,
      ...needs.map(({ types }): Requirement => ({ key: LABEL.instanceType, operator: 'In', values: types.toSorted() })),
    ],
    unsupported: [],
  });
}

/** Whether anything in the cluster turns on devices: a pod that claims some, or a node that is to bring some. */
export const usesDevices = ({ pods, claims }: ClusterView): boolean =>
  pods.some(({ deviceClaims }) => deviceClaims) ||
  claims.some(
    (claim) =>
      !isTrue(claim, 'Initialized') && Object.keys(claim.spec.resources?.requests ?? {}).some(isDeviceResource),
  );

/**
 * Dynamic resource allocation in the solver's own terms. A type has the devices that one of its nodes has published, or
 * else those that `predict` gives it.
 */
export function withDevices(
  view: ClusterView,
  market: Market,
  objects: readonly KubeObject[],
  predict: (type: InstanceType) => readonly Device[],
): { view: ClusterView; market: Market } {
  if (!usesDevices(view)) return { view, market };
  const typeOf = ({ labels }: { labels: Labels }) => labels[LABEL.instanceType] ?? '';
  const published = publishedDevices(objects);
  const byType = new Map(
    [...market.values()].flatMap(({ types }) => types.map((type) => [typeOf(type), predict(type)] as const)),
  );
  for (const node of view.nodes) {
    byType.set(typeOf(node), fuller(published.get(node.name) ?? [], byType.get(typeOf(node)) ?? []));
  }

  const needsOf = needFinder(objects.filter(isDeviceObject), byType);
  const users = Map.groupBy(
    view.pods
      .filter((pod) => !isFinished(pod))
      .flatMap(({ namespace, deviceClaims = [] }) => deviceClaims.map((claim) => `${namespace}/${claim}`)),
    (key) => key,
  );
  const isShared = ({ namespace }: Pod, claim: string) =>
    claim.startsWith(`${DEVICE_KIND.claim.kind}/`) && (users.get(`${namespace}/${claim}`)?.length ?? 0) > 1;
  const shapes = new Map<string, PodShape>();
  const pods = view.pods.map((pod) => {
    const { deviceClaims, namespace, shape } = pod;
    if (!deviceClaims) return pod;
    const find = () =>
      withNeeds(
        shape,
        deviceClaims.map((claim) =>
          isShared(pod, claim) ? `${claim.replace('/', ' ')}, shared with other pods` : needsOf(namespace, claim),
        ),
      );
    return { ...pod, shape: memo(shapes, `${shape.id} ${deviceClaims}`, find) };
  });
  const having = <Item extends { allocatable: Resources }>(item: Item, devices?: readonly Device[]): Item =>
    devices?.length ? { ...item, allocatable: { ...item.allocatable, ...countsOf(devices) } } : item;
  // How many devices such a pod holds is not known, so its node has none to spare.
  const uncounted = new Set(
    pods.flatMap(({ deviceClaims, shape, nodeName }) =>
      deviceClaims && shape.unsupported.length > 0 ? (nodeName ?? []) : [],
    ),
  );
  return {
    view: {
      ...view,
      pods,
      nodes: view.nodes.map((node) => (uncounted.has(node.name) ? node : having(node, published.get(node.name)))),
    },
    market: new Map(
      [...market].map(([key, offer]) => [
        key,
        { ...offer, types: offer.types.map((type) => having(type, byType.get(typeOf(type)))) },
      ]),
    ),
  };
}
