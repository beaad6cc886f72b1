import type * as sdk from '@aws-sdk/client-ec2';
import { HOUR_MS } from '../../../shared/model/time.ts';
import { AwsError, type Operations } from '../call.ts';
import { fromTagList, requestTags, resourceTags, toTagList } from '../tags.ts';
import { type Searchable, search } from './filters.ts';
import { hardwareShortage } from './fleet.ts';
import { endInstance, instanceArn, powerOn } from './instances.ts';
import { stopIfDryRun } from './launch-templates.ts';
import { architectureOf } from './market.ts';
import type { RateLimits } from './rate-limits.ts';
import type { Ec2State, Instance } from './state.ts';
import { isAlive, securityGroupsOf } from './state.ts';

const STATE_CODES = { pending: 0, running: 16, 'shutting-down': 32, terminated: 48, stopping: 64, stopped: 80 };
const NOT_FOUND = 'InvalidInstanceID.NotFound';
const MAX_IDS = 1000;

const stateOf = ({ state }: Instance): sdk.InstanceState => ({ Name: state, Code: STATE_CODES[state] });

function describe(instance: Instance, { iam }: Ec2State): sdk.Instance {
  const { launchedWith, zone, subnet } = instance;
  const { Name = '', Arn = iam.profiles.get(Name)?.arn } = launchedWith.IamInstanceProfile ?? {};
  const whileItExists = {
    SubnetId: subnet.SubnetId,
    VpcId: subnet.VpcId,
    PrivateIpAddress: instance.privateIp,
    PrivateDnsName: instance.privateDnsName,
    SecurityGroups: securityGroupsOf(launchedWith).map((GroupId) => ({ GroupId })),
    IamInstanceProfile: Arn ? { Arn } : undefined,
  };
  return {
    InstanceId: instance.id,
    InstanceType: instance.spec.name as sdk._InstanceType,
    Architecture: architectureOf(instance.spec),
    ImageId: instance.image.ImageId,
    State: stateOf(instance),
    LaunchTime: new Date(instance.restartedAt ?? instance.launchedAt),
    Placement: {
      Tenancy: 'default',
      ...launchedWith.Placement,
      AvailabilityZone: zone.name,
      AvailabilityZoneId: zone.id,
    },
    InstanceLifecycle: instance.capacityType === 'spot' ? 'spot' : undefined,
    CapacityReservationId: instance.reservation?.CapacityReservationId,
    CapacityReservationSpecification: launchedWith.CapacityReservationSpecification,
    Tags: toTagList(instance.tags),
    ...(instance.state !== 'terminated' && whileItExists),
  };
}

function statusOf(instance: Instance): sdk.InstanceStatus {
  const { impairedSince, maintenance } = instance;
  const passed: sdk.InstanceStatusSummary = { Status: 'ok', Details: [{ Name: 'reachability', Status: 'passed' }] };
  const failed: sdk.InstanceStatusSummary = {
    Status: 'impaired',
    Details: [{ Name: 'reachability', Status: 'failed', ImpairedSince: new Date(impairedSince ?? 0) }],
  };
  return {
    InstanceId: instance.id,
    AvailabilityZone: instance.zone.name,
    InstanceState: stateOf(instance),
    SystemStatus: passed,
    InstanceStatus: impairedSince === undefined ? passed : failed,
    Events: maintenance && [maintenance],
  };
}

const INSTANCES: Searchable<Instance> = {
  tagsOf: (instance) => toTagList(instance.tags),
  fields: {
    'instance-id': (instance) => instance.id,
    'instance-state-name': (instance) => instance.state,
    'instance-type': (instance) => instance.spec.name,
  },
};

const STATUSES: Searchable<Instance> = {
  fields: {
    'instance-state-name': (instance) => instance.state,
    'instance-status.status': (instance) => statusOf(instance).InstanceStatus?.Status,
    'system-status.status': () => 'ok',
    'event.code': (instance) => instance.maintenance?.Code,
  },
};

