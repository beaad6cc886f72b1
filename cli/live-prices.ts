import { messageOf } from '../shared/cluster/kube-error.ts';
import type { OfflineOptions } from '../shared/model/catalog/offline-market.ts';
import { fetchCatalog } from '../shared/providers/ec2/live-catalog.ts';
import { describeZones } from '../shared/providers/ec2/zones.ts';
import { createAwsAccess } from '../shared/runtime/aws.ts';
import { clockOf, type Host } from './host.ts';
import type { Remarks } from './input/manifests.ts';
import { progress } from './terminal.ts';

/** The catalog that the controller would use. If AWS cannot be asked it gives nothing, and says why. */
export async function fetchPrices(
  host: Host,
  region: string,
  nodeZones: readonly string[],
  remarks: Remarks,
): Promise<OfflineOptions> {
  progress(host, `Asking AWS for prices in ${region}...`);
  const aws = createAwsAccess({ ...host.outside?.aws, region, sessionName: 'joiner-plan' });
  const reach = { aws, target: { region }, clock: clockOf(host) };
  try {
    const all = await describeZones(reach);
    const used = all.filter(({ name }) => nodeZones.includes(name));
    const catalog = await fetchCatalog(reach);
    remarks.assume(`Prices are AWS's list prices for ${region} just now, without Savings Plans or other discounts.`);
    return { catalog, zones: used.length > 0 ? used : all };
  } catch (error) {
    remarks.warn(`AWS could not be asked for prices, so the bundled ones are used: ${messageOf(error)}`);
    return {};
  }
}
