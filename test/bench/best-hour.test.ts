import { expect, it } from 'vitest';
import { leastBeyond } from '../../bench/week/best-hour.ts';

const types = [
  { name: 'm6i.large', isSpot: false, pricePerHour: 10, room: { cpu: 2 } },
  { name: 'm6a.large', isSpot: false, pricePerHour: 8, room: { cpu: 2 } },
  { name: 'm6a.large', isSpot: true, pricePerHour: 3, room: { cpu: 2 } },
  { name: 'm6a.xlarge', isSpot: true, pricePerHour: 5, room: { cpu: 4 } },
];
const pods = [{ cpu: 2 }, { cpu: 1 }, { cpu: 1 }, { cpu: 1 }, { cpu: 1 }];

it.each([
  ['nothing is covered', 0, 0, 8],
  ['one node of the family is', 10, 0, 5],
  ['most of one is, and the rest costs less than spot', 8, 0, 7],
  ['two of a cheaper family are', 0, 16, 3],
  ['both kinds of cover are needed for all', 10, 16, 0],
])('finds the least that an hour costs when %s', (_, inFamily, anywhere, least) => {
  expect(leastBeyond({ family: 'm6i', inFamily, anywhere }, pods, types)).toBe(least);
});
