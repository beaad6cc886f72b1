import type { Report } from '../../events/report.ts';
import type { LoopName } from '../../events/wake.ts';
import { IdentityError } from '../cluster/identity.ts';
import type { ClusterConfig } from '../deployment/cluster-config.ts';
import { isOutage, messageOf } from '../kube/kube.ts';
import { type EpochMs, earliest, MINUTE_MS, SECOND_MS } from '../model/time.ts';
import { type LeaseRequest, type PassOutcome, takeLoopLease } from '../state/leases.ts';
import { recordLastPass } from './last-pass.ts';
import type { Loop, NextLook } from './loop.ts';
import { beginPass, type OpenPass } from './pass.ts';
import type { Ports } from './ports.ts';
import { sendReports } from './reports.ts';

/** A wake this soon after a pass began, or one that finds a pass under way, counts toward the WakeRate alarm. */
const RAPID_WITHIN_MS = 2 * SECOND_MS;
const MAX_RETRY_MS = 8 * SECOND_MS;
/** After this long a fault is no blip, and the schedule's tick is retry enough. */
const RETRY_FOR_MS = 15 * MINUTE_MS;

/** Waits as long again as it has been failing, which doubles the gaps without a counter. */
function retryOutcome(failingSince: EpochMs, now: EpochMs): PassOutcome {
  const failingMs = now - failingSince;
  return { failingSince, lookAgainAt: failingMs < RETRY_FOR_MS ? now + Math.min(failingMs, MAX_RETRY_MS) : undefined };
}

function reportOf(loop: LoopName, error: unknown): Report {
  const message = messageOf(error);
  if (error instanceof IdentityError)
    return { reason: 'ClusterIdentityChanged', message, regarding: [], facts: error.facts };
  const reason = isOutage(error) ? 'ClusterUnreachable' : 'PassFailed';
  return { reason, message: `The ${loop} pass failed, and is tried again. ${message}`, regarding: [], facts: { loop } };
}

async function look<Input, Decision extends NextLook>(
  ports: Ports,
  loop: Loop<Input, Decision>,
  pass: OpenPass,
  input: Input,
): Promise<EpochMs | undefined> {
  const now = pass.clock.now();
  const decision = loop.decide(input, { now, settings: pass.cluster.settings });
  ports.meter.decided?.(pass.cluster.name, loop.loop, pass.clock.now() - now);
  const pauseEndsAt = earliest(pass.pauses.map(({ until }) => until));
  try {
    if (pass.mode !== 'observe') {
      return earliest([decision.lookAgainAt, pauseEndsAt, (await loop.apply(pass, decision, input))?.lookAgainAt]);
    }
    for (const report of loop.preview?.(decision) ?? []) pass.report(report);
    // Nothing was done, so what is due now will still be due then.
    return decision.lookAgainAt && Math.max(decision.lookAgainAt, now + MINUTE_MS);
  } finally {
    await loop.record?.(pass, decision, input);
  }
}

/** One pass under the loop's lease. It throws only if the lease or timer could not be kept. */
export async function runPass<Input, Decision extends NextLook>(
  ports: Ports,
  loop: Loop<Input, Decision>,
  cluster: ClusterConfig,
  request: Omit<LeaseRequest, 'loop' | 'cluster'>,
): Promise<void> {
  const lease = await takeLoopLease(ports, { ...request, loop: loop.loop, cluster: cluster.name });
  const sinceLastLookMs = ports.clock.now() - (lease?.leaseTable.lease(loop.loop).lookedAt ?? 0);
  if (lease ? sinceLastLookMs < RAPID_WITHIN_MS : !request.timers) ports.meter.measure(cluster.name, 'RapidWakes', 1);
  if (!lease) return;

  let pass: OpenPass | undefined;
  let input: Input | undefined;
  let failure: Report | undefined;
  let outcome: PassOutcome;
  try {
    pass = await beginPass(ports, cluster, lease.leaseTable, request.until);
    // One loop says it for all of them.
    if (pass.otherController && loop.loop === 'provision') pass.report(pass.otherController);
    input = await loop.read(pass);
    outcome = { lookAgainAt: await look(ports, loop, pass, input) };
  } catch (error) {
    failure = reportOf(loop.loop, error);
    if (failure.reason === 'PassFailed') ports.logger.error(failure.message, { cluster: cluster.name, error });
    outcome = retryOutcome(lease.failingSince ?? ports.clock.now(), ports.clock.now());
  }

  // The lease goes first, so that the next pass need not wait for Events to be written.
  try {
    await lease.end(outcome);
  } finally {
    if (failure && pass) pass.report(failure);
    else if (failure) {
      const logger = ports.logger.createChild({ persistentKeys: { cluster: cluster.name } });
      await sendReports(ports, { cluster: cluster.name, logger, observing: cluster.mode === 'observe' }, [failure]);
    }
    await Promise.all([
      pass?.close(),
      pass && input && loop.summary && recordLastPass(pass, loop.summary(input, cluster.settings)),
    ]);
  }
}
