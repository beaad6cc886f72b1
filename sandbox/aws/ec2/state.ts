import type {
  CapacityReservation,
  CreateFleetResult,
  Image,
  InstanceStateName,
  InstanceStatusEvent,
  InstanceTypeInfo,
  PlacementGroup,
  RequestLaunchTemplateData,
  SecurityGroup,
  Subnet,
} from '@aws-sdk/client-ec2';
import type { EpochMs } from '../../../shared/model/time.ts';
import type { InstanceSpec, Zone } from '../../../shared/providers/ec2/catalog/instance-spec.ts';
import type { ReservedInstance } from '../billing.ts';
import type { Place, Principal } from '../call.ts';
import type { EventBridge } from '../event-bridge.ts';
import type { Iam } from '../iam.ts';
import type { Tags } from '../tags.ts';

export type Lifecycle = 'on-demand' | 'spot';

/** How awkward EC2 is. Any of it may be changed at any time. */
export interface Behaviour {
  /** How long a new instance is unknown to every call. */
  lagMs: number;
  /** From `pending` to `running`. */
  startMs: number;
  /** From `shutting-down` to `terminated`. */
  shutdownMs: number;
  /** From a spot warning to the instance's end. */
  spotWarningMs: number;
  /** AWS's published token buckets. */
  rateLimits: boolean;
  /** Each group of families has this many to itself. */
  vcpuQuotas: Partial<Record<Lifecycle, number>>;
  /** Which override spot launches. The real one goes by the depth of each pool, which nobody outside can see. */
  spotPicks: 'cheapest' | 'dearest';
  launchTemplateQuota: number;
  /** Hands out the lowest free address, so that a new node can get a dead one's name. */
  reuseAddresses: boolean;
}

export const DEFAULT_BEHAVIOUR: Readonly<Behaviour> = {
  lagMs: 500,
  startMs: 1000,
  shutdownMs: 1000,
  spotWarningMs: 120_000,
  rateLimits: true,
  vcpuQuotas: {},
  spotPicks: 'cheapest',
  launchTemplateQuota: 5000,
  reuseAddresses: false,
};

/** Makes launches fail inside a 200. A field that is left out matches everything. */
export interface LaunchLimit {
  /** May hold `*`. */
  readonly instanceType?: string;
  readonly zone?: string;
  readonly capacityType?: Lifecycle;
  /** Launches that still succeed. @default 0 */
  remaining?: number;
  /** @default 'InsufficientInstanceCapacity' */
  readonly code?: string;
}

export interface LaunchTemplate {
  readonly id: string;
  readonly name: string;
  readonly createdAt: EpochMs;
  readonly tags: Tags;
  /** Version 1 comes first. */
  readonly versions: RequestLaunchTemplateData[];
  defaultVersion: number;
}

export interface Instance {
  readonly id: string;
  readonly spec: InstanceSpec;
  readonly zone: Zone;
  readonly subnet: Subnet;
  readonly capacityType: Lifecycle;
  readonly reservation?: CapacityReservation;
  readonly pricePerHour: number;
  /** The template's data, with the fleet's overrides laid over it. */
  readonly launchedWith: RequestLaunchTemplateData;
  readonly image: Image;
  readonly privateIp: string;
  readonly privateDnsName: string;
  readonly clientToken?: string;
  readonly launchedAt: EpochMs;
  readonly visibleAt: EpochMs;
  readonly tags: Tags;
  state: InstanceStateName;
  /** When it was last started after a stop. EC2 gives that as its launch time. */
  restartedAt?: EpochMs;
  /** Its last stop came from inside. */
  poweredOff?: boolean;
  /** When it began to shut down, and at whose word. */
  endedAt?: EpochMs;
  endedBy?: Principal | 'aws';
  terminatedAt?: EpochMs;
  impairedSince?: EpochMs;
  maintenance?: InstanceStatusEvent;
}

/** One account's EC2 in one region. The plain lists are in the SDK's own shapes, and tests may edit them. */
export interface Ec2State {
  readonly place: Place;
  readonly iam: Iam;
  readonly events: EventBridge;
  readonly behaviour: Behaviour;
  readonly reservedInstances: ReservedInstance[];
  readonly readParameter: (name: string) => string | undefined;
  readonly specs: ReadonlyMap<string, InstanceSpec>;
  /** EC2's own answers, by type, in place of those made from `specs`. */
  readonly descriptions?: ReadonlyMap<string, InstanceTypeInfo>;
  readonly onDemandPrices: Readonly<Record<string, number>>;
  /** By `type/zone`, in place of the made-up price. */
  readonly spotPrices: Map<string, number>;
  /** `type/zone` pairs that EC2 does not offer at all. */
  readonly notOffered: Set<string>;
  readonly zones: readonly Zone[];
  readonly subnets: Subnet[];
  readonly securityGroups: SecurityGroup[];
  readonly images: Image[];
  readonly reservations: CapacityReservation[];
  readonly placementGroups: PlacementGroup[];
  /** By id. */
  readonly launchTemplates: Map<string, LaunchTemplate>;
  /** Every instance ever launched, by id. */
  readonly instances: Map<string, Instance>;
  readonly fleetsByToken: Map<string, { readonly request: string; readonly result: CreateFleetResult }>;
  readonly limits: Set<LaunchLimit>;
  readonly listeners: Set<(instance: Instance) => void>;
}

export const isAlive = ({ state }: Instance): boolean => state !== 'shutting-down' && state !== 'terminated';

/** A stopped instance has given up its hardware. */
export const isBilled = (instance: Instance): boolean => isAlive(instance) && !instance.state.startsWith('stop');

export const securityGroupsOf = (data: RequestLaunchTemplateData): string[] =>
  data.SecurityGroupIds ?? data.NetworkInterfaces?.[0]?.Groups ?? [];
