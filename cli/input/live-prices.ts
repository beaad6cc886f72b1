import { messageOf } from '../../shared/kube/kube.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import type { Commitments } from '../../shared/model/commitments.ts';
import { createAwsAccess } from '../../shared/platform/aws.ts';
import { commitmentsIn } from '../../shared/providers/ec2/catalog/commitments.ts';
import type { Catalog } from '../../shared/providers/ec2/catalog/instance-spec.ts';
import type { OfflineOptions } from '../../shared/providers/ec2/catalog/offline-market.ts';
import { fetchPurchased } from '../../shared/providers/ec2/commitments/purchased.ts';
import { fetchUsage } from '../../shared/providers/ec2/commitments/visible-usage.ts';
import { instanceIdOf } from '../../shared/providers/ec2/instances.ts';
import { fetchCatalog } from '../../shared/providers/ec2/live-catalog.ts';
import { describeZones } from '../../shared/providers/ec2/zones.ts';
import { clockOf, type Host, progress } from '../host.ts';
import type { Remarks } from './manifests.ts';

/** The catalog that the controller would use. If AWS cannot be asked it gives nothing, and says why. */
export async function fetchPrices(
  host: Host,
  region: string,
  nodeZones: readonly string[],
  remarks: Remarks,
): Promise<OfflineOptions> {
  progress(host, `Asking AWS for prices in ${region}...`);
  const aws = createAwsAccess({ ...host.outside?.aws, region, sessionName: 'joiner-plan' });
  const access = { aws, target: { region }, clock: clockOf(host) };
  try {
    const all = await describeZones(access);
    const used = all.filter(({ name }) => nodeZones.includes(name));
    const catalog = await fetchCatalog(access);
    remarks.assume(`Prices are AWS's list prices for ${region}  just now.`);
    return { catalog, zones: used.length > 0 ? used : all };
  } catch (error) {
    remarks.warn(`AWS could not be asked for prices, so the bundled ones are used: ${messageOf(error)}`);
    return {};
  }
}

/** The account's commitments, and what takes them besides this cluster's claims. */
export async function fetchCommitments(
  host: Host,
  catalog: Catalog,
  { claims }: ClusterView,
  remarks: Remarks,
): Promise<Pick<Commitments, 'items' | 'others'> | undefined> {
  const { region } = catalog;
  const access = {
    aws: createAwsAccess({ ...host.outside?.aws, region, sessionName: 'joiner-plan' }),
    target: { region },
    clock: clockOf(host),
  };
  try {
    const items = commitmentsIn(await fetchPurchased(access), catalog);
    if (items.length === 0) return undefined;
    const own = new Set(claims.map(({ status }) => instanceIdOf(status.providerID)));
    remarks.assume(
      `Only instances in this account and ${region} use its commitments. If others do, add --set commitmentShare=SHARE.`,
    );
    return {
      items,
      others: (
        await fetchUsage(access, catalog, { isOwn: ({ InstanceId }) => own.has(InstanceId), yields: () => false })
      ).others,
    };
  } catch (error) {
    remarks.warn(
      `Savings Plans and Reserved Instances could not be read, so list prices are used: ${messageOf(error)}`,
    );
    return undefined;
  }
}
