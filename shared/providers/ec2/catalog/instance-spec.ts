import { z } from 'zod';

/** The hardware of one EC2 instance type. Live catalogs are stored in this form. */
export const instanceSpec = z.object({
  name: z.string(),
  arch: z.enum(['amd64', 'arm64']),
  vcpus: z.number(),
  memoryMib: z.number(),
  cpuManufacturer: z.string(),
  clockMhz: z.number(),
  /** Empty on bare metal. */
  hypervisor: z.string(),
  encryptsInTransit: z.boolean(),
  /** On the default network card, the only one that gives pods addresses. */
  interfaces: z.number(),
  ipv4PerInterface: z.number(),
  /** Branch interfaces, for pods with security groups of their own. */
  podInterfaces: z.number(),
  efaInterfaces: z.number(),
  networkMbps: z.number().optional(),
  ebsMbps: z.number().optional(),
  localNvmeGb: z.number().optional(),
  /** A type with a fraction of a GPU has a count of 0. */
  gpu: z.object({ manufacturer: z.string(), name: z.string(), count: z.number(), memoryMib: z.number() }).optional(),
  neuron: z.object({ name: z.string(), count: z.number(), cores: z.number() }).optional(),
  /** The rest is known only from a live catalog. */
  localDiskGb: z.number().optional(),
  networkCards: z.number().optional(),
  dedicatedEbsAttachments: z.number().optional(),
  nestedVirtualization: z.boolean().optional(),
  placementStrategies: z.array(z.string()).optional(),
});
export type InstanceSpec = Readonly<z.infer<typeof instanceSpec>>;

/** A zone as the cluster names it. Accounts give one zone different names, but the same id. */
export interface Zone {
  readonly name: string;
  readonly id: string;
}

/** What one account can buy in one region. Prices are dollars an hour for Linux. */
export interface Catalog {
  readonly region: string;
  readonly specs: readonly InstanceSpec[];
  readonly onDemandPrices: Readonly<Record<string, number>>;
  /** By type, then zone id. Absent means that spot prices are assumed. */
  readonly spotPrices?: Readonly<Record<string, Readonly<Record<string, number>>>>;
  /** The zone ids that offer each type. Absent means that every zone offers every type. */
  readonly zoneIds?: Readonly<Record<string, readonly string[]>>;
}
