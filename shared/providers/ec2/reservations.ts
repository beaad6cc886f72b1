import { type CapacityReservation, paginateDescribeCapacityReservations } from '@aws-sdk/client-ec2';
import { MINUTE_MS, toTimestamp } from '../../model/time.ts';
import { type Account, everyItem, paged } from './account.ts';
import type { CapacityReservationSelectorTerm } from './api/ec2-selectors.ts';
import type { ResolvedReservation } from './catalog/class-offers.ts';
import type { Ec2Class } from './catalog/ec2-class.ts';
import type { Reservation } from './catalog/instance-types.ts';
import { distinctById } from './network.ts';
import { fromTagList } from './tags.ts';
import { zoneNamesOf } from './zones.ts';

/** EC2 starts to end a capacity block's instances half an hour early. */
const BLOCK_EXPIRING_MS = 40 * MINUTE_MS;

function selects(term: CapacityReservationSelectorTerm, found: CapacityReservation): boolean {
  if (term.id) return term.id === found.CapacityReservationId;
  const tags = fromTagList(found.Tags);
  return (
    (term.ownerID ?? found.OwnerId) === found.OwnerId &&
    (term.instanceMatchCriteria ?? found.InstanceMatchCriteria) === found.InstanceMatchCriteria &&
    Object.entries(term.tags ?? {}).every(([key, value]) => (value === '*' ? key in tags : tags[key] === value))
  );
}

export interface FoundReservation extends Reservation {
  readonly status: ResolvedReservation;
}

/** The active reservations that a class selects and that its nodes could run in. */
export async function findReservations(account: Account, { spec, setup }: Ec2Class): Promise<FoundReservation[]> {
  const terms = spec.capacityReservationSelectorTerms;
  if (!terms) return [];
  const zones = await zoneNamesOf(account);
  // There is no filter for ids, and naming one that has gone fails the call, so the terms are matched here.
  const pages = paginateDescribeCapacityReservations(paged(account), {
    Filters: [{ Name: 'state', Values: ['active'] }],
  });
  const usable = (await everyItem(pages, (page) => page.CapacityReservations))
    .filter((found) => terms.some((term) => selects(term, found)) && found.Tenancy !== 'dedicated')
    .filter(({ InstancePlatform = '' }) => InstancePlatform.startsWith('Windows') === (setup.system === 'windows'));
  return distinctById(
    usable.map((found): FoundReservation => {
      const {
        CapacityReservationId: id = '',
        InstanceType: instanceType = '',
        Interruptible: interruptible = false,
      } = found;
      const kind = found.ReservationType === 'capacity-block' ? 'capacity-block' : 'default';
      const endsAt = found.EndDate?.getTime();
      const expiring = kind === 'capacity-block' && (endsAt ?? Infinity) - account.clock.now() < BLOCK_EXPIRING_MS;
      const zone = zones.clusterNameOf(found.AvailabilityZone ?? '');
      const status: ResolvedReservation = {
        id,
        instanceType,
        interruptible,
        availabilityZone: zone,
        instanceMatchCriteria: found.InstanceMatchCriteria ?? 'open',
        ownerID: found.OwnerId ?? '',
        endTime: endsAt === undefined ? undefined : toTimestamp(endsAt),
        reservationType: kind,
        state: expiring ? 'expiring' : 'active',
      };
      const available = found.AvailableInstanceCount ?? 0;
      return { id, instanceType, zone, kind, interruptible, expiring, available, status };
    }),
  );
}
