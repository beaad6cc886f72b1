import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import type { InstanceTypeInfo } from '@aws-sdk/client-ec2';
import { DAY_MS } from '../../../shared/model/time.ts';
import type { Catalog } from '../../../shared/providers/ec2/catalog/instance-spec.ts';
import { reclaim } from './instances.ts';
import type { Ec2State } from './state.ts';
import { type Instance, isAlive } from './state.ts';

/** One region as EC2 and the Spot Instance Advisor described it. */
export interface RecordedMarket {
  readonly region: string;
  readonly descriptions: ReadonlyMap<string, InstanceTypeInfo>;
  /** The types that each zone offers, by zone id. */
  readonly offerings: ReadonlyMap<string, ReadonlySet<string>>;
  /** By type: the share of the on-demand price saved, and the most that is interrupted in a month. */
  readonly spot: ReadonlyMap<string, { readonly saving: number; readonly interruptionRate: number }>;
}

interface Advisor {
  readonly ranges: readonly { index: number; max: number }[];
  readonly spot_advisor: Record<string, { Linux: Record<string, { s: number; r: number }> }>;
}

/** From a folder that holds `describe-instance-types`, `offerings-<region>` and `spot-advisor`, each as `.json.gz`. */
export function loadMarket(folder: string, region: string): RecordedMarket {
  const read = <Value>(name: string): Value =>
    JSON.parse(gunzipSync(readFileSync(join(folder, `${name}.json.gz`))).toString());
  const byZone = Map.groupBy(
    read<{ InstanceType: string; Location: string }[]>(`offerings-${region}`),
    ({ Location }) => Location,
  );
  const { ranges, spot_advisor: advice } = read<Advisor>('spot-advisor');
  const rateOf = (band: number) => (ranges.find(({ index }) => index === band)?.max ?? 0) / 100;
  return {
    region,
    descriptions: new Map(Object.entries(read<Record<string, InstanceTypeInfo>>('describe-instance-types'))),
    offerings: new Map([...byZone].map(([zone, all]) => [zone, new Set(all.map(({ InstanceType }) => InstanceType))])),
    spot: new Map(
      Object.entries(advice[region]?.Linux ?? {}).map(([type, { s, r }]) => [
        type,
        { saving: s / 100, interruptionRate: rateOf(r) },
      ]),
    ),
  };
}

/** What a recording sets of EC2's state. It has no on-demand prices, so those and the hardware stay the catalog's. */
export function stateOfMarket(
  { region, descriptions, offerings, spot }: RecordedMarket,
  { specs, onDemandPrices }: Catalog,
): Pick<Ec2State, 'zones' | 'specs' | 'descriptions' | 'notOffered' | 'spotPrices'> {
  const zones = [...offerings.keys()].sort().map((id, index) => ({ name: region + 'abcdefgh'[index], id }));
  const sold = specs.filter(
    ({ name }) => descriptions.has(name) && zones.some(({ id }) => offerings.get(id)?.has(name)),
  );
  const pairs = sold.flatMap(({ name }) => zones.map((zone) => ({ name, zone, key: `${name}/${zone.name}` })));
  const priced = pairs.flatMap(({ name, key }) => {
    const saving = spot.get(name)?.saving;
    return saving === undefined
      ? []
      : [[key, Number(((onDemandPrices[name] ?? 0) * (1 - saving)).toFixed(6))] as const];
  });
  return {
    zones,
    descriptions,
    specs: new Map(sold.map((spec) => [spec.name, spec])),
    notOffered: new Set(pairs.filter(({ name, zone }) => !offerings.get(zone.id)?.has(name)).map(({ key }) => key)),
    spotPrices: new Map(priced),
  };
}

const MONTH_MS = 30 * DAY_MS;

/** A timer on the real clock cannot wait much longer. */
const HORIZON_MS = 20 * DAY_MS;

/** Gives each new spot instance a lifetime, drawn from its type's rate. The same id always draws the same. */
export function interruptByRate(state: Ec2State, { spot }: RecordedMarket, instance: Instance): void {
  const rate = spot.get(instance.spec.name)?.interruptionRate;
  if (instance.state !== 'running' || instance.capacityType !== 'spot' || !rate) return;
  const draw = createHash('sha256').update(instance.id).digest().readUInt32BE() / 2 ** 32;
  const lifeMs = (-Math.log(1 - draw) / rate) * MONTH_MS;
  if (lifeMs < HORIZON_MS) state.place.after(lifeMs, () => isAlive(instance) && reclaim(state, instance));
}
