import { DescribeAvailabilityZonesCommand } from '@aws-sdk/client-ec2';
import { z } from 'zod';
import { HOUR_MS } from '../../model/time.ts';
import { type Account, ec2Of, homeOf, type RegionAccess } from './account.ts';
import type { Zone } from './catalog/instance-spec.ts';
import { datedRecord, recent } from './recent.ts';

export const ZONES = datedRecord('ec2-zones', z.array(z.object({ name: z.string(), id: z.string() })));

export async function describeZones(access: RegionAccess): Promise<Zone[]> {
  const { AvailabilityZones = [] } = await ec2Of(access).send(new DescribeAvailabilityZonesCommand({}));
  return AvailabilityZones.map(({ ZoneName = '', ZoneId = '' }) => ({ name: ZoneName, id: ZoneId }));
}

export const zonesOf = (account: Account): Promise<Zone[]> =>
  recent(account, ZONES, HOUR_MS, () => describeZones(account));

/** One account's `us-east-1a` can be another's `us-east-1c`. Labels always use the names of the cluster's own. */
export interface ZoneNames {
  idOf(localName: string): string | undefined;
  clusterNameOf(localName: string): string;
  localNameOf(clusterName: string): string;
}

export async function zoneNamesOf(account: Account): Promise<ZoneNames> {
  const local = await zonesOf(account);
  const home = account.alias ? await zonesOf(homeOf(account)) : local;
  const idIn = (zones: typeof local, name: string) => zones.find((zone) => zone.name === name)?.id;
  const nameIn = (zones: typeof local, id?: string) => zones.find((zone) => zone.id === id)?.name;
  return {
    idOf: (name) => idIn(local, name),
    clusterNameOf: (name) => nameIn(home, idIn(local, name)) ?? name,
    localNameOf: (name) => nameIn(local, idIn(home, name)) ?? name,
  };
}
