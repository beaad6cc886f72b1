import { US_EAST_1_CSV } from './data/us-east-1.ts';
import type { Catalog, InstanceSpec, Zone } from './instance-spec.ts';

export const BUNDLED_PRICES_DATE = '2026-07-20';

/** Each account maps names to ids in its own way; this is one such mapping. */
export const BUNDLED_ZONES: readonly Zone[] = [
  { name: 'us-east-1a', id: 'use1-az1' },
  { name: 'us-east-1b', id: 'use1-az2' },
  { name: 'us-east-1c', id: 'use1-az4' },
];

type Row = (column: string) => string;

function specOf(text: Row): InstanceSpec {
  const count = (column: string): number => Number(text(column));
  return {
    name: text('name'),
    arch: text('arch') === 'arm64' ? 'arm64' : 'amd64',
    vcpus: count('vcpus'),
    memoryMib: count('memoryMib'),
    cpuManufacturer: text('cpuMaker'),
    clockMhz: count('clockMhz'),
    hypervisor: text('hypervisor'),
    encryptsInTransit: text('encrypts') === '1',
    interfaces: count('interfaces'),
    ipv4PerInterface: count('ipv4PerInterface'),
    podInterfaces: count('podInterfaces'),
    efaInterfaces: count('efaInterfaces'),
    networkMbps: count('networkMbps') || undefined,
    ebsMbps: count('ebsMbps') || undefined,
    localNvmeGb: count('localNvmeGb') || undefined,
    gpu: text('gpuName')
      ? {
          manufacturer: text('gpuMaker'),
          name: text('gpuName'),
          count: count('gpus'),
          memoryMib: count('gpuMemoryMib'),
        }
      : undefined,
    neuron: text('neuronName')
      ? { name: text('neuronName'), count: count('neurons'), cores: count('neuronCores') }
      : undefined,
  };
}

function parse(csv: string): Catalog {
  const [header = [], ...lines] = csv.split('\n').map((line) => line.split(','));
  const indexOf = new Map(header.map((column, index) => [column, index]));
  const rows = lines.map((cells) => (column: string) => cells[indexOf.get(column) ?? -1] ?? '');
  const onDemandPrices = Object.fromEntries(rows.map((text) => [text('name'), Number(text('price'))]));
  return { region: 'us-east-1', specs: rows.map(specOf), onDemandPrices };
}

let parsed: Catalog | undefined;

/** us-east-1's instance types and on-demand prices. It knows neither spot prices nor which zone offers what. */
export function bundledCatalog(): Catalog {
  parsed ??= parse(US_EAST_1_CSV);
  return parsed;
}
