import type { Report } from '../../../events/report.ts';
import { markShortages } from '../../../shared/market/market.ts';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import { KIND } from '../../../shared/model/kinds.ts';
import { LABEL } from '../../../shared/model/labels.ts';
import type { Market } from '../../../shared/model/market.ts';
import { awaitedStandbyOf, isDeleting, LAUNCH } from '../../../shared/model/records/claims.ts';
import { type EpochMs, earliest } from '../../../shared/model/time.ts';
import { patchClaim } from '../../../shared/nodeclaims/claim-writes.ts';
import type { Provider } from '../../../shared/providers/provider.ts';
import { eachAlone, type Pass } from '../../../shared/runtime/loop.ts';
import { MOST_START_TRIES, type Start, type Starts } from '../decide/standby/starts.ts';
import type { StandbyReading } from '../read-standby.ts';
import { bind, launchRecordOf } from './bind.ts';

export const standbyFailed = (nodePool: string, code: string, message: string): Report => ({
  reason: 'StandbyFailed',
  message,
  regarding: [{ kind: KIND.nodePool.kind, name: nodePool }],
  facts: { nodePool, code },
});

async function release(pass: Pass, claim: NodeClaim): Promise<void> {
  await patchClaim(pass, claim, { annotations: LAUNCH.write({ failures: launchRecordOf(claim).failures + 1 }) });
  await pass.wake(isDeleting(claim) ? 'terminate' : 'launch');
}

async function start(
  pass: Pass,
  { claim, machine }: Start,
  provider: Provider | undefined,
  market: Market,
): Promise<void> {
  const isRepeat = awaitedStandbyOf(claim) !== undefined;
  const record = { standby: machine.id, failures: launchRecordOf(claim).failures };
  const labels = { [LABEL.account]: machine.labels[LABEL.account] ?? null };
  const stamped = isRepeat ? claim : await patchClaim(pass, claim, { labels, annotations: LAUNCH.write(record) });
  if (!stamped || !provider?.standby) return pass.wake('launch');

  const failure = await provider.standby.start(machine);
  const now = pass.clock.now();
  if (!failure) return bind(pass, stamped, { ...machine, launchedAt: now }, market);

  const message = `Standby instance ${machine.id} did not start. ${failure.code}: ${failure.message}`;
  pass.report(standbyFailed(machine.standby?.pool ?? '', failure.code, message));
  // A refusal of this call says nothing of an earlier one whose answer was lost, unless it shows the instance to be stopped.
  const isStopped = failure.kind === 'capacity' || (failure.kind !== 'unknown' && !isRepeat);
  const failures = record.failures + 1;
  if (isStopped || failures >= MOST_START_TRIES) await markShortages(pass, failure.shortages);
  if (isStopped) return release(pass, stamped);
  await patchClaim(pass, stamped, { annotations: LAUNCH.write({ ...record, failures }) });
}

export async function startStandby(
  pass: Pass,
  starts: Starts,
  reading: StandbyReading | undefined,
  market: Market,
): Promise<EpochMs | undefined> {
  const times = await Promise.all([
    eachAlone(pass, starts.start, (each) => start(pass, each, reading?.providers.get(each.machine.id), market)),
    eachAlone(pass, starts.bind, ({ claim, machine }) =>
      bind(pass, claim, { ...machine, launchedAt: pass.clock.now() }, market),
    ),
    eachAlone(pass, starts.release, (claim) => release(pass, claim)),
  ]);
  if (starts.bind.some(({ claim }) => isDeleting(claim))) await pass.wake('terminate');
  return earliest(times);
}
