import type { Logger } from '@aws-lambda-powertools/logger';
import { CONTROL } from '../../shared/cluster/control.ts';
import type { Kube } from '../../shared/kube/kube.ts';
import { hasStatus, messageOf } from '../../shared/kube/kube.ts';
import { getLease, holdLease } from '../../shared/kube/lease.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { type EpochMs, SECOND_MS } from '../../shared/model/time.ts';
import { type Clock, doze } from '../../shared/platform/clock.ts';

const LEASE_MS = 30 * SECOND_MS;
const BID_EVERY_MS = 3 * SECOND_MS;
/** The rest of the Lease is for a write already on its way, and for clocks that disagree. */
const WRITES_FOR_MS = 20 * SECOND_MS;

export interface Contender {
  readonly kube: Kube;
  readonly deployment: string;
  readonly identity: string;
  readonly clock: Clock;
  readonly logger: Logger;
  /** Acts on the cluster until the signal aborts, writing only while `mayWrite` says so. */
  lead(signal: AbortSignal, mayWrite: () => boolean): Promise<void>;
  /** After each bid that the API server answered. */
  onAnswer(isLeader: boolean): void;
}

interface Term {
  writesUntil: EpochMs;
  end(): Promise<void>;
}

function beginTerm({ clock, lead }: Contender, writesUntil: EpochMs): Term {
  const stopping = new AbortController();
  const term: Term = {
    writesUntil,
    async end() {
      stopping.abort();
      await led;
      term.writesUntil = 0;
    },
  };
  const led = lead(stopping.signal, () => clock.now() < term.writesUntil);
  return term;
}

/**
 * Bids for one cluster's leader Lease, and leads while it holds it, until the signal aborts. The Lease is in the
 * cluster itself, so that copies need share nothing else, and one that cannot reach it holds up no other cluster.
 */
export async function standForElection(candidate: Contender, signal: AbortSignal): Promise<void> {
  const { kube, identity, clock, logger } = candidate;
  const name = { namespace: CONTROL.namespace, name: `${candidate.deployment.replace(/-+$/, '')}-leader` };
  let term: Term | undefined;
  let said: string | undefined;
  function sayOnce(level: 'info' | 'warn', message: string): void {
    if (message !== said) logger[level](message);
    said = message;
  }

  async function bid(): Promise<void> {
    const now = clock.now();
    const before = await getLease(kube, name);
    // Whoever led meanwhile, even briefly, has made all that this copy remembers stale.
    if (term && before?.spec.holderIdentity !== identity) {
      term.writesUntil = 0;
      await term.end();
      term = undefined;
      return;
    }
    const holder = await holdLease(kube, before, { ...name, identity, now, durationMs: LEASE_MS, renewAfterMs: 0 });
    candidate.onAnswer(holder === identity);
    if (holder !== identity) return sayOnce('info', `Standing by while ${holder} leads.`);
    sayOnce('info', 'Leading.');
    term ??= beginTerm(candidate, now + WRITES_FOR_MS);
    term.writesUntil = now + WRITES_FOR_MS;
  }

  while (!signal.aborted) {
    await bid().catch((error) => {
      const fix =
        hasStatus(error, 403) || hasStatus(error, 404) ? ' Apply the output of "joiner manifests" there.' : '';
      sayOnce(
        'warn',
        `Cannot hold Lease ${name.namespace}/${name.name}, so nothing is written. ${messageOf(error)}${fix}`,
      );
    });
    await doze(clock, BID_EVERY_MS, signal);
  }
  if (!term) return;
  await term.end();
  try {
    const held = await getLease(kube, name);
    if (held?.spec.holderIdentity === identity)
      await kube.patch(KIND.lease, held.metadata, { spec: { holderIdentity: null } });
  } catch (error) {
    logger.warn(`Could not give up the Lease, so the next leader waits for it to run out. ${messageOf(error)}`);
  }
}
