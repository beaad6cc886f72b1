import pMap from 'p-map';
import { LOOPS } from '../../events/wake.ts';
import type { ClusterConfig } from '../../shared/deployment/cluster-config.ts';
import { namesOf } from '../../shared/deployment/names.ts';
import { InputError } from '../../shared/model/input-error.ts';
import { type EpochMs, formatDuration, SECOND_MS } from '../../shared/model/time.ts';
import { readLastPass } from '../../shared/runtime/last-pass.ts';
import { dynamoTable } from '../../shared/state/backends/dynamodb.ts';
import { ssmDirectory } from '../../shared/state/backends/ssm.ts';
import { isRelayCurrent, peekLeaseTable } from '../../shared/state/lease-table.ts';
import { createStore } from '../../shared/state/store.ts';
import { connectDeployment } from '../deployment.ts';
import type { Host } from '../host.ts';
import type { ClusterStatus } from './cluster-status.ts';

/** Reads what the deployment's own passes recorded, so it needs AWS credentials and no kubeconfig. */
export async function deploymentReader(
  host: Host,
  deployment: string,
  given?: string,
): Promise<() => Promise<ClusterStatus[]>> {
  const { aws, clock, logger, newId, region } = await connectDeployment(host, given);
  const names = namesOf(deployment);
  const table = dynamoTable(aws, names.table);
  const directory = ssmDirectory(aws, names.clustersPath, clock, logger);
  const secondsSince = (at?: EpochMs) =>
    at === undefined ? undefined : Math.max(0, Math.round((clock.now() - at) / SECOND_MS));

  async function statusOf({ name, mode }: ClusterConfig): Promise<ClusterStatus> {
    const [leaseTable, lastPass] = await Promise.all([
      peekLeaseTable(table, name),
      readLastPass(createStore({ table, clock, newId }, name)),
    ]);
    const {
      at,
      note,
      stalls = [],
      ...seen
    } = lastPass ?? { mode, paused: false, at: undefined, stalls: [], note: 'No pass has seen it yet.' };
    const failing = LOOPS.flatMap((loop) => {
      const since = leaseTable.lease(loop).failingSince;
      return since === undefined ? [] : `${loop} (${formatDuration(clock.now() - since)})`;
    });
    const problems = [
      note,
      failing.length > 0 && `Passes are failing: ${failing.join(', ')}. The functions' logs say why.`,
      leaseTable.relay &&
        !isRelayCurrent(leaseTable, clock.now()) &&
        'The relay is silent, so Joiner reacts only once a minute.',
      ...stalls,
    ].filter((each) => typeof each === 'string');
    const relayAgeSeconds = secondsSince(leaseTable.relay?.currentAt);
    return { cluster: name, ...seen, relayAgeSeconds, ageSeconds: secondsSince(at), problems };
  }

  return async () => {
    const clusters = await directory.all();
    if (clusters.length > 0) return pMap(clusters, statusOf, { concurrency: 16 });
    const fix = 'Check its name, --region and your AWS account.';
    throw new InputError({ where: `Deployment ${deployment}`, problem: `It has no clusters in ${region}.`, fix });
  };
}
