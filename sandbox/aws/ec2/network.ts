import type * as sdk from '@aws-sdk/client-ec2';
import type { Operations } from '../call.ts';
import { type Tags, toTagList } from '../tags.ts';
import { type Searchable, search } from './filters.ts';
import type { Ec2State } from './state.ts';

export interface SubnetSpec {
  /** This account's name for the zone. */
  readonly zone: string;
  readonly id?: string;
  readonly tags?: Tags;
  readonly freeAddresses?: number;
  /** Another account, for a shared subnet. */
  readonly ownerId?: string;
  readonly vpcId?: string;
}

const ADDRESSES_IN_A_SUBNET = 16_379;

const vpcOf = ({ place }: Ec2State): string => `vpc-${place.accountId}`;

export function addSubnet(state: Ec2State, spec: SubnetSpec): sdk.Subnet {
  const { place, subnets, zones } = state;
  const subnet: sdk.Subnet = {
    SubnetId: spec.id ?? `subnet-${place.newId(17)}`,
    VpcId: spec.vpcId ?? vpcOf(state),
    OwnerId: spec.ownerId ?? place.accountId,
    State: 'available',
    AvailabilityZone: spec.zone,
    AvailabilityZoneId: zones.find(({ name }) => name === spec.zone)?.id,
    AvailableIpAddressCount: spec.freeAddresses ?? ADDRESSES_IN_A_SUBNET,
    // Accounts get ranges of their own, since a cluster that spans them needs distinct node names.
    CidrBlock: `10.${(Number(place.accountId[0]) - 1) * 16 + (subnets.length >> 2)}.${(subnets.length % 4) * 64}.0/18`,
    MapPublicIpOnLaunch: false,
    Tags: toTagList(spec.tags ?? {}),
  };
  subnets.push(subnet);
  return subnet;
}

export function addSecurityGroup(state: Ec2State, spec: { name: string; id?: string; tags?: Tags }): sdk.SecurityGroup {
  const group = {
    GroupId: spec.id ?? `sg-${state.place.newId(17)}`,
    GroupName: spec.name,
    VpcId: vpcOf(state),
    Tags: toTagList(spec.tags ?? {}),
  };
  state.securityGroups.push(group);
  return group;
}

const tagsOf = ({ Tags }: { Tags?: sdk.Tag[] }) => Tags;

const SUBNETS: Searchable<sdk.Subnet> = {
  tagsOf,
  fields: {
    'subnet-id': (subnet) => subnet.SubnetId,
    'vpc-id': (subnet) => subnet.VpcId,
    'availability-zone': (subnet) => subnet.AvailabilityZone,
    state: (subnet) => subnet.State,
  },
};

const GROUPS: Searchable<sdk.SecurityGroup> = {
  tagsOf,
  fields: {
    'group-id': (group) => group.GroupId,
    'group-name': (group) => group.GroupName,
    'vpc-id': (group) => group.VpcId,
  },
};

const RESERVATIONS: Searchable<sdk.CapacityReservation> = {
  tagsOf,
  fields: {
    'capacity-reservation-id': (reservation) => reservation.CapacityReservationId,
    'instance-match-criteria': (reservation) => reservation.InstanceMatchCriteria,
    'instance-type': (reservation) => reservation.InstanceType,
    'owner-id': (reservation) => reservation.OwnerId,
    state: (reservation) => reservation.State,
  },
};

const PLACEMENT_GROUPS: Searchable<sdk.PlacementGroup> = {
  tagsOf,
  fields: {
    'group-id': (group) => group.GroupId,
    'group-name': (group) => group.GroupName,
    state: (group) => group.State,
  },
};

/** Where instances can go. */
export const networkOperations = (state: Ec2State): Operations => ({
  DescribeAvailabilityZones: (): sdk.DescribeAvailabilityZonesResult => ({
    AvailabilityZones: state.zones.map(({ name, id }) => ({
      ZoneName: name,
      ZoneId: id,
      ZoneType: 'availability-zone',
      RegionName: state.place.region,
      State: 'available',
    })),
  }),
  DescribeSubnets(input: sdk.DescribeSubnetsRequest): sdk.DescribeSubnetsResult {
    const ids = { field: 'subnet-id', values: input.SubnetIds, notFound: 'InvalidSubnetID.NotFound' };
    const { items, NextToken } = search(state.subnets, SUBNETS, input, ids);
    return { Subnets: items, NextToken };
  },
  DescribeSecurityGroups(input: sdk.DescribeSecurityGroupsRequest): sdk.DescribeSecurityGroupsResult {
    const ids = { field: 'group-id', values: input.GroupIds, notFound: 'InvalidGroup.NotFound' };
    const { items, NextToken } = search(state.securityGroups, GROUPS, input, ids);
    return { SecurityGroups: items, NextToken };
  },
  DescribeCapacityReservations(input: sdk.DescribeCapacityReservationsRequest): sdk.DescribeCapacityReservationsResult {
    const { items, NextToken } = search(state.reservations, RESERVATIONS, input, {
      field: 'capacity-reservation-id',
      values: input.CapacityReservationIds,
      notFound: 'InvalidCapacityReservationId.NotFound',
    });
    return { CapacityReservations: items, NextToken };
  },
  DescribePlacementGroups(input: sdk.DescribePlacementGroupsRequest): sdk.DescribePlacementGroupsResult {
    const notFound = 'InvalidPlacementGroup.Unknown';
    const ids = { field: 'group-id', values: input.GroupIds, notFound };
    const names = { field: 'group-name', values: input.GroupNames, notFound };
    return { PlacementGroups: search(state.placementGroups, PLACEMENT_GROUPS, input, ids, names).items };
  },
});
