import type {
  LaunchTemplateBlockDeviceMappingRequest,
  LaunchTemplateInstanceNetworkInterfaceSpecificationRequest,
  RequestLaunchTemplateData,
} from '@aws-sdk/client-ec2';
import { GIB, parseQuantity } from '../../model/resources.ts';
import type { BlockDeviceMapping, NetworkInterface } from './api/ec2-devices.ts';
import { withDiskSize } from './catalog/disks.ts';
import type { Ec2Class } from './catalog/ec2-class.ts';
import type { Reservation } from './catalog/instance-types.ts';
import { type Tags, toTagList } from './tags.ts';

/** What tells one of a class's launch templates from another. */
export interface TemplateVariant {
  readonly imageId: string;
  readonly userData: string;
  readonly isIpv6: boolean;
  readonly isSpot: boolean;
  readonly isDedicated?: boolean;
  /** How many EFA interfaces to attach for pods that ask for them, if the class lists no interfaces. */
  readonly efaInterfaces: number;
  /** Of the disk that the class sizes for each node. */
  readonly diskBytes?: number;
  readonly reservation?: Reservation;
  readonly placementGroupId?: string;
  readonly tags: Tags;
}

function blockDevice({ deviceName, ebs }: BlockDeviceMapping): LaunchTemplateBlockDeviceMappingRequest {
  const bytes = parseQuantity('storage', ebs?.volumeSize ?? '');
  return {
    DeviceName: deviceName,
    Ebs: ebs && {
      VolumeSize: bytes && Math.ceil(bytes / GIB),
      VolumeType: ebs.volumeType,
      Iops: ebs.iops,
      Throughput: ebs.throughput,
      Encrypted: ebs.encrypted,
      KmsKeyId: ebs.kmsKeyID,
      SnapshotId: ebs.snapshotID,
      VolumeInitializationRate: ebs.volumeInitializationRate,
      DeleteOnTermination: ebs.deleteOnTermination,
    },
  };
}

type Slot = Omit<NetworkInterface, 'interfaceType'> & { readonly interfaceType?: string };

function slotsOf({ spec }: Ec2Class, efaInterfaces: number): readonly Slot[] {
  if (spec.networkInterfaces?.length) return spec.networkInterfaces;
  if (efaInterfaces === 0) return [{ networkCardIndex: 0, deviceIndex: 0 }];
  return Array.from({ length: efaInterfaces }, (_, card) => ({
    networkCardIndex: card,
    deviceIndex: Math.min(card, 1),
    interfaceType: 'efa',
  }));
}

function networkInterfaces(
  nodeClass: Ec2Class,
  { isIpv6, efaInterfaces }: TemplateVariant,
): LaunchTemplateInstanceNetworkInterfaceSpecificationRequest[] {
  const { spec, status } = nodeClass;
  const { connectionTracking: tracking, ipPrefixCount } = spec;
  const primary = {
    AssociatePublicIpAddress: spec.associatePublicIPAddress,
    ...(isIpv6
      ? { Ipv6AddressCount: 1, PrimaryIpv6: true, Ipv6PrefixCount: ipPrefixCount || undefined }
      : { Ipv4PrefixCount: ipPrefixCount || undefined }),
  };
  const timeouts = tracking && {
    TcpEstablishedTimeout: tracking.tcpEstablishedTimeout,
    UdpStreamTimeout: tracking.udpStreamTimeout,
    UdpTimeout: tracking.udpTimeout,
  };
  return slotsOf(nodeClass, efaInterfaces).map(({ networkCardIndex, deviceIndex, interfaceType }) => ({
    NetworkCardIndex: networkCardIndex || undefined,
    DeviceIndex: deviceIndex,
    InterfaceType: interfaceType,
    Groups: status.securityGroups?.map(({ id }) => id),
    DeleteOnTermination: true,
    ConnectionTrackingSpecification: interfaceType === 'efa-only' ? undefined : timeouts,
    ...(networkCardIndex === 0 && deviceIndex === 0 && primary),
  }));
}

function reservationData({ spec }: Ec2Class, { reservation, isSpot }: TemplateVariant): RequestLaunchTemplateData {
  if (!reservation) {
    // Left open, an on-demand node could take a slot that Joiner has planned a reserved node into.
    const avoids = spec.capacityReservationSelectorTerms && !isSpot;
    return avoids ? { CapacityReservationSpecification: { CapacityReservationPreference: 'none' } } : {};
  }
  const { id, kind, interruptible } = reservation;
  const MarketType =
    kind === 'capacity-block' ? kind : interruptible ? 'interruptible-capacity-reservation' : undefined;
  return {
    CapacityReservationSpecification: {
      CapacityReservationPreference: 'capacity-reservations-only',
      CapacityReservationTarget: { CapacityReservationId: id },
    },
    InstanceMarketOptions: MarketType && { MarketType },
  };
}

export function templateData(nodeClass: Ec2Class, variant: TemplateVariant): RequestLaunchTemplateData {
  const {
    spec,
    status,
    setup: { diskRule },
  } = nodeClass;
  const disks =
    diskRule && variant.diskBytes ? withDiskSize(nodeClass.disks, diskRule, variant.diskBytes) : nodeClass.disks;
  const { metadataOptions: metadata, cpuOptions } = spec;
  const Tags = toTagList(variant.tags);
  return {
    ImageId: variant.imageId,
    UserData: variant.userData ? Buffer.from(variant.userData).toString('base64') : undefined,
    IamInstanceProfile: { Name: status.instanceProfile },
    BlockDeviceMappings: disks.length > 0 ? disks.map(blockDevice) : undefined,
    NetworkInterfaces: networkInterfaces(nodeClass, variant),
    MetadataOptions: {
      HttpEndpoint: metadata.httpEndpoint,
      HttpProtocolIpv6: metadata.httpProtocolIPv6,
      HttpPutResponseHopLimit: metadata.httpPutResponseHopLimit,
      HttpTokens: metadata.httpTokens,
      // An account can turn this on by default, and EC2 then refuses every tag key that has a slash.
      InstanceMetadataTags: 'disabled',
    },
    Monitoring: { Enabled: spec.detailedMonitoring ?? false },
    CpuOptions: cpuOptions?.nestedVirtualization && { NestedVirtualization: cpuOptions.nestedVirtualization },
    Placement:
      variant.placementGroupId || variant.isDedicated
        ? { GroupId: variant.placementGroupId, Tenancy: variant.isDedicated ? 'dedicated' : undefined }
        : undefined,
    TagSpecifications: [
      { ResourceType: 'network-interface', Tags },
      ...(variant.isSpot ? [{ ResourceType: 'spot-instances-request' as const, Tags }] : []),
    ],
    ...reservationData(nodeClass, variant),
  };
}