export function instanceOperations(state: Ec2State, rateLimits: RateLimits): Operations {
  const isVisible = ({ visibleAt, terminatedAt = Number.POSITIVE_INFINITY }: Instance): boolean =>
    visibleAt <= state.place.clock.now() && state.place.clock.now() < terminatedAt + HOUR_MS;
  const find = (ids: readonly string[] = []): Instance[] => {
    if (ids.length > MAX_IDS) throw new AwsError('InvalidParameterValue', `Name ${MAX_IDS} instances at most.`);
    const found = ids.flatMap((id) => state.instances.get(id) ?? []).filter(isVisible);
    if (found.length === ids.length) return found;
    const missing = ids.filter((id) => !found.some((instance) => instance.id === id));
    throw new AwsError(NOT_FOUND, `The instance IDs '${missing.join(', ')}' do not exist`);
  };
  const candidates = ({ InstanceIds, MaxResults }: sdk.DescribeInstancesRequest): Instance[] => {
    if (!InstanceIds?.length) return [...state.instances.values()].filter(isVisible);
    if (MaxResults) throw new AwsError('InvalidParameterCombination', 'MaxResults cannot go with InstanceIds.');
    return find(InstanceIds);
  };

  return {
    DescribeInstances(input: sdk.DescribeInstancesRequest): sdk.DescribeInstancesResult {
      const { items, NextToken } = search(candidates(input), INSTANCES, input);
      const OwnerId = state.place.accountId;
      return { Reservations: items.map((each) => ({ OwnerId, Instances: [describe(each, state)] })), NextToken };
    },
    DescribeInstanceStatus(input: sdk.DescribeInstanceStatusRequest): sdk.DescribeInstanceStatusResult {
      const listed = candidates(input).filter((each) => input.IncludeAllInstances || each.state === 'running');
      const { items, NextToken } = search(listed, STATUSES, input);
      return { InstanceStatuses: items.map(statusOf), NextToken };
    },
    TerminateInstances(input: sdk.TerminateInstancesRequest, call): sdk.TerminateInstancesResult {
      const instances = find(input.InstanceIds);
      for (const { id, tags } of instances) call.authorize(instanceArn(state, id), resourceTags(tags));
      stopIfDryRun(input);
      rateLimits.spend('terminated instances', instances.length);
      return {
        TerminatingInstances: instances.map((instance) => {
          const PreviousState = stateOf(instance);
          endInstance(state, instance, call.caller);
          return { InstanceId: instance.id, PreviousState, CurrentState: stateOf(instance) };
        }),
      };
    },
    StartInstances(input: sdk.StartInstancesRequest, call): sdk.StartInstancesResult {
      const instances = find(input.InstanceIds);
      for (const { id, tags } of instances) call.authorize(instanceArn(state, id), resourceTags(tags));
      stopIfDryRun(input);
      for (const instance of instances) {
        if (instance.state === 'stopping' || !isAlive(instance)) {
          throw new AwsError(
            'IncorrectInstanceState',
            `The instance '${instance.id}' is not in a state from which it can be started.`,
          );
        }
        const [code, message = ''] = (instance.state === 'stopped' && hardwareShortage(state, instance)) || [];
        if (code) throw new AwsError(code, message, code === 'InsufficientInstanceCapacity' ? 500 : 400);
      }
      return {
        StartingInstances: instances.map((instance) => {
          const PreviousState = stateOf(instance);
          if (instance.state === 'stopped') {
            instance.restartedAt = state.place.clock.now();
            powerOn(state, instance);
          }
          return { InstanceId: instance.id, PreviousState, CurrentState: stateOf(instance) };
        }),
      };
    },

    CreateTags(input: sdk.CreateTagsRequest, call) {
      const instances = find(input.Resources);
      const added = fromTagList(input.Tags);
      for (const { id, tags } of instances) {
        call.authorize(instanceArn(state, id), { ...resourceTags(tags), ...requestTags(added) });
      }
      for (const { tags } of instances) Object.assign(tags, added);
      return {};
    },
  };
}
