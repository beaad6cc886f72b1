import { findByName } from '../../model/api/metadata.ts';
import { type Sleep, sleepingPools } from '../../model/capacity/sleep.ts';
import type { ClusterView } from '../../model/cluster-view.ts';
import { LABEL } from '../../model/labels.ts';
import type { Market } from '../../model/market.ts';
import { memo, once } from '../../model/memo.ts';
import type { Pod, PodShape } from '../../model/pod.ts';
import { isGoing } from '../../model/records/claims.ts';
import { type Resources, subtractResources } from '../../model/resources.ts';
import type { Moment, Settings } from '../../model/settings.ts';
import type { Launch, Schedule } from '../schedule.ts';
import { choicesLabelled, isLaunched } from './claim-choices.ts';
import { type Daemons, daemonsOf } from './daemons.ts';
import { Domains } from './domains.ts';
import { type Footprint, footprintOfClaim, footprintOfLaunch, footprintOfNode, Headroom } from './limits.ts';
import { type Offer, PoolCatalog } from './offers.ts';
import { PodIndex } from './pod-index.ts';
import { type StateNode, stateNodesOf } from './state-nodes.ts';
import { attachmentsUsed, type MountFinder, mountFinder } from './volumes.ts';

/** A view and a market, indexed once so that each what-if costs only as much as the pods that it moves. */
export class Snapshot {
  readonly view: ClusterView;
  readonly settings: Settings;
  /** By pool name. The catalog leaves these pools out. */
  readonly asleep: ReadonlyMap<string, Sleep>;
  readonly catalog: PoolCatalog;
  readonly daemons: Daemons;
  readonly mountsOf: MountFinder;
  readonly stateNodes: readonly StateNode[];
  readonly podIndex: PodIndex;
  readonly domains: Domains;
  readonly hasSoftTaints: boolean;
  /** Every `failing` that a node may have, from zero up. */
  readonly failingLevels: readonly number[];
  /** Nodes that committed plans have removed. */
  readonly gone = new Set<StateNode>();
  /** Nodes that committed plans have bought. They hold pods and take no more. */
  readonly bought: StateNode[] = [];
  readonly #byName: ReadonlyMap<string, StateNode>;
  readonly #free = new Map<StateNode, Resources>();

  readonly #claiming = new Map<StateNode, PodShape[]>();
  readonly #headroom = once(() => this.#headroomAtStart());
  #lastId = 0;

  constructor(view: ClusterView, market: Market, { now, settings }: Moment) {
    const nextId = () => this.#lastId++;
    this.view = view;
    this.settings = settings;
    this.daemons = daemonsOf(view);
    this.mountsOf = mountFinder(view);
    this.asleep = sleepingPools(view.pools, { now, settings });
    const awake = view.pools.filter(({ metadata }) => !this.asleep.has(metadata.name));
    this.catalog = new PoolCatalog(awake, market, this.daemons, nextId);
    this.stateNodes = stateNodesOf(view, {
      catalog: this.catalog,
      daemonsOn: this.daemons.dueOn,
      mountsOf: this.mountsOf,
      nextId,
    });
    this.podIndex = new PodIndex(view, this.stateNodes);
    this.domains = new Domains(this);
    this.#byName = new Map(this.stateNodes.map((stateNode) => [stateNode.name, stateNode]));
    const taints = [...this.stateNodes, ...view.pools.map(({ spec }) => spec.template.spec)].flatMap(
      (each) => each.taints ?? [],
    );
    this.hasSoftTaints = taints.some(({ effect }) => effect === 'PreferNoSchedule');
    const doubted = [...market.values()].filter(({ failingPlaces = [] }) => failingPlaces.length > 0);
    const nodes = [...this.stateNodes, ...doubted.flatMap(({ types }) => types.flatMap(({ offerings }) => offerings))];
    this.failingLevels = [...new Set([0, ...nodes.map(({ failing = 0 }) => failing)])].sort();
  }

