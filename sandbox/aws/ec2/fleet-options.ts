import type * as sdk from '@aws-sdk/client-ec2';
import type { InstanceSpec, Zone } from '../../../shared/providers/ec2/catalog/instance-spec.ts';
import { AwsError, arnIn, type Call } from '../call.ts';
import type { InstanceProfile } from '../iam.ts';
import { resourceTags, type Tags } from '../tags.ts';
import { authorizeCreation, findTemplate, findVersion, tagsFor } from './launch-templates.ts';
import { spotPriceOf } from './market.ts';
import type { Ec2State, LaunchTemplate, Lifecycle } from './state.ts';
import { securityGroupsOf } from './state.ts';

/** One override of a fleet request, with everything that it names looked up. */
export interface FleetOption {
  readonly template: LaunchTemplate;
  readonly version: number;
  readonly override: sdk.FleetLaunchTemplateOverridesRequest;
  readonly data: sdk.RequestLaunchTemplateData;
  readonly capacityType: Lifecycle;
  readonly spec: InstanceSpec;
  readonly subnet: sdk.Subnet;
  readonly zone: Zone;
  readonly image?: sdk.Image;
  readonly profile?: InstanceProfile;
  readonly reservation?: sdk.CapacityReservation;
  readonly pricePerHour: number;
}

const MAX_CONFIGS = 50;

const parameterOf = (imageId = ''): string | undefined => /^resolve:ssm:(.+)/.exec(imageId)?.[1];
const invalid = (message: string) => new AwsError('InvalidFleetConfiguration', message);

/** In the order in which the request's strategy tries them. Spot strategies see price alone. */
export function optionsOf(state: Ec2State, input: sdk.CreateFleetRequest): FleetOption[] {
  const { LaunchTemplateConfigs: configs = [], TargetCapacitySpecification: target } = input;
  if (input.Type !== 'instant') throw invalid('The sandbox has only instant fleets.');
  if (configs.length === 0 || configs.length > MAX_CONFIGS) throw invalid(`Send 1 to ${MAX_CONFIGS} configs.`);
  const capacityType = target?.DefaultTargetCapacityType === 'spot' ? 'spot' : 'on-demand';
  const options = configs.flatMap((config) => optionsOfConfig(state, config, capacityType));

  const pools = options.map(({ spec, zone, reservation }) => [spec.name, zone.id, reservation?.CapacityReservationId]);
  if (new Set(pools.map(String)).size < options.length) throw invalid('An instance type is listed twice for a zone.');

  const market = target?.DefaultTargetCapacityType;
  if (market === 'capacity-block' && options.length > 1) throw invalid('A fleet takes one Capacity Block.');
  if (market === 'reserved-capacity' && !input.ReservedCapacityOptions?.ReservationTypes?.length)
    throw invalid('Name the types of reservation to use.');

  const strategy = (capacityType === 'spot' ? input.SpotOptions : input.OnDemandOptions)?.AllocationStrategy ?? '';
  const byPrice = capacityType === 'spot' && state.behaviour.spotPicks === 'dearest' ? -1 : 1;
  // For spot, priority is only best effort.
  const rank = ({ override, pricePerHour }: FleetOption) =>
    strategy.endsWith('prioritized') && byPrice > 0 ? (override.Priority ?? Number.MAX_VALUE) : byPrice * pricePerHour;
  return options.sort((a, b) => rank(a) - rank(b));
}

function optionsOfConfig(
  state: Ec2State,
  { LaunchTemplateSpecification: ref = {}, Overrides = [{}] }: sdk.FleetLaunchTemplateConfigRequest,
  capacityType: Lifecycle,
): FleetOption[] {
  if (!ref.Version) throw new AwsError('MissingParameter', 'A launch template needs its version.');
  const template = findTemplate(state, ref);
  const { number: version, data } = findVersion(template, ref.Version);
  const { Name, Arn } = data.IamInstanceProfile ?? {};
  const profile = state.iam.profiles.get(Name ?? Arn?.split('/').at(-1) ?? '');
  const reservationId = data.CapacityReservationSpecification?.CapacityReservationTarget?.CapacityReservationId;
  const reservation = state.reservations.find((each) => each.CapacityReservationId === reservationId);

  return Overrides.map((override) => {
    const { InstanceType = data.InstanceType ?? '', ImageId = data.ImageId } = override;
    const { SubnetId = data.NetworkInterfaces?.[0]?.SubnetId } = override;
    const spec = state.specs.get(InstanceType);
    const subnet = state.subnets.find((each) => each.SubnetId === SubnetId);
    const zone = state.zones.find(({ name }) => name === subnet?.AvailabilityZone);
    if (!spec) throw invalid(`'${InstanceType}' is not an instance type.`);
    if (!subnet || !zone) throw new AwsError('InvalidSubnetID.NotFound', `The subnet '${SubnetId}' does not exist.`);
    const parameter = parameterOf(ImageId);
    const image = state.images.find((each) => each.ImageId === (parameter ? state.readParameter(parameter) : ImageId));
    const pricePerHour =
      capacityType === 'spot' ? spotPriceOf(state, spec.name, zone.name) : (state.onDemandPrices[spec.name] ?? 0);
    const found = { spec, subnet, zone, image, profile, reservation, pricePerHour };
    return { template, version, override, data, capacityType, ...found };
  });
}

/** The fleet's tags win over the template's. */
export const launchTags = (type: string, { data }: FleetOption, input: sdk.CreateFleetRequest): Tags =>
  tagsFor(type, [...(data.TagSpecifications ?? []), ...(input.TagSpecifications ?? [])]);

/** A fleet launches as its caller, who therefore needs all that RunInstances would. */
export function authorizeFleet(
  { place }: Ec2State,
  input: sdk.CreateFleetRequest,
  options: readonly FleetOption[],
  call: Call,
): void {
  const arn = (resource: string) => arnIn(place, 'ec2', resource);
  const RUN = 'ec2:RunInstances';
  authorizeCreation(call, arn('fleet/*'), tagsFor('fleet', input.TagSpecifications));
  const used = new Set(options.map(({ subnet }) => arn(`subnet/${subnet.SubnetId}`)));
  for (const option of new Map(options.map((each) => [each.template, each])).values()) {
    const { template, data, image, profile } = option;
    for (const action of [call.action, RUN]) {
      call.authorize(arn(`launch-template/${template.id}`), resourceTags(template.tags), action);
    }
    for (const type of ['instance', 'volume'])
      authorizeCreation(call, arn(`${type}/*`), launchTags(type, option, input));
    for (const type of ['instance', 'volume', 'network-interface']) {
      authorizeCreation(call, arn(`${type}/*`), launchTags(type, option, input), RUN);
    }
    for (const id of securityGroupsOf(data)) call.authorize(arn(`security-group/${id}`), {}, RUN);
    used.add(`arn:aws:ec2:${place.region}::image/${image?.ImageId}`);
    const parameter = parameterOf(data.ImageId)?.replace(/^\//, '');
    const owner = parameter?.startsWith('aws/service/') ? '' : place.accountId;
    if (parameter)
      call.authorize(`arn:aws:ssm:${place.region}:${owner}:parameter/${parameter}`, {}, 'ssm:GetParameters');
    if (!profile?.roleName) continue;
    const role = `arn:aws:iam::${place.accountId}:role/${profile.roleName}`;
    call.authorize(role, { 'iam:PassedToService': 'ec2.amazonaws.com' }, 'iam:PassRole');
  }
  for (const resource of used) for (const action of [call.action, RUN]) call.authorize(resource, {}, action);
}
