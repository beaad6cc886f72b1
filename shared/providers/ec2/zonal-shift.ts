import { ARCZonalShiftClient, GetManagedResourceCommand } from '@aws-sdk/client-arc-zonal-shift';
import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { z } from 'zod';
import type { Offering } from '../../model/market.ts';
import { MINUTE_MS, SECOND_MS } from '../../model/time.ts';
import type { ResolvedClass } from '../provider.ts';
import type { Account } from './account.ts';
import { codeOf, homeOf, unless } from './account.ts';
import { datedRecord, recent } from './recent.ts';
import { zonesOf } from './zones.ts';

const shifts = z.array(z.object({ zoneId: z.string(), until: z.number().optional() }));

/** The ARN of a cluster that has zonal shift turned on, and otherwise empty. */
export const SHIFTABLE_CLUSTER = datedRecord('eks-zonal-shift', z.string());
export const ZONAL_SHIFTS = datedRecord('zonal-shifts', shifts);

async function shiftableArn({ aws, target }: Account, name: string): Promise<string> {
  const { cluster } = await aws.client(EKSClient, target).send(new DescribeClusterCommand({ name }));
  return (cluster?.zonalShiftConfig?.enabled && cluster.arn) || '';
}

async function fetchShifts({ aws, target }: Account, resourceIdentifier: string): Promise<z.infer<typeof shifts>> {
  const request = aws.client(ARCZonalShiftClient, target).send(new GetManagedResourceCommand({ resourceIdentifier }));
  const { zonalShifts = [], autoshifts = [] } = (await unless(/^ResourceNotFound/, request)) ?? {};
  return [...zonalShifts, ...autoshifts.map((shift) => ({ ...shift, expiryTime: undefined }))]
    .filter(({ appliedStatus }) => appliedStatus === 'APPLIED')
    .map(({ awayFrom = '', expiryTime }) => ({ zoneId: awayFrom, until: expiryTime?.getTime() }));
}

/** By the cluster's own names. Undefined for a cluster that cannot be shifted. */
async function shiftedZones(account: Account): Promise<string[] | undefined> {
  const [home, name] = [homeOf(account), account.eksName];
  const arn = name && (await recent(home, SHIFTABLE_CLUSTER, 5 * MINUTE_MS, () => shiftableArn(home, name)));
  if (!arn) return undefined;
  const [all, zones] = await Promise.all([
    recent(home, ZONAL_SHIFTS, 30 * SECOND_MS, () => fetchShifts(home, arn)),
    zonesOf(home),
  ]);
  const current = all.filter(({ until = Infinity }) => until > home.clock.now());
  return zones.filter(({ id }) => current.some(({ zoneId }) => zoneId === id)).map((zone) => zone.name);
}

/** Takes the zones that the cluster has shifted away from off sale. Not knowing of any stops no launch. */
export async function underZonalShift(account: Account, resolved: ResolvedClass): Promise<ResolvedClass> {
  let zones: string[] | undefined;
  try {
    zones = await shiftedZones(account);
  } catch (error) {
    const warning = `Zonal shifts cannot be read (${codeOf(error)}), so none is followed. Joiner's role needs eks:DescribeCluster and arc-zonal-shift:GetManagedResource.`;
    return { ...resolved, warnings: [...(resolved.warnings ?? []), warning] };
  }
  if (!zones) return resolved;
  // ARC's events are best effort, and none says that a shift has expired.
  if (zones.length === 0) return { ...resolved, isPolled: true };
  const closed = (offering: Offering): Offering =>
    zones.includes(offering.zone)
      ? { ...offering, unavailable: `A zonal shift has moved the cluster away from ${offering.zone}.` }
      : offering;
  const types = resolved.offer.types.map((type) => ({ ...type, offerings: type.offerings.map(closed) }));
  return { ...resolved, isPolled: true, offer: { ...resolved.offer, types, shiftedZones: zones } };
}
