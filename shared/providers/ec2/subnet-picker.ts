import { paginateDescribeSubnets } from '@aws-sdk/client-ec2';
import { z } from 'zod';
import { recordType } from '../../state/store.ts';
import { type Account, everyItem, paged } from './account.ts';
import { SHORTAGE_MS } from './launch-failures.ts';
import { sharedBriefly } from './recent.ts';

export interface Subnet {
  readonly id: string;
  readonly zone: string;
  readonly zoneID?: string;
}

/** By subnet id. EC2's count of free addresses lags, and says nothing of room for a whole prefix. */
export const FULL_SUBNETS = recordType('ec2-full-subnet', z.literal(true));

export interface SubnetPicker {
  /** One subnet for each zone: the roomiest that is not failing, net of what this pass has launched. A zone with none left is absent. */
  pick(subnets: readonly Subnet[], failingIds?: readonly string[]): Promise<Map<string, Subnet>>;
  /** A node's pods take their addresses minutes after it starts, so count them now. */
  charge(subnetId: string, addresses: number): void;
  markFull(subnetIds: readonly string[]): Promise<void>;
}

export function createSubnetPicker(account: Account): SubnetPicker {
  const { store, clock, logger } = account;
  const charged = new Map<string, number>();
  const markedFull = sharedBriefly(account, async () => new Set((await store.list(FULL_SUBNETS)).keys()));
  const freeAddresses = sharedBriefly(account, async (ids) => {
    const pages = paginateDescribeSubnets(paged(account), { Filters: [{ Name: 'subnet-id', Values: ids.split(',') }] });
    const subnets = await everyItem(pages, (page) => page.Subnets).catch((error: unknown) => {
      logger.warn('Choosing subnets without their free addresses', { error });
      return [];
    });
    return new Map(subnets.map((subnet) => [subnet.SubnetId, subnet.AvailableIpAddressCount]));
  });

  return {
    async pick(subnets, failingIds = []) {
      const full = await markedFull('');
      const open = subnets.filter(({ id }) => !full.has(id));
      const byZone = Map.groupBy(open, ({ zone }) => zone);
      const free = byZone.size < open.length ? await freeAddresses(open.map(({ id }) => id).join(',')) : undefined;
      const room = ({ id }: Subnet): number => (free?.get(id) ?? 0) - (charged.get(id) ?? 0);
      const isEmptied = ({ id }: Subnet): number => Number(free?.get(id) === 0);
      const isFailing = ({ id }: Subnet): number => Number(failingIds.includes(id));
      const roomier = (a: Subnet, b: Subnet): Subnet =>
        (isEmptied(a) - isEmptied(b) || isFailing(a) - isFailing(b) || room(b) - room(a)) > 0 ? b : a;
      return new Map([...byZone].map(([zone, candidates]) => [zone, candidates.reduce(roomier)]));
    },

    charge: (id, addresses) => void charged.set(id, (charged.get(id) ?? 0) + addresses),

    async markFull(ids) {
      const full = await markedFull('');
      for (const id of new Set(ids)) {
        full.add(id);
        await store.put(FULL_SUBNETS, id, true, clock.now() + SHORTAGE_MS);
      }
    },
  };
}
