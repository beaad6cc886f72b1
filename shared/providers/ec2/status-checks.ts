import { type InstanceStatus, paginateDescribeInstanceStatus } from '@aws-sdk/client-ec2';
import type { MachineFault } from '../../model/machine.ts';
import { type Account, everyItem, paged } from './account.ts';
import { providerIdOf } from './instances.ts';

function faultsOf(status: InstanceStatus, now: number): MachineFault[] {
  const providerId = providerIdOf(status.AvailabilityZone ?? '', status.InstanceId ?? '');
  const failing = Object.entries({ system: status.SystemStatus, instance: status.InstanceStatus })
    .filter(([, summary]) => summary?.Status === 'impaired')
    .map(([check, summary]): MachineFault => {
      const since = summary?.Details?.find((detail) => detail.ImpairedSince)?.ImpairedSince;
      const message = `Its ${check} status check is failing.`;
      return { providerId, kind: 'failing-checks', at: since?.getTime() ?? now, message };
    });
  // A past event stays listed for a week, told apart only by its description.
  const maintenance = (status.Events ?? [])
    .filter(({ Description = '' }) => !/^\[(Completed|Canceled)\]/.test(Description))
    .map(
      ({ Code, NotBefore }): MachineFault => ({
        providerId,
        kind: 'maintenance',
        at: NotBefore?.getTime() ?? now,
        message: `EC2 has scheduled ${Code} for it.`,
      }),
    );
  return [...failing, ...maintenance];
}

/** Asks for the whole account, 1,000 instances a call. By id it would be 100 a call, and one stale id would fail it. */
export async function instanceFaults(account: Account, ids: readonly string[]): Promise<MachineFault[]> {
  if (ids.length === 0) return [];
  const wanted = new Set(ids);
  const pages = paginateDescribeInstanceStatus(paged(account), {});
  return everyItem(pages, (page) =>
    page.InstanceStatuses?.filter(({ InstanceId = '' }) => wanted.has(InstanceId)).flatMap((status) =>
      faultsOf(status, account.clock.now()),
    ),
  );
}