  stateNodesNamed(names: Iterable<string>): StateNode[] {
    return [...names].flatMap((name) => this.#byName.get(name) ?? []);
  }

  freeOn(stateNode: StateNode): Resources {
    return this.#free.get(stateNode) ?? stateNode.free;
  }

  /** Pods with device claims that committed plans have put on it. */
  claimingOn(stateNode: StateNode): readonly PodShape[] | undefined {
    return this.#claiming.get(stateNode);
  }

  /** A copy, with what `leaving` counts for given back. */
  headroomWithout(leaving: Iterable<StateNode>): Headroom {
    const headroom = this.#headroom().fork();
    for (const stateNode of leaving) this.#charge(headroom, stateNode, -1);
    return headroom;
  }

  offerOf(launch: Launch): Offer | undefined {
    const pool = findByName(this.view.pools, launch.nodePool);
    const offers = pool ? this.catalog.template(pool, launch.labels).offers : [];
    return offers.find(
      ({ type, offering }) =>
        type.name === launch.instanceType &&
        offering.zone === launch.zone &&
        offering.capacityType === launch.capacityType,
    );
  }

  commit({ existing, launch }: Schedule, leaving: Iterable<string>): void {
    for (const stateNode of this.stateNodesNamed(leaving)) {
      this.#charge(this.#headroom(), stateNode, -1);
      this.gone.add(stateNode);
    }
    for (const { node, pods } of existing) {
      for (const stateNode of this.stateNodesNamed([node])) for (const pod of pods) this.#move(pod, stateNode);
    }
    for (const each of launch) this.#buy(each);
  }

  #move(pod: Pod, stateNode: StateNode): void {
    const free = this.freeOn(stateNode);
    const attached = Object.entries(attachmentsUsed(this.mountsOf(pod))).filter(([resource]) => resource in free);
    this.#free.set(stateNode, subtractResources(free, { ...pod.shape.requests, ...Object.fromEntries(attached) }));
    if (pod.shape.devices) memo(this.#claiming, stateNode, () => []).push(pod.shape);
    this.podIndex.settle(pod, stateNode);
  }

  #buy(launch: Launch): void {
    const offer = this.offerOf(launch);
    if (!offer) return;
    const { label, taints, daemons, type, template } = offer;
    const name = `(launch ${this.bought.length})`;
    const like = { id: this.#lastId++, label, taints, daemons };
    const stateNode: StateNode = { ...like, name, state: 'closed', allocatable: type.allocatable, free: {}, pods: [] };
    this.bought.push(stateNode);
    for (const pod of launch.pods) this.podIndex.settle(pod, stateNode);
    this.#headroom().charge(footprintOfLaunch(this.catalog.market, template.pool, launch));
  }

  #headroomAtStart(): Headroom {
    const headroom = Headroom.of(this.view.pools, this.settings);
    for (const stateNode of this.stateNodes) this.#charge(headroom, stateNode, 1);
    return headroom;
  }

  /** A node that is being deleted no longer counts, or a full pool could never replace it. */
  #charge(headroom: Headroom, stateNode: StateNode, count: number): void {
    const pool = stateNode.label(LABEL.nodePool) ?? '';
    const isDeleted = stateNode.claim
      ? isGoing(stateNode.claim, stateNode.node)
      : stateNode.node?.deletedAt !== undefined;
    const mayDrawStock = stateNode.claim !== undefined && !isLaunched(stateNode.claim);
    if (isDeleted || this.gone.has(stateNode) || !(headroom.left(pool) || mayDrawStock)) return;
    headroom.charge(this.#footprintOf(stateNode, pool), count);
  }

  #footprintOf({ claim, node, outcomes }: StateNode, pool: string): Footprint {
    if (outcomes) return { pool, choices: outcomes };
    const { market } = this.catalog;
    const ofClaim = claim && footprintOfClaim(market, claim);
    if (ofClaim && (ofClaim.capacity || !node)) return ofClaim;
    const ref = findByName(this.view.pools, pool)?.spec.template.spec.nodeClassRef;
    if (node && !ref) return footprintOfNode(market, node);
    return { pool, capacity: node?.capacity, choices: ref && node ? choicesLabelled(market, ref, node.labels) : [] };
  }
}
