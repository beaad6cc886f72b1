import type * as sdk from '@aws-sdk/client-ec2';
import type { InstanceSpec } from '../../../shared/providers/ec2/catalog/instance-spec.ts';
import type { Operations } from '../call.ts';
import { type Searchable, search } from './filters.ts';
import type { Ec2State } from './state.ts';

const MAKERS: Readonly<Record<string, string>> = { aws: 'AWS', amd: 'AMD', intel: 'Intel', nvidia: 'NVIDIA' };
const makerName = (maker: string): string => MAKERS[maker] ?? maker;

export const architectureOf = ({ arch }: InstanceSpec): 'x86_64' | 'arm64' => (arch === 'amd64' ? 'x86_64' : arch);

/** Made up: from 30% to 50% of the on-demand price, fixed for each type and zone. */
export function spotPriceOf({ spotPrices, onDemandPrices }: Ec2State, type: string, zone: string): number {
  const key = `${type}/${zone}`;
  let spread = 0;
  for (let index = 0; index < key.length; index++) spread = (spread * 31 + key.charCodeAt(index)) % 1009;
  return spotPrices.get(key) ?? Math.round((onDemandPrices[type] ?? 0) * (0.3 + spread / 5045) * 1e5) / 1e5;
}

function typeInfo(spec: InstanceSpec): sdk.InstanceTypeInfo {
  const { gpu, neuron, localNvmeGb, ebsMbps, networkMbps, efaInterfaces, hypervisor } = spec;
  const card = { NetworkCardIndex: 0, MaximumNetworkInterfaces: spec.interfaces };
  return {
    InstanceType: spec.name as sdk._InstanceType,
    BareMetal: hypervisor === '',
    Hypervisor: hypervisor === 'nitro' || hypervisor === 'xen' ? hypervisor : undefined,
    SupportedUsageClasses: ['on-demand', 'spot'],
    SupportedVirtualizationTypes: ['hvm'],
    ProcessorInfo: {
      SupportedArchitectures: [architectureOf(spec)],
      SustainedClockSpeedInGhz: spec.clockMhz / 1000,
      Manufacturer: makerName(spec.cpuManufacturer),
    },
    VCpuInfo: { DefaultVCpus: spec.vcpus },
    MemoryInfo: { SizeInMiB: spec.memoryMib },
    InstanceStorageInfo: localNvmeGb ? { TotalSizeInGB: localNvmeGb, NvmeSupport: 'required' } : undefined,
    EbsInfo: ebsMbps
      ? { EbsOptimizedSupport: 'default', EbsOptimizedInfo: { MaximumBandwidthInMbps: ebsMbps } }
      : { EbsOptimizedSupport: 'unsupported' },
    NetworkInfo: {
      MaximumNetworkInterfaces: spec.interfaces,
      MaximumNetworkCards: Math.max(1, efaInterfaces),
      DefaultNetworkCardIndex: 0,
      NetworkCards: [{ ...card, BaselineBandwidthInGbps: networkMbps && networkMbps / 1000 }],
      Ipv4AddressesPerInterface: spec.ipv4PerInterface,
      EncryptionInTransitSupported: spec.encryptsInTransit,
      EfaSupported: efaInterfaces > 0,
      EfaInfo: efaInterfaces > 0 ? { MaximumEfaInterfaces: efaInterfaces } : undefined,
    },
    GpuInfo: gpu && {
      Gpus: [
        {
          Name: gpu.name.toUpperCase(),
          Manufacturer: makerName(gpu.manufacturer),
          Count: gpu.count,
          LogicalGpuCount: gpu.count || 1,
          MemoryInfo: { SizeInMiB: gpu.memoryMib },
        },
      ],
    },
    NeuronInfo: neuron && {
      NeuronDevices: [{ Name: neuron.name, Count: neuron.count, CoreInfo: { Count: neuron.cores / neuron.count } }],
    },
  };
}

