import type * as sdk from '@aws-sdk/client-ec2';
import { AwsError, type Operations } from '../call.ts';
import { SPOT_SERVICE_ROLE } from '../iam.ts';
import { matchesWildcard } from '../wildcard.ts';
import { authorizeFleet, type FleetOption, launchTags, optionsOf } from './fleet-options.ts';
import { startInstance } from './instances.ts';
import { stopIfDryRun } from './launch-templates.ts';
import { architectureOf } from './market.ts';
import type { RateLimits } from './rate-limits.ts';
import { type Ec2State, isBilled, type LaunchLimit } from './state.ts';

type Refusal = readonly [code: string, message: string];

const VALID_TOKEN = /^[ -~]{1,64}$/;

export const fleetOperations = (state: Ec2State, rateLimits: RateLimits): Operations => ({
  CreateFleet(input: sdk.CreateFleetRequest, call): sdk.CreateFleetResult {
    const { ClientToken: token = state.place.newId(32) } = input;
    if (!VALID_TOKEN.test(token)) throw new AwsError('InvalidParameterValue', 'A client token is 64 ASCII at most.');
    const request = JSON.stringify(input);
    const earlier = state.fleetsByToken.get(token);
    if (earlier?.request === request) return earlier.result;
    if (earlier) throw new AwsError('IdempotentParameterMismatch', 'The client token was used with other parameters.');

    const options = optionsOf(state, input);
    authorizeFleet(state, input, options, call);
    stopIfDryRun(input);
    const result = fillToMinimum(state, input, options, rateLimits);
    // Even a fleet that launched nothing has used up its token.
    state.fleetsByToken.set(token, { request, result });
    return result;
  },
});

/** How many instances these options could give together, up to `wanted`. It launches none. */
function roomIn(state: Ec2State, options: readonly FleetOption[], wanted: number): number {
  const before = [...state.limits].map((limit) => [limit, limit.remaining] as const);
  let [count, vcpus] = [0, 0];
  for (const option of options) {
    for (; count < wanted && !(misfit(state, option) ?? shortage(state, option, vcpus)); count++) {
      for (const limit of limitsOn(state, option)) limit.remaining = (limit.remaining ?? 0) - 1;
      vcpus += option.spec.vcpus;
    }
  }
  for (const [limit, remaining] of before) limit.remaining = remaining;
  return count;
}

/** A fleet with a minimum launches nothing unless one zone or one type can meet it. */
function fillToMinimum(state: Ec2State, input: sdk.CreateFleetRequest, options: FleetOption[], rateLimits: RateLimits) {
  const {
    MinTargetCapacity: least,
    SingleAvailabilityZone,
    SingleInstanceType,
  } = input.SpotOptions ?? input.OnDemandOptions ?? {};
  if (least === undefined) return fill(state, input, options, rateLimits);
  if (least > 1000 || !(SingleAvailabilityZone || SingleInstanceType)) {
    throw new AwsError(
      'InvalidFleetConfiguration',
      'A minimum is at most 1000, and needs a single zone or a single type.',
    );
  }
  const groups = Map.groupBy(
    options,
    ({ zone, spec }) => `${SingleAvailabilityZone && zone.id} ${SingleInstanceType && spec.name}`,
  );
  const enough = [...groups.values()].find((group) => roomIn(state, group, least) === least);
  return fill(
    state,
    input,
    enough ?? options,
    rateLimits,
    enough ? undefined : ['UnfulfillableCapacity', 'The minimum cannot be met.'],
  );
}

/** Takes all it can from each option in turn. Those that ran out are errors, even beside a full launch. */
function fill(
  state: Ec2State,
  input: sdk.CreateFleetRequest,
  options: FleetOption[],
  rateLimits: RateLimits,
  refusalOfAll?: Refusal,
) {
  const FleetId = `fleet-${state.place.newId(32)}`;
  const result = { FleetId, Instances: [] as sdk.CreateFleetInstance[], Errors: [] as sdk.CreateFleetError[] };
  let wanted = input.TargetCapacitySpecification?.TotalTargetCapacity ?? 0;
  for (const option of options) {
    if (wanted === 0) break;
    const InstanceIds: string[] = [];
    let refusal: Refusal | undefined;
    while (wanted > 0) {
      refusal = misfit(state, option) ?? shortage(state, option) ?? refusalOfAll;
      if (!refusal && !rateLimits.take('launched instances')) refusal = ['RequestLimitExceeded', 'Slow down.'];
      if (refusal) break;
      InstanceIds.push(launch(state, input, option, FleetId));
      wanted--;
    }
    const { template, version, override, zone, capacityType: Lifecycle } = option;
    const LaunchTemplateAndOverrides = {
      LaunchTemplateSpecification: { LaunchTemplateId: template.id, Version: String(version) },
      Overrides: { ...override, InstanceRequirements: undefined, AvailabilityZone: zone.name },
    };
    const { InstanceType } = override;
    if (InstanceIds.length > 0)
      result.Instances.push({ LaunchTemplateAndOverrides, Lifecycle, InstanceIds, InstanceType });
    if (refusal) {
      result.Errors.push({ LaunchTemplateAndOverrides, Lifecycle, ErrorCode: refusal[0], ErrorMessage: refusal[1] });
    }
  }
  return result;
}

