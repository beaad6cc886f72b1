import { messageOf } from '../../../shared/kube/kube.ts';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import { type ConditionChange, conditionOf, isTrue } from '../../../shared/model/conditions.ts';
import { KIND } from '../../../shared/model/kinds.ts';
import { LABEL, TERMINATION_FINALIZER } from '../../../shared/model/labels.ts';
import { hasBegunDraining, hasMachine, removalOf } from '../../../shared/model/records/claims.ts';
import { DISRUPTED_TAINT, sameTaint } from '../../../shared/model/taints.ts';
import { type EpochMs, earliest, toTimestamp } from '../../../shared/model/time.ts';
import { patchClaim, patchClaimStatus } from '../../../shared/nodeclaims/claim-writes.ts';
import { eachProvider, machineIdOf } from '../../../shared/nodeclaims/find-machines.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import { eachAlone } from '../../../shared/runtime/loop.ts';
import {
  EXCLUDE_FROM_LOAD_BALANCERS,
  isFencedOff,
  isOutOfSight,
  type LeavingNode,
  type TerminationStep,
} from '../decide/decide.ts';
import { about, nameOf } from './reports.ts';

/** Writes only what is news. */
async function setConditions(
  pass: Pass,
  claim: NodeClaim | undefined,
  changes: readonly ConditionChange[],
): Promise<void> {
  if (!claim) return;
  const removal = removalOf(claim);
  const why = removal
    ? [{ type: 'DisruptionReason', status: 'True', reason: removal.reason, message: removal.message } as const]
    : [];
  const news = [...why, ...changes].filter(({ type, status, message = '' }) => {
    const before = conditionOf(claim, type);
    return before?.status !== status || before.message !== message;
  });
  if (news.length > 0) await patchClaimStatus(pass, claim, news);
}

/** Keeps new pods and traffic off the node. False if it changed meanwhile, and must be read again before any eviction. */
export async function fenceOff(pass: Pass, { node }: LeavingNode): Promise<boolean> {
  if (!node || isFencedOff(node)) return true;
  const { outcome } = await pass.kube.patch(KIND.node, node, {
    metadata: { labels: { [EXCLUDE_FROM_LOAD_BALANCERS]: 'karpenter' } },
    spec: { taints: [...node.taints.filter((taint) => !sameTaint(taint, DISRUPTED_TAINT)), DISRUPTED_TAINT] },
  });
  return outcome === 'written';
}

const EVICTING = 'Its pods are being evicted.';
const REFUSED = 'EvictionRefused';

const draining = (reason: string, message: string): ConditionChange => ({
  type: 'Drained',
  status: 'Unknown',
  reason,
  message,
});

/** Passes on the API server's words, or takes them back once it has accepted. */
export async function noteRefusal(pass: Pass, leaving: LeavingNode, refusal: string | undefined): Promise<void> {
  const { claim } = leaving;
  if (refusal !== undefined) {
    pass.report({ reason: 'FailedDraining', message: refusal, ...about(leaving) });
    await setConditions(pass, claim, [draining(REFUSED, refusal)]);
  } else if (claim && conditionOf(claim, 'Drained')?.reason === REFUSED) {
    await setConditions(pass, claim, [draining('Draining', EVICTING)]);
  }
}

export async function noteDraining(
  pass: Pass,
  { leaving, deadline, evict }: TerminationStep,
  waitingFor: string | undefined,
): Promise<void> {
  const { regarding, facts } = about(leaving);
  const before = leaving.claim && conditionOf(leaving.claim, 'Drained');
  // What the API server says of this pass's evictions is not known yet, so its last refusal stands.
  const stands = evict.length > 0 && before?.reason === REFUSED;
  if (!stands) await setConditions(pass, leaving.claim, [draining('Draining', waitingFor ?? EVICTING)]);
  if (leaving.claim && !hasBegunDraining(leaving.claim)) {
    const until = deadline === undefined ? undefined : toTimestamp(deadline);
    const text = `Draining ${nameOf(leaving)} (${facts.cause})${until ? `, until ${until} at the latest` : ''}.`;
    pass.report({ reason: 'Draining', message: text, regarding, facts: { ...facts, deadline: until } });
  }
}

