import { messageOf } from '../../shared/kube/kube.ts';
import { createAwsAccess } from '../../shared/platform/aws.ts';
import type { OfflineOptions } from '../../shared/providers/ec2/catalog/offline-market.ts';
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
    remarks.assume(`Prices are AWS's list prices for ${region} just now, without Savings Plans or other discounts.`);
    return { catalog, zones: used.length > 0 ? used : all };
  } catch (error) {
    remarks.warn(`AWS could not be asked for prices, so the bundled ones are used: ${messageOf(error)}`);
    return {};
  }
}