function launch(state: Ec2State, input: sdk.CreateFleetRequest, option: FleetOption, fleetId: string): string {
  const { spec, zone, subnet, capacityType, reservation, pricePerHour, image = {}, template, version, data } = option;
  for (const limit of limitsOn(state, option)) limit.remaining = (limit.remaining ?? 0) - 1;
  const tags = {
    ...launchTags('instance', option, input),
    'aws:ec2:fleet-id': fleetId,
    'aws:ec2launchtemplate:id': template.id,
    'aws:ec2launchtemplate:version': String(version),
  };
  const details = { spec, zone, subnet, capacityType, reservation, pricePerHour, image, tags };
  return startInstance(state, { ...details, launchedWith: data, clientToken: input.ClientToken }).id;
}

/** What no amount of waiting would put right. */
function misfit({ iam, notOffered }: Ec2State, option: FleetOption): Refusal | undefined {
  const { data, image, profile, spec, zone } = option;
  if (!image) return ['InvalidAMIID.NotFound', `The image '${data.ImageId}' does not exist.`];
  if (image.Architecture !== architectureOf(spec)) {
    return ['InvalidParameterValue', `The architecture of ${spec.name} does not match that of ${image.ImageId}.`];
  }
  if (data.IamInstanceProfile && !profile) {
    const name = data.IamInstanceProfile.Name ?? data.IamInstanceProfile.Arn;
    const message = `Value (${name}) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name`;
    return ['InvalidParameterValue', message];
  }
  if (option.capacityType === 'spot' && !iam.roles.has(SPOT_SERVICE_ROLE)) {
    return ['AuthFailure.ServiceLinkedRoleCreationNotPermitted', 'The service-linked role for spot cannot be made.'];
  }
  return notOffered.has(`${spec.name}/${zone.name}`)
    ? ['Unsupported', `${spec.name} is not supported in ${zone.name}.`]
    : undefined;
}

type Hardware = Pick<FleetOption, 'spec' | 'zone' | 'capacityType'>;

const limitsOn = ({ limits }: Ec2State, { spec, zone, capacityType }: Hardware): LaunchLimit[] =>
  [...limits].filter(
    (limit) =>
      matchesWildcard(limit.instanceType ?? '*', spec.name) &&
      (limit.zone ?? zone.name) === zone.name &&
      (limit.capacityType ?? capacityType) === capacityType,
  );

function quotaGroupOf(type: string): string {
  const [, own = 'standard'] = /^(g|vt|p|f|x|inf|trn|dl|hpc|u)r?[\d-]/.exec(type) ?? [];
  return own === 'vt' ? 'g' : own;
}

function shortage(state: Ec2State, option: FleetOption, moreVcpus = 0): Refusal | undefined {
  const { spec, zone, subnet, reservation } = option;
  if (!subnet.AvailableIpAddressCount) {
    return ['InsufficientFreeAddressesInSubnet', `There are no free addresses in subnet '${subnet.SubnetId}'.`];
  }
  if (reservation) {
    const fits = reservation.InstanceType === spec.name && reservation.AvailabilityZone === zone.name;
    return fits && reservation.State === 'active' && reservation.AvailableInstanceCount
      ? undefined
      : ['ReservationCapacityExceeded', `${reservation.CapacityReservationId} has no room for this instance.`];
  }
  return hardwareShortage(state, option, moreVcpus);
}

/** It meets a stopped instance that is started, too. */
export function hardwareShortage(state: Ec2State, option: Hardware, moreVcpus = 0): Refusal | undefined {
  const { spec, zone, capacityType } = option;
  const spent = limitsOn(state, option).find(({ remaining = 0 }) => remaining <= 0);
  if (spent) {
    return [spent.code ?? 'InsufficientInstanceCapacity', `EC2 cannot launch ${spec.name} in ${zone.name} just now.`];
  }
  const quota = state.behaviour.vcpuQuotas[capacityType];
  if (quota === undefined) return undefined;
  const counted = [...state.instances.values()].filter(
    (each) =>
      isBilled(each) && each.capacityType === capacityType && quotaGroupOf(each.spec.name) === quotaGroupOf(spec.name),
  );
  if (counted.reduce((vcpus, each) => vcpus + each.spec.vcpus, spec.vcpus + moreVcpus) <= quota) return undefined;
  const code = capacityType === 'spot' ? 'MaxSpotInstanceCountExceeded' : 'VcpuLimitExceeded';
  return [code, `The account's limit is ${quota} ${capacityType} vCPUs.`];
}
