import { markShortages } from '../../shared/market/market.ts';
import type { NodeClaim } from '../../shared/model/api/node-claim.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { readNode } from '../../shared/model/kubernetes/node.ts';
import { DO_NOT_DISRUPT, LABEL } from '../../shared/model/labels.ts';
import type { CapacityType, Shortage } from '../../shared/model/market.ts';
import { pauseOn } from '../../shared/model/pauses.ts';
import { isDeleting } from '../../shared/model/records/claims.ts';
import { MINUTE_MS } from '../../shared/model/time.ts';
import { type Notice, REPLACE_ON_REBALANCE } from '../../shared/nodeclaims/decide/interruption.ts';
import { machineIdOf } from '../../shared/nodeclaims/find-machines.ts';
import { interruptClaim, reportInterruption } from '../../shared/nodeclaims/interrupt-claim.ts';
import { getClaim, listClaims } from '../../shared/nodeclaims/list-claims.ts';
import type { Pass } from '../../shared/runtime/loop.ts';
import { readPool } from '../../shared/view/karpenter.ts';
import type { NoticeLocation } from './locate.ts';

const AVOID_FOR_MS = 3 * MINUTE_MS;
const MAX_RACES = 4;

const RUNS_SHORT: Partial<Record<Notice['reason'], CapacityType>> = {
  SpotInterrupted: 'spot',
  SpotRebalanceRecommendation: 'spot',
  CapacityReservationInstanceInterrupted: 'reserved',
};

/** By machine id. A tag spares the API server a list of every claim. */
async function findClaims(
  pass: Pass,
  { scope, machines }: NoticeLocation,
  byTag: boolean,
): Promise<Map<string, NodeClaim>> {
  const provider = pass.providers.all.find((each) => each.scope === scope);
  const names = machines?.flatMap(({ claimName }) => claimName ?? []) ?? [];
  const claims =
    byTag && names.length === machines?.length
      ? await Promise.all(names.map((name) => getClaim(pass, name)))
      : await listClaims(pass);
  return new Map(
    claims.flatMap((claim) => {
      const id = claim && provider && pass.providers.forClaim(claim)?.scope === scope && machineIdOf(provider, claim);
      return id ? [[id, claim]] : [];
    }),
  );
}

/** A recommendation is no emergency, so whatever forbids voluntary disruption forbids this too. */
async function replacesAhead(pass: Pass, { metadata, status }: NodeClaim): Promise<boolean> {
  const name = metadata.labels[LABEL.nodePool];
  if (name === undefined || pauseOn(pass.pauses, name) || pass.mode !== 'active') return false;
  const pool = await pass.kube.get(KIND.nodePool, { name });
  if (!pool || readPool(pool).metadata.annotations[REPLACE_ON_REBALANCE] !== 'true') return false;
  const node = status.nodeName === undefined ? undefined : await pass.kube.get(KIND.node, { name: status.nodeName });
  return !node || readNode(node).annotations[DO_NOT_DISRUPT] !== 'true';
}

function shortageOf(scope: string, { reason }: Notice, { metadata: { labels } }: NodeClaim): Shortage[] {
  const capacityType = RUNS_SHORT[reason];
  const [instanceType, zone] = [labels[LABEL.instanceType], labels[LABEL.zone]];
  return capacityType && instanceType && zone
    ? [{ scope, instanceType, zone, capacityType, reason, forMs: AVOID_FOR_MS }]
    : [];
}

async function act(pass: Pass, notice: Notice, first: NodeClaim): Promise<'going' | 'noted'> {
  let claim: NodeClaim | undefined = first;
  for (let races = 0; claim; races++) {
    if (races === MAX_RACES) throw new Error(`NodeClaim ${claim.metadata.name} keeps changing.`);
    const outcome = await interruptClaim(pass, claim, notice);
    if (outcome !== 'conflict') return outcome;
    claim = await getClaim(pass, claim.metadata.name);
  }
  return 'noted';
}

/** Handles the notices for one account of one cluster, and gives the error of each that must come again. */
export async function respond(pass: Pass, place: NoticeLocation, byTag: boolean): Promise<Map<Notice, unknown>> {
  const claims = await findClaims(pass, place, byTag);
  const failures = new Map<Notice, unknown>();
  const cases = place.notices.flatMap((notice) =>
    notice.machineIds.flatMap((id) => claims.get(id) ?? []).map((claim) => ({ notice, claim })),
  );
  const each = <Result>(all: typeof cases, work: (notice: Notice, claim: NodeClaim) => Promise<Result>) =>
    Promise.all(all.map(({ notice, claim }) => work(notice, claim).catch((error) => void failures.set(notice, error))));

  const acts = await each(cases, async (notice, claim) => {
    const advisory = notice.reason === 'SpotRebalanceRecommendation';
    if (pass.mode !== 'observe' && (!advisory || (await replacesAhead(pass, claim)))) return true;
    if (!isDeleting(claim)) reportInterruption(pass, claim, notice, false);
    return false;
  });
  const urgent = cases.filter((_, index) => acts[index]);
  // First, so that the replacement is not bought from the offering that is running out.
  await markShortages(
    pass,
    urgent.flatMap(({ notice, claim }) => shortageOf(place.scope, notice, claim)),
  ).catch((error: unknown) => pass.logger.warn('The interrupted offerings could not be marked.', { error }));
  const outcomes = await each(urgent, (notice, claim) => act(pass, notice, claim));
  if (outcomes.includes('going')) await Promise.all([pass.wake('provision'), pass.wake('terminate')]);
  return failures;
}
