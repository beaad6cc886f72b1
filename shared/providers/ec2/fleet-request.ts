import type {
  _InstanceType,
  CreateFleetRequest,
  DefaultTargetCapacityType,
  FleetLaunchTemplateSpecificationRequest,
} from '@aws-sdk/client-ec2';
import type { Labels } from '../../model/labels.ts';
import type { LaunchChoice, Traits } from '../../model/market.ts';
import type { LaunchRequest } from '../provider.ts';
import { TAG } from './api/tag-keys.ts';
import type { Subnet } from './subnet-picker.ts';
import { type Tags, toTagList } from './tags.ts';

/** One choice, the template that launches it, and what is then known of the machine. */
export interface Target {
  readonly choice: LaunchChoice;
  readonly template: FleetLaunchTemplateSpecificationRequest;
  readonly maxPods: number;
  readonly imageId?: string;
  readonly labels: Labels;
  readonly traits: Traits;
  /** If its reservation fills up, the next request can use another, so the offering is not short. */
  readonly hasSpareReservation?: boolean;
}

/** What a node class makes of a launch request. */
export interface FleetPlan {
  /** Best first. */
  readonly targets: readonly Target[];
  readonly subnets: readonly Subnet[];
  readonly tags: Tags;
  readonly market: DefaultTargetCapacityType;
  readonly context?: string;
}

export interface PlacedTarget extends Target {
  readonly subnet: Subnet;
}

/** A fleet takes one subnet for each zone, so a large launch goes as several fleets, one after another. */
export interface FleetPart {
  readonly index: number;
  readonly of: number;
  readonly count: number;
}

export const MAX_TEMPLATES_PER_FLEET = 50;
const SMALLEST_PART = 5;

/** It depends on nothing that changes between a launch and its replay. */
export function partsOf({ count, least = 0 }: LaunchRequest, subnets: readonly Subnet[]): FleetPart[] {
  if (least > 1) return [{ index: 0, of: 1, count }];
  const mostInOneZone = Math.max(...[...Map.groupBy(subnets, ({ zone }) => zone).values()].map(({ length }) => length));
  const of = Math.max(1, Math.min(mostInOneZone, Math.floor(count / SMALLEST_PART)));
  return Array.from({ length: of }, (_, index) => ({ index, of, count: Math.ceil((count - index) / of) }));
}

/** EC2 promises all or nothing only within one zone or one type. */
function minimumOf({ least = 0 }: LaunchRequest, targets: readonly PlacedTarget[]) {
  const hasOne = (field: 'zone' | 'instanceType') => new Set(targets.map(({ choice }) => choice[field])).size === 1;
  if (least < 2) return undefined;
  if (hasOne('zone')) return { MinTargetCapacity: least, SingleAvailabilityZone: true };
  return hasOne('instanceType') ? { MinTargetCapacity: least, SingleInstanceType: true } : undefined;
}

export function fleetRequest(
  request: LaunchRequest,
  plan: FleetPlan,
  targets: readonly PlacedTarget[],
  part: FleetPart,
): CreateFleetRequest {
  const isSpot = plan.market === 'spot';
  // On demand, Joiner's order is the price order, overlays included. For spot, EC2 knows better where capacity is deep.
  const isRanked = !isSpot || request.ranked;
  const ranking = [...new Set(targets.map(({ choice }) => choice.instanceType))];
  const byTemplate = Map.groupBy(targets, ({ template }) => template.LaunchTemplateName ?? template.LaunchTemplateId);
  const tags = {
    ...plan.tags,
    [TAG.nodePool]: request.nodePool ?? '',
    [TAG.clusterUid]: request.clusterUid,
    [TAG.launchId]: request.launchId,
    ...(request.standby && { [TAG.standby]: `${request.standby.mark.setup} ${request.standby.mark.images}` }),
  };
  const fleetTags = part.of > 1 ? { ...tags, [TAG.launchPart]: `${part.index + 1}/${part.of}` } : tags;
  return {
    Type: 'instant',
    ClientToken: part.index === 0 ? request.launchId : `${request.launchId}-${part.index}`,
    Context: plan.context,
    TargetCapacitySpecification: { TotalTargetCapacity: part.count, DefaultTargetCapacityType: plan.market },
    SpotOptions: isSpot
      ? {
          AllocationStrategy: isRanked ? 'capacity-optimized-prioritized' : 'price-capacity-optimized',
          ...minimumOf(request, targets),
        }
      : undefined,
    ReservedCapacityOptions:
      plan.market === 'reserved-capacity' ? { ReservationTypes: ['interruptible-capacity-reservation'] } : undefined,
    OnDemandOptions:
      plan.market === 'on-demand' ? { AllocationStrategy: 'prioritized', ...minimumOf(request, targets) } : undefined,
    LaunchTemplateConfigs: [...byTemplate.values()].map((group) => ({
      LaunchTemplateSpecification: group[0]?.template,
      Overrides: group.map(({ choice, subnet }) => ({
        InstanceType: choice.instanceType as _InstanceType,
        SubnetId: subnet.id,
        Priority: isRanked ? ranking.indexOf(choice.instanceType) : undefined,
      })),
    })),
    TagSpecifications: [
      { ResourceType: 'instance', Tags: toTagList(tags) },
      { ResourceType: 'volume', Tags: toTagList(tags) },
      { ResourceType: 'network-interface', Tags: toTagList(tags) },
      { ResourceType: 'fleet', Tags: toTagList(fleetTags) },
    ],
  };
}
