import type { NodePool } from '../../model/api/node-pool.ts';
import { LABEL, type Labels } from '../../model/labels.ts';
import { classKey, classKeyOf, type InstanceType, type Market, type Offering } from '../../model/market.ts';
import { memo } from '../../model/memo.ts';
import { classLabelOf } from '../../model/records/claims.ts';
import type { Requirement, Selector } from '../../model/requirements.ts';
import { type Resources, subtractResources } from '../../model/resources.ts';
import { isBootTaint, sameTaint, type Taint } from '../../model/taints.ts';
import { customRequirements, labelChoices, NODE_GROUP_CAPACITY_TYPE } from './custom-labels.ts';
import type { DaemonLoad, Daemons } from './daemons.ts';
import { layeredLabels, meets, modernKey, type NodeLike, UNNAMED } from './node-like.ts';
import { attachmentRoom } from './volumes.ts';

/** One type in one offering, as the node that it would become. */
export interface FutureNode extends NodeLike {
  readonly type: InstanceType;
  readonly offering: Offering;
  readonly daemonRequests: Resources;
  /** What is left for pods. */
  readonly room: Resources;
}

export interface Offer extends FutureNode {
  readonly template: Template;
}

/** A pool with a value chosen for each of its custom labels. One claim can be any offer of one template. */
export interface Template {
  readonly pool: NodePool;
  readonly customLabels: Labels;
  /** Cheapest first, unavailable ones included. */
  readonly offers: readonly Offer[];
}

const STARTED: Labels = { [LABEL.registered]: 'true', [LABEL.initialized]: 'true' };

export const poolNameOf = ({ template }: Offer): string => template.pool.metadata.name;

function labelsOfPool({ metadata, spec }: NodePool): Labels {
  const { nodeClassRef } = spec.template.spec;
  return {
    ...spec.template.metadata?.labels,
    ...STARTED,
    [LABEL.nodePool]: metadata.name,
    [classLabelOf(nodeClassRef)]: nodeClassRef.name,
  };
}

function isTruthful(node: Pick<FutureNode, 'label' | 'offering'>, customLabels: Labels): boolean {
  const claimed = customLabels[NODE_GROUP_CAPACITY_TYPE];
  return claimed === undefined || (claimed === 'SPOT') === (node.offering.capacityType === 'spot');
}

const NO_TAINTS: readonly Taint[] = [];

/** The pool's taints, and those that the type boots with and keeps. */
export function taintsOn(
  type: InstanceType,
  { taints = NO_TAINTS, startupTaints = NO_TAINTS }: { taints?: readonly Taint[]; startupTaints?: readonly Taint[] },
): readonly Taint[] {
  const stays = (taint: Taint) => !isBootTaint(taint) && !startupTaints.some((each) => sameTaint(each, taint));
  return type.taints ? [...taints, ...type.taints.filter(stays)] : taints;
}

function offeringKeysOf(types: readonly InstanceType[]): Set<string> {
  const labelSets = new Set<Labels>();
  for (const { offerings } of types) for (const { labels } of offerings) labelSets.add(labels);
  return new Set([...labelSets].flatMap(Object.keys));
}

/** What the pools can buy. */
export class PoolCatalog {
  /** Those that launch for pods, heaviest first. */
  readonly pools: readonly NodePool[];
  readonly market: Market;
  readonly #daemonsOn: Daemons['dueOn'];
  /** A custom label's value can decide which daemons a node runs, and so what else fits on it. */
  readonly #daemonKeys: readonly string[];
  readonly #nextId: () => number;
  readonly #templates = new Map<string, Template>();
  readonly #custom = new Map<NodePool, Map<string, Requirement[]>>();
  readonly #rooms = new Map<DaemonLoad, Map<InstanceType, Resources>>();