const TYPES: Searchable<InstanceSpec> = {
  maxPage: 100,
  fields: {
    'instance-type': (spec) => spec.name,
    'processor-info.supported-architecture': architectureOf,
    'supported-virtualization-type': () => 'hvm',
  },
};

const OFFERINGS: Searchable<sdk.InstanceTypeOffering> = {
  fields: { 'instance-type': (offering) => offering.InstanceType, location: (offering) => offering.Location },
};

const SPOT_PRICES: Searchable<sdk.SpotPrice> = {
  fields: {
    'instance-type': (price) => price.InstanceType,
    'product-description': (price) => price.ProductDescription,
  },
};

/** What is for sale, where, and for how much. */
export function marketOperations(state: Ec2State): Operations {
  const offered = () =>
    [...state.specs.keys()].flatMap((name) =>
      state.zones
        .filter((zone) => !state.notOffered.has(`${name}/${zone.name}`))
        .map((zone) => ({ InstanceType: name as sdk._InstanceType, zone })),
    );
  return {
    DescribeInstanceTypes(input: sdk.DescribeInstanceTypesRequest): sdk.DescribeInstanceTypesResult {
      const names = { field: 'instance-type', values: input.InstanceTypes, notFound: 'InvalidInstanceType' };
      const { items, NextToken } = search([...state.specs.values()], TYPES, input, names);
      return { InstanceTypes: items.map((spec) => state.descriptions?.get(spec.name) ?? typeInfo(spec)), NextToken };
    },
    DescribeReservedInstances(input: sdk.DescribeReservedInstancesRequest): sdk.DescribeReservedInstancesResult {
      const all = state.reservedInstances.map(
        ({ instanceType, count, hourlyRate, zone, endsAt }, index): sdk.ReservedInstances => ({
          ReservedInstancesId: `reserved-${index}`,
          InstanceType: instanceType as sdk._InstanceType,
          InstanceCount: count,
          State: (endsAt ?? Infinity) > state.place.clock.now() ? 'active' : 'retired',
          Scope: zone ? 'Availability Zone' : 'Region',
          AvailabilityZone: zone,
          ProductDescription: 'Linux/UNIX',
          InstanceTenancy: 'default',
          End: endsAt === undefined ? undefined : new Date(endsAt),
          RecurringCharges: [{ Amount: hourlyRate, Frequency: 'Hourly' }],
        }),
      );
      return {
        ReservedInstances: search(all, { fields: { state: ({ State }: sdk.ReservedInstances) => State } }, input).items,
      };
    },

    DescribeInstanceTypeOfferings(input: sdk.DescribeInstanceTypeOfferingsRequest) {
      const { LocationType } = input;
      const all = offered().map(({ InstanceType, zone }) => ({
        InstanceType,
        LocationType,
        Location: LocationType === 'availability-zone-id' ? zone.id : zone.name,
      }));
      const { items, NextToken } = search(all, OFFERINGS, input);
      return { InstanceTypeOfferings: items, NextToken };
    },
    DescribeSpotPriceHistory(input: sdk.DescribeSpotPriceHistoryRequest): sdk.DescribeSpotPriceHistoryResult {
      const Timestamp = new Date(state.place.clock.now());
      const all = offered()
        .filter(({ InstanceType }) => state.onDemandPrices[InstanceType])
        .filter(({ InstanceType }) => input.InstanceTypes?.includes(InstanceType) ?? true)
        .map(({ InstanceType, zone }) => ({
          InstanceType,
          AvailabilityZone: zone.name,
          AvailabilityZoneId: zone.id,
          ProductDescription: 'Linux/UNIX' as const,
          SpotPrice: spotPriceOf(state, InstanceType, zone.name).toFixed(6),
          Timestamp,
        }));
      // The last page carries an empty token rather than none.
      const { items, NextToken = '' } = search(all, SPOT_PRICES, input);
      return { SpotPriceHistory: items, NextToken };
    },
  };
}
