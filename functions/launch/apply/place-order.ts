import pMap from 'p-map';
import { messageOf } from '../../../shared/kube/kube.ts';
import { markShortages } from '../../../shared/market/market.ts';
import { accountOf } from '../../../shared/model/account.ts';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import { conditionOf } from '../../../shared/model/conditions.ts';
import type { KubeObject } from '../../../shared/model/kinds.ts';
import { LABEL } from '../../../shared/model/labels.ts';
import type { FailingPlace } from '../../../shared/model/market.ts';
import { classKey, classKeyOf, type Market } from '../../../shared/model/market.ts';
import { memo } from '../../../shared/model/memo.ts';
import { LAUNCH } from '../../../shared/model/records/claims.ts';
import { toResources } from '../../../shared/model/resources.ts';
import { UNREGISTERED_TAINT } from '../../../shared/model/taints.ts';
import { type EpochMs, earliest } from '../../../shared/model/time.ts';
import { factsOfClaim, patchClaim, patchClaimStatus, regardingClaim } from '../../../shared/nodeclaims/claim-writes.ts';
import type { LaunchFailure, LaunchOutcome, Provider } from '../../../shared/providers/provider.ts';
import { classKindOf } from '../../../shared/providers/registry.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import { eachAlone, hasTimeLeft } from '../../../shared/runtime/loop.ts';
import { labelsOfClaim } from '../decide/choices.ts';
import type { Order } from '../decide/orders.ts';
import { afterShortfall } from '../decide/shortfall.ts';
import { handOut, launchRecordOf } from './bind.ts';

const CONDITION_REASON: Readonly<Record<LaunchFailure['kind'], string>> = {
  capacity: 'InsufficientCapacity',
  quota: 'QuotaExceeded',
  subnet: 'SubnetFull',
  auth: 'Unauthorized',
  throttled: 'Throttled',
  invalid: 'InvalidRequest',
  wait: 'AwaitingProvider',
  unknown: 'OutcomeUnknown',
};

/** A write that throws may still have been made, so then nothing is sent: the next pass counts the id's claims. */
async function stamp(
  pass: Pass,
  claims: readonly NodeClaim[],
  id: string,
  nodeClass: KubeObject,
): Promise<NodeClaim[]> {
  const write = (claim: NodeClaim) =>
    patchClaim(pass, claim, {
      labels: { [LABEL.account]: accountOf(nodeClass) ?? null },
      annotations: LAUNCH.write({ id, failures: launchRecordOf(claim).failures }),
    });
  return (await pMap(claims, write, { concurrency: 16, stopOnError: false })).filter((claim) => claim !== undefined);
}

async function recordShortfall(
  pass: Pass,
  claims: readonly NodeClaim[],
  { failures, spent = false }: LaunchOutcome,
  replayed: boolean,
): Promise<EpochMs | undefined> {
  const now = pass.clock.now();
  const shortages = failures.flatMap((failure) => failure.shortages);
  const shortfall = { kinds: failures.map(({ kind }) => kind), spent, marked: shortages.length > 0, replayed };
  const { kind, code, message } = failures[0] ?? { kind: 'unknown', code: 'NoReason', message: 'It gave no reason.' };
  const reason = CONDITION_REASON[kind];
  const change = { type: 'Launched', status: 'Unknown', reason, message: `${code}: ${message}` } as const;
  const times: EpochMs[] = [];
  const retryAt = await eachAlone(pass, claims, async (claim) => {
    const record = afterShortfall(launchRecordOf(claim), shortfall, now);
    times.push(record.retryAt ?? now);
    const written = await patchClaim(pass, claim, { annotations: LAUNCH.write(record) });
    if (written && conditionOf(written, 'Launched')?.message !== change.message) {
      await patchClaimStatus(pass, written, [change, { ...change, type: 'Ready' }]);
    }
  });
  const [first] = claims;
  if (first && kind !== 'wait') {
    pass.report({
      reason: 'LaunchFailed',
      message: change.message,
      regarding: claims.slice(0, 5).map(regardingClaim),
      facts: { nodePool: factsOfClaim(first).nodePool, kind, cause: change.reason, code, nodeClaims: claims.length },
    });
  }
  return earliest([retryAt, ...times]);
}

interface Call {
  readonly provider: Provider;
  readonly nodeClass: KubeObject;
  readonly launchId: string;
  readonly sample: NodeClaim;
  readonly count: number;
  readonly least?: number;
  readonly avoid?: readonly FailingPlace[];
}

async function call(
  pass: Pass,
  { choices, ranked }: Order,
  { provider, sample, ...request }: Call,
): Promise<LaunchOutcome> {
  const { taints = [], startupTaints = [] } = sample.spec;
  try {
    return await provider.launch({
      ...request,
      choices,
      ranked,
      clusterUid: pass.clusterUid,
      nodePool: sample.metadata.labels[LABEL.nodePool],
      labels: labelsOfClaim(sample),
      requests: toResources(sample.spec.resources?.requests),
      taints: [...taints, ...startupTaints, UNREGISTERED_TAINT],
    });
  } catch (error) {
    const code = error instanceof Error ? error.name : 'Error';
    return { machines: [], failures: [{ kind: 'unknown', code, message: messageOf(error), shortages: [] }] };
  }
}

/** Sends the orders of one pass. Gives the time for the next try of any that fell short. */
export async function placeOrders(pass: Pass, orders: readonly Order[], market: Market): Promise<EpochMs | undefined> {
  const classes = new Map<string, Promise<KubeObject | undefined>>();
  const throttled = new Set<string>();
  const times: (EpochMs | undefined)[] = [];

  function classOf({ spec: { nodeClassRef: ref } }: NodeClaim): Promise<KubeObject | undefined> {
    const kind = classKindOf(ref);
    return memo(classes, classKey(ref), async () => kind && pass.kube.get(kind, ref));
  }

  async function place(order: Order): Promise<void> {
    const { replay } = order;
    const nodeClass = order.claims[0] && (await classOf(order.claims[0]));
    const provider = nodeClass && pass.providers.forClass(nodeClass);
    if (!nodeClass || !provider || throttled.has(provider.scope)) return;
    // An id means nothing in another account. The launch deadline ends such a claim.
    if (replay && order.claims.some((claim) => pass.providers.forClaim(claim)?.scope !== provider.scope)) return;
    const launchId = replay?.id ?? pass.newId(24);
    const claims = replay ? order.claims : await stamp(pass, order.claims, launchId, nodeClass);
    const [sample] = claims;
    if (!sample || !hasTimeLeft(pass)) return pass.wake('launch');

    const count = replay?.count ?? claims.length;
    const avoid = market.get(classKeyOf(sample))?.failingPlaces;
    const outcome = await call(pass, order, {
      provider,
      nodeClass,
      launchId,
      sample,
      count,
      least: order.least && Math.min(order.least, count),
      avoid,
    });
    if (outcome.failures.some(({ kind }) => kind === 'throttled')) throttled.add(provider.scope);
    const machines = outcome.machines.filter(({ id }) => !replay?.taken.has(id));
    const unserved = await handOut(pass, { claims, machines, resumed: replay !== undefined }, market);
    times.push(await recordShortfall(pass, unserved, outcome, replay !== undefined));
    const shortages = outcome.failures.flatMap(({ shortages }) => shortages);
    // The marks come last: they change the choices, and a replay after a crash must ask for the same ones.
    await markShortages(pass, shortages);
  }

  return earliest([await eachAlone(pass, orders, place), ...times]);
}
