import * as model from '@aws-sdk/client-ec2';
import type { EpochMs } from '../../../shared/model/time.ts';
import { BUNDLED_ZONES } from '../../../shared/providers/ec2/catalog/bundled.ts';
import type { Catalog, Zone } from '../../../shared/providers/ec2/catalog/instance-spec.ts';
import type { Place, Service } from '../call.ts';
import type { EventBridge } from '../event-bridge.ts';
import type { Iam } from '../iam.ts';
import { queryService } from '../query-protocol.ts';
import type { Tags } from '../tags.ts';
import { fleetOperations } from './fleet.ts';
import { addImage, type ImageSpec, imageOperations, type PublicImages, publicImages } from './images.ts';
import { instanceOperations } from './instance-operations.ts';
import { endInstance, enter, notify, powerOff, reclaim, scheduleRetirement } from './instances.ts';
import { launchTemplateOperations, putLaunchTemplate } from './launch-templates.ts';
import { marketOperations } from './market.ts';
import { addSecurityGroup, addSubnet, networkOperations, type SubnetSpec } from './network.ts';
import { createRateLimits } from './rate-limits.ts';
import { interruptByRate, type RecordedMarket, stateOfMarket } from './recorded-market.ts';
import {
  type Behaviour,
  DEFAULT_BEHAVIOUR,
  type Ec2State,
  type Instance,
  isAlive,
  isBilled,
  type LaunchLimit,
  type LaunchTemplate,
} from './state.ts';

/** EC2 as a test or a story sees it: all of its state, and what can befall it. */
export interface Ec2 extends Ec2State {
  readonly service: Service;
  readonly publicImages: PublicImages;
  readonly everLaunched: Instance[];
  /** Not shutting down or terminated. */
  readonly alive: Instance[];
  /** Of the instances that are alive and not stopped. */
  readonly pricePerHour: number;
  addSubnet(spec: SubnetSpec): model.Subnet;
  addSecurityGroup(spec: { name: string; id?: string; tags?: Tags }): model.SecurityGroup;
  addImage(spec: ImageSpec): model.Image;
  putLaunchTemplate(spec: { name: string; data: model.RequestLaunchTemplateData; tags?: Tags }): LaunchTemplate;
  /** Gives a function that lifts the limit. */
  limit(limit: LaunchLimit): () => void;
  /** Called on every change of state. Gives a function that stops the calls. */
  onChange(listener: (instance: Instance) => void): () => void;
  /** A spot warning now, and the end two minutes later. */
  reclaim(id: string): void;
  recommendRebalance(id: string): void;
  scheduleRetirement(id: string, at: EpochMs): void;
  failStatusChecks(id: string): void;
  stopInstance(id: string): void;
  /** As when its own system shuts down. */
  powerOff(id: string): void;
  /** With no warning. */
  kill(id: string): void;
}

export interface Ec2Setup {
  readonly place: Place;
  readonly iam: Iam;
  readonly events: EventBridge;
  readonly catalog: Catalog;
  readonly market?: RecordedMarket;
  readonly readParameter: Ec2State['readParameter'];
  readonly behaviour?: Partial<Behaviour>;
}

/** As in AWS, accounts give the same zones different names. */
function zonesOf({ accountId, region }: Place): Zone[] {
  const prefix = region.replace(/-(\w)\w*-/, '$1');
  const shift = Number(accountId[0]) - 1;
  return BUNDLED_ZONES.map(({ name }, index) => ({
    name: region + name.slice(-1),
    id: BUNDLED_ZONES.at((index + shift) % BUNDLED_ZONES.length)?.id.replace('use1', prefix) ?? '',
  }));
}

function serviceOf(state: Ec2State): Service {
  const rateLimits = createRateLimits(state);
  const service = queryService('ec2', model, {
    ...networkOperations(state),
    ...imageOperations(state),
    ...marketOperations(state),
    ...launchTemplateOperations(state),
    ...fleetOperations(state, rateLimits),
    ...instanceOperations(state, rateLimits),
  });
  return {
    ...service,
    read(request) {
      const { operation, run } = service.read(request);
      return {
        operation,
        run(call) {
          rateLimits.spend(operation);
          if (operation.startsWith('Describe')) call.authorize('*');
          return run(call);
        },
      };
    },
  };
}

function addUntilRemoved<Item>(set: Set<Item>, item: Item): () => void {
  set.add(item);
  return () => void set.delete(item);
}

export function createEc2({ place, iam, events, catalog, behaviour, market, readParameter }: Ec2Setup): Ec2 {
  const state: Ec2State = {
    place,
    iam,
    events,
    behaviour: { ...DEFAULT_BEHAVIOUR, vcpuQuotas: {}, ...behaviour },
    specs: new Map(catalog.specs.map((spec) => [spec.name, spec])),
    onDemandPrices: catalog.onDemandPrices,
    spotPrices: new Map(),
    notOffered: new Set(),
    zones: zonesOf(place),
    subnets: [],
    securityGroups: [],
    images: [],
    reservations: [],
    reservedInstances: [],
    placementGroups: [],
    launchTemplates: new Map(),
    instances: new Map(),
    fleetsByToken: new Map(),
    limits: new Set(),
    listeners: new Set(),
    readParameter,
    ...(market?.region === place.region && stateOfMarket(market, catalog)),
  };
  if (market?.region === place.region) state.listeners.add((instance) => interruptByRate(state, market, instance));
  const find = (id: string): Instance => {
    const instance = state.instances.get(id);
    if (!instance) throw new Error(`Account ${place.accountId} never had an instance ${id}.`);
    return instance;
  };
  return {
    ...state,
    service: serviceOf(state),
    publicImages: publicImages(state),
    get everLaunched() {
      return [...state.instances.values()];
    },
    get alive() {
      return this.everLaunched.filter(isAlive);
    },
    get pricePerHour() {
      return this.alive.filter(isBilled).reduce((sum, instance) => sum + instance.pricePerHour, 0);
    },
    addSubnet: (spec) => addSubnet(state, spec),
    addSecurityGroup: (spec) => addSecurityGroup(state, spec),
    addImage: (spec) => addImage(state, spec),
    putLaunchTemplate: (spec) => putLaunchTemplate(state, spec),
    limit: (limit) => addUntilRemoved(state.limits, { ...limit }),
    onChange: (listener) => addUntilRemoved(state.listeners, listener),
    reclaim: (id) => reclaim(state, find(id)),
    recommendRebalance: (id) => notify(state, id, 'EC2 Instance Rebalance Recommendation'),
    scheduleRetirement: (id, at) => scheduleRetirement(state, find(id), at),
    failStatusChecks(id) {
      find(id).impairedSince = place.clock.now();
    },
    powerOff: (id) => powerOff(state, find(id)),
    stopInstance(id) {
      find(id).poweredOff = false;
      enter(state, find(id), 'stopping');
      enter(state, find(id), 'stopped');
    },
    kill: (id) => endInstance(state, find(id), 'aws'),
  };
}
