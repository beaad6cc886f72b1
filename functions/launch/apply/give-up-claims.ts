import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { KIND } from '../../../shared/model/kinds.ts';
import { DO_NOT_DISRUPT } from '../../../shared/model/labels.ts';
import type { Market } from '../../../shared/model/market.ts';
import type { Node } from '../../../shared/model/node.ts';
import { isWorkloadPod } from '../../../shared/model/pod.ts';
import { INITIALIZATION_TIMEOUT } from '../../../shared/model/records/claims.ts';
import { type EpochMs, earliest } from '../../../shared/model/time.ts';
import {
  factsOfClaim,
  patchClaimStatus,
  regardingClaim,
  removeClaim,
} from '../../../shared/nodeclaims/claim-writes.ts';
import { strikesAgainst } from '../../../shared/nodeclaims/decide/brake.ts';
import { recordStrikes } from '../../../shared/nodeclaims/streaks.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import { eachAlone } from '../../../shared/runtime/loop.ts';
import { type GiveUp, mayRepeat } from '../decide/give-up.ts';

interface Known {
  readonly view: Pick<ClusterView, 'pools' | 'nodeClasses' | 'nodes'>;
  readonly market: Market;
}

/** Read live, since a pod may have landed after the snapshot. One that cannot be read counts. */
async function isInUse(pass: Pass, node: Node): Promise<boolean> {
  if (node.annotations[DO_NOT_DISRUPT] === 'true') return true;
  const entries = await pass.entries(KIND.pod, { fieldSelector: `spec.nodeName=${node.name}` });
  return entries.some((entry) => entry.list !== 'pods' || isWorkloadPod(entry.item));
}

const report = (pass: Pass, claim: NodeClaim, reason: GiveUp['reason'], message: string): void =>
  pass.report({ reason, message, regarding: [regardingClaim(claim)], facts: factsOfClaim(claim) });

async function keep(pass: Pass, { claim, message }: GiveUp): Promise<void> {
  const change = { type: 'Initialized', status: 'False', reason: INITIALIZATION_TIMEOUT, message } as const;
  if (!(await patchClaimStatus(pass, claim, [change, { ...change, type: 'Ready' }]))) return pass.wake('launch');
  const kept = `NodeClaim ${claim.metadata.name} is no longer waited for, and its Node stays, as it is in use.`;
  report(pass, claim, INITIALIZATION_TIMEOUT, `${kept} ${message}`);
  await pass.wake('disrupt');
}

async function remove(pass: Pass, { claim, reason, message }: GiveUp): Promise<void> {
  if ((await removeClaim(pass, claim, { reason, message })) !== 'removed') return pass.wake('launch');
  report(pass, claim, reason, `Gave up NodeClaim ${claim.metadata.name}. ${message}`);
}

/** Deletes claims that will not become working nodes, but never one whose Node is in use: only a move ends that. */
export async function giveUpClaims(pass: Pass, all: readonly GiveUp[], known: Known): Promise<EpochMs | undefined> {
  if (all.length === 0) return undefined;
  const nodeOf = new Map(known.view.nodes.map((node) => [node.providerId ?? '', node]));
  const unused: GiveUp[] = [];
  const kept: GiveUp[] = [];
  const readAgainAt = await eachAlone(pass, all, async (each) => {
    const { providerID } = each.claim.status;
    const node = providerID && each.reason !== 'MachineGone' ? nodeOf.get(providerID) : undefined;
    if (!node || !(await isInUse(pass, node))) unused.push(each);
    else if (each.reason === INITIALIZATION_TIMEOUT) kept.push(each);
  });
  if (unused.length + kept.length === 0) return readAgainAt;
  const strikes = [...unused, ...kept].filter(mayRepeat).flatMap(({ claim }) => strikesAgainst(claim, known.view));
  // Before the deletion, which is what prompts provision to buy again.
  await recordStrikes(pass, strikes);
  const times = [
    await eachAlone(pass, kept, (each) => keep(pass, each)),
    await eachAlone(pass, unused, (each) => remove(pass, each)),
  ];
  await Promise.all([pass.wake('provision'), pass.wake('terminate')]);
  return earliest([readAgainAt, ...times]);
}
