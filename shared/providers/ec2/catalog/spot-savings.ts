import { memo, once } from '../../../model/memo.ts';
import { median } from '../../../model/ranking.ts';
import { SPOT_SAVINGS } from './data/spot-savings.ts';

export const ASSUMED_SPOT_SAVING = "what AWS's Spot Instance Advisor gave for each type in us-east-1 in June 2025";

/** Percentages by type, by family, and under the empty name for all types. */
const savings = once(() => {
  const byName = new Map<string, number[]>();
  for (const [family = '', ...sizes] of SPOT_SAVINGS.split('\n').map((line) => line.split(' '))) {
    for (const [size, percent] of sizes.map((each) => each.split('='))) {
      for (const name of [`${family}.${size}`, family, '']) memo(byName, name, () => []).push(Number(percent));
    }
  }
  return new Map([...byName].map(([name, all]) => [name, median(all)]));
});

/** A type that the Advisor did not list saves the median of its family, or else of all types. */
export function assumedSpotPrice(type: string, onDemandPrice: number): number {
  const percent = savings().get(type) ?? savings().get(type.split('.')[0] ?? '') ?? savings().get('') ?? 0;
  return Number((onDemandPrice * (1 - percent / 100)).toFixed(6));
}
