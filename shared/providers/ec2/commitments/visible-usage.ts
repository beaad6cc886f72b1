import { type Instance, paginateDescribeInstances } from '@aws-sdk/client-ec2';
import { mergedUsage, type Usage } from '../../../model/commitments.ts';
import { canonicalJson } from '../../../model/digest.ts';
import { MINUTE_MS } from '../../../model/time.ts';
import { everyItem, paged, type RegionAccess } from '../account.ts';
import type { Catalog } from '../catalog/instance-spec.ts';

/** Time enough for a cluster to see that it has taken another's spare hour, and to give it up. */
const NEW_FOR_MS = 15 * MINUTE_MS;

/** The Linux on-demand instances of a whole account and region, apart by whether they are this cluster's nodes. */
export async function fetchUsage(
  access: RegionAccess,
  catalog: Catalog,
  { isOwn, yields }: Record<'isOwn' | 'yields', (instance: Instance) => boolean>,
): Promise<Record<'own' | 'others', Usage[]>> {
  const pages = paginateDescribeInstances(paged(access), {
    Filters: [{ Name: 'instance-state-name', Values: ['pending', 'running'] }],
  });
  const instances = (
    await everyItem(pages, (page) => page.Reservations?.flatMap(({ Instances = [] }) => Instances))
  ).filter(
    ({ InstanceLifecycle, PlatformDetails = 'Linux/UNIX', Placement }) =>
      !InstanceLifecycle && PlatformDetails === 'Linux/UNIX' && (Placement?.Tenancy ?? 'default') === 'default',
  );
  const usageOf = (some: readonly Instance[]) =>
    mergedUsage(
      some.flatMap((instance) => {
        const { InstanceType: type = '', Placement, LaunchTime } = instance;
        const listPrice = catalog.onDemandPrices[type];
        const isNew = access.clock.now() - (LaunchTime?.getTime() ?? 0) < NEW_FOR_MS;
        return listPrice
          ? {
              type,
              zone: Placement?.AvailabilityZone ?? '',
              count: 1,
              listPrice,
              yields: (isNew && yields(instance)) || undefined,
            }
          : [];
      }),
    ).sort((a, b) => canonicalJson(a).localeCompare(canonicalJson(b)));
  return { own: usageOf(instances.filter(isOwn)), others: usageOf(instances.filter((each) => !isOwn(each))) };
}
