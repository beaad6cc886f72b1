import { decideDisruption } from '../../../functions/disrupt/decide/decide.ts';
import { withDevices } from '../../../shared/model/devices/with-devices.ts';
import { withGangs } from '../../../shared/model/kubernetes/pod-group.ts';
import { toResourceList } from '../../../shared/model/resources.ts';
import { DEFAULT_SETTINGS } from '../../../shared/model/settings.ts';
import { offlineMarket } from '../../../shared/providers/ec2/catalog/offline-market.ts';
import { devicesOfType } from '../../../shared/providers/registry.ts';
import { viewOf } from '../../../shared/view/reader.ts';
import { ec2NodeClass, managedNode, nodePool, pods } from '../../builders/index.ts';

/** A Monday. */
export const NOON = Date.parse('2026-07-20T12:00:00Z');
export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;

const SIZES = ['large', 'xlarge', '2xlarge', '4xlarge', '8xlarge'];
export const TYPES = ['c6i', 'm6i', 'r6i'].flatMap((family) => SIZES.map((size) => `${family}.${size}`));

const { market: MARKET } = offlineMarket([ec2NodeClass()], DEFAULT_SETTINGS);
const typeNamed = (name) => [...MARKET.values()][0].types.find((type) => type.name === name);

/** With no cap, unless `budgets` says otherwise. */
export const pool = (options = {}, name = 'default') =>
  nodePool(name, { instanceTypes: TYPES, budgets: [{ nodes: '100%' }], ...options });

/** A Node and its claim, a day old, as large as the type really is. */
export function machine(name, instanceType = 'm6i.large', options = {}) {
  const { allocatable, capacity, labels } = typeNamed(instanceType);
  const resources = { allocatable: toResourceList(allocatable), capacity: toResourceList(capacity) };
  const all = { instanceType, createdAt: NOON - 24 * HOUR, ...resources, ...options };
  return managedNode(name, { ...all, labels: { ...labels, ...options.labels } });
}

export const machines = (count, instanceType, options) =>
  Array.from({ length: count }, (_, index) => machine(`n${index}`, instanceType, options)).flat();

/** Running pods of a ReplicaSet named for the node, unless `app` says otherwise. */
export function running(nodeName, count, { app = `on-${nodeName}`, ...options } = {}) {
  const labels = { app };
  return pods(`${app}-${nodeName}`, count, { nodeName, owner: `ReplicaSet/${app}`, labels, ...options });
}

export function situation(objects, { now = NOON, settings = {}, market = MARKET } = {}) {
  const view = withGangs(viewOf([ec2NodeClass(), ...objects.flat()], now), objects.flat());
  return {
    ...withDevices(view, market, { objects: objects.flat(), predict: devicesOfType }),
    at: { now, settings: { ...DEFAULT_SETTINGS, ...settings } },
  };
}

export function decide(objects, options = {}) {
  const { view, market, at } = situation(objects, options);
  const decision = decideDisruption(view, market, { ...options, ...at });
  return {
    ...decision,
    going: decision.moves.flatMap(({ nodes }) => nodes).sort(),
    codes: Object.fromEntries(decision.kept.map(({ node, code }) => [node, code])),
    why: (name) => decision.kept.find(({ node }) => node === name),
  };
}

/** The market with its one class changed. */
export const marketWith = (change) => new Map([...MARKET].map(([key, offer]) => [key, { ...offer, ...change(offer) }]));

export const typesOf = ({ replacements }) => replacements.map(({ instanceType }) => instanceType).sort();