export async function noteDetaching(pass: Pass, leaving: LeavingNode, volumes: readonly string[]): Promise<void> {
  const { regarding, facts } = about(leaving);
  const message = `${nameOf(leaving)} is waiting for its volumes to detach: ${volumes.join(', ') || 'they could not be listed'}.`;
  await setConditions(pass, leaving.claim, [
    { type: 'Drained', status: 'True' },
    { type: 'VolumesDetached', status: 'Unknown', reason: 'AwaitingVolumeDetachment', message },
  ]);
  pass.report({ reason: 'AwaitingVolumeDetachment', message, regarding, facts: { ...facts, volumes: [...volumes] } });
}

/** One call for each provider, however many machines. */
export async function terminateMachines(pass: Pass, steps: readonly TerminationStep[]): Promise<EpochMs | undefined> {
  const stepOf = new Map(steps.flatMap((step) => (step.leaving.claim ? [[step.leaving.claim, step] as const] : [])));
  const isEnding = (claim: NodeClaim) => {
    const machine = stepOf.get(claim)?.leaving.machine;
    return machine !== 'absent' && machine?.state === 'terminating';
  };
  // A provider leaves alone a machine that is too new for its reads to show, and may put off others.
  const runningOn = new Set(
    steps.flatMap(({ leaving }) => (isOutOfSight(leaving, pass.clock.now()) ? leaving.claim : [])),
  );
  const asked: NodeClaim[] = [];
  const retryAt = await eachProvider(pass, [...stepOf.keys()], async (provider, claims) => {
    const ids = claims.filter((claim) => !isEnding(claim)).flatMap((claim) => machineIdOf(provider, claim) ?? []);
    try {
      const putOff = new Set<string | undefined>(ids.length > 0 ? await provider.terminate(ids) : []);
      for (const claim of claims) if (putOff.has(machineIdOf(provider, claim))) runningOn.add(claim);
      asked.push(...claims);
    } catch (error) {
      for (const claim of claims)
        pass.report({ reason: 'FailedTermination', message: messageOf(error), ...about({ claim, lagMs: 0 }) });
      throw error;
    }
  });
  const note = (claim: NodeClaim) => {
    const { deadline = Infinity } = stepOf.get(claim) ?? {};
    const state =
      pass.clock.now() < deadline
        ? ({ status: 'True' } as const)
        : ({ status: 'False', reason: 'DeadlinePassed' } as const);
    const earlier = ['Drained', 'VolumesDetached']
      .filter((type) => !isTrue(claim, type))
      .map((type) => ({ type, ...state }));
    // This one gives the node's share of the budget back.
    const ending = runningOn.has(claim) ? [] : [{ type: 'InstanceTerminating', status: 'True' } as const];
    return setConditions(pass, claim, [...earlier, ...ending]);
  };
  const unnoted = asked.filter((claim) => !isTrue(claim, 'InstanceTerminating'));
  return earliest([retryAt, await eachAlone(pass, unnoted, note)]);
}

const withoutOurs = (finalizers: readonly string[]): string[] =>
  finalizers.filter((each) => each !== TERMINATION_FINALIZER);

/** The claim goes last, since it is what brings a later pass back here. False if something changed meanwhile. */
export async function letGo(pass: Pass, leaving: LeavingNode): Promise<boolean> {
  const { claim, node } = leaving;
  if (node?.finalizers.includes(TERMINATION_FINALIZER)) {
    const { outcome } = await pass.kube.patch(KIND.node, node, {
      metadata: { finalizers: withoutOurs(node.finalizers) },
    });
    if (outcome === 'conflict') return false;
  }
  if (node && node.deletedAt === undefined) await pass.kube.delete(KIND.node, node, { uid: node.uid });
  if (!claim) return true;
  if (!(await patchClaim(pass, claim, { finalizers: withoutOurs(claim.metadata.finalizers) }))) return false;
  if (hasMachine(claim)) {
    const { regarding, facts } = about(leaving);
    pass.report({
      reason: 'Terminated',
      message:
        `${nameOf(leaving)} and its machine are gone (${facts.cause}). ${removalOf(claim)?.message ?? ''}`.trim(),
      regarding,
      facts: { ...facts, providerId: claim.status.providerID, instanceType: claim.metadata.labels[LABEL.instanceType] },
    });
  }
  return true;
}
