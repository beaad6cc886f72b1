import { StartInstancesCommand } from '@aws-sdk/client-ec2';
import { messageOf } from '../../kube/kube.ts';
import type { Machine } from '../../model/machine.ts';
import type { LaunchFailure } from '../provider.ts';
import { type Account, codeOf } from './account.ts';
import { SingleAttemptEc2Client } from './fleet.ts';
import { kindOf, SHORTAGE_MS, wasRefused } from './launch-failures.ts';

export async function startStopped(
  account: Account,
  { id, instanceType, zone }: Machine,
): Promise<LaunchFailure | undefined> {
  try {
    await account.aws
      .client(SingleAttemptEc2Client, account.target)
      .send(new StartInstancesCommand({ InstanceIds: [id] }));
    return undefined;
  } catch (error) {
    const [code, message] = [codeOf(error), messageOf(error)];
    // A want of capacity comes as a server error, and is as sure an answer as any refusal.
    const kind = kindOf(code, message) === 'capacity' || wasRefused(error) ? kindOf(code, message) : 'unknown';
    const shortage = {
      scope: account.scope,
      instanceType,
      zone,
      capacityType: 'on-demand',
      reason: code,
      forMs: SHORTAGE_MS,
    } as const;
    return { kind, code, message, shortages: kind === 'capacity' || kind === 'unknown' ? [shortage] : [] };
  }
}