  constructor(pools: readonly NodePool[], market: Market, daemons: Daemons, nextId: () => number) {
    this.pools = pools
      .filter(({ metadata, spec }) => spec.replicas === undefined && metadata.deletionTimestamp === undefined)
      .sort((a, b) => (b.spec.weight ?? 0) - (a.spec.weight ?? 0) || (a.metadata.name < b.metadata.name ? 1 : -1));
    this.market = market;
    this.#daemonsOn = daemons.dueOn;
    this.#daemonKeys = daemons.all.flatMap(({ nodeSelector, nodeTerms = [] }) =>
      [nodeSelector, ...nodeTerms].flat().map(({ key }) => key),
    );
    this.#nextId = nextId;
  }

  /** None while the pool's class is not ready. */
  templatesOf(pool: NodePool, asked: Selector = [], topologyKeys: readonly string[] = []): Template[] {
    const nodeClass = this.market.get(classKeyOf(pool));
    if (!nodeClass || nodeClass.notReady) return [];
    const custom = memo(this.#custom, pool, () => customRequirements(pool, nodeClass));
    return labelChoices(custom, asked, [...topologyKeys, ...this.#daemonKeys]).map((labels) =>
      this.template(pool, labels),
    );
  }

  template(pool: NodePool, customLabels: Labels): Template {
    return memo(this.#templates, JSON.stringify([pool.metadata.name, customLabels]), () => {
      const { nodeClassRef, requirements } = pool.spec.template.spec;
      const ownLabels = { ...customLabels, ...labelsOfPool(pool) };
      // A template label that names a zone or a type narrows the pool as a requirement would.
      const selector = [...requirements, ...asRequirements(pool.spec.template.metadata?.labels)];
      const offers: Offer[] = [];
      const template = { pool, customLabels, offers };
      const types = this.market.get(classKey(nodeClassRef))?.types ?? [];
      // Most rules are settled by the type alone, and it has half a dozen offerings.
      const ofOfferings = offeringKeysOf(types);
      const varies = (key: string) => ofOfferings.has(key) || ofOfferings.has(modernKey(key));
      const rules = Map.groupBy(selector, ({ key }) => varies(key));
      const daemonsVary = this.#daemonKeys.some(varies);
      for (const type of types) {
        if (!meets({ label: layeredLabels([customLabels, type.labels, ownLabels], UNNAMED) }, rules.get(false) ?? []))
          continue;
        const taints = taintsOn(type, pool.spec.template.spec);
        let last: FutureNode | undefined;
        for (const offering of type.offerings) {
          const label = layeredLabels([offering.labels, customLabels, type.labels, ownLabels], UNNAMED);
          if (!meets({ label }, rules.get(true) ?? []) || !isTruthful({ label, offering }, customLabels)) continue;
          if (daemonsVary || !last) last = this.futureNode(type, offering, label, taints);
          const { room, daemons, daemonRequests, devices } = last;
          const [id, failing] = [this.#nextId(), offering.failing];
          offers.push({ id, label, taints, type, offering, failing, room, daemons, daemonRequests, devices, template });
        }
      }
      offers.sort((a, b) => a.offering.pricePerHour - b.offering.pricePerHour);
      return template;
    });
  }

  futureNode(type: InstanceType, offering: Offering, label: FutureNode['label'], taints: readonly Taint[]): FutureNode {
    const daemons = this.#daemonsOn({ label, taints });
    const rooms = memo(this.#rooms, daemons, () => new Map<InstanceType, Resources>());
    const room = memo(rooms, type, () =>
      subtractResources({ ...type.allocatable, ...attachmentRoom(type.volumeLimits) }, daemons.requests),
    );
    const id = this.#nextId();
    const devices = type.devicesByPool?.get(label(LABEL.nodePool) ?? '');
    return {
      id,
      label,
      taints,
      type,
      offering,
      room,
      devices,
      daemons: daemons.shapes,
      daemonRequests: daemons.requests,
    };
  }
}

const asRequirements = (labels: Labels = {}): Selector =>
  Object.entries(labels).map(([key, value]) => ({ key: modernKey(key), operator: 'In', values: [value] }));

export const minValuesOf = ({ template }: Offer): Requirement[] =>
  template.pool.spec.template.spec.requirements.filter(({ minValues = 1 }) => minValues > 1);
