import type { NodeClaim } from '../../shared/model/api/node-claim.ts';
import { CLAIM_ANNOTATION, hasBegunDraining } from '../../shared/model/records/claims.ts';
import { type EpochMs, earliest, SECOND_MS } from '../../shared/model/time.ts';
import { patchClaim, removeClaim } from '../../shared/nodeclaims/claim-writes.ts';
import type { Loop, Pass } from '../../shared/runtime/loop.ts';
import { eachAlone } from '../../shared/runtime/loop.ts';
import { movePods } from './apply/move-pods.ts';
import { about, nameOf } from './apply/reports.ts';
import { fenceOff, letGo, noteDetaching, noteDraining, noteRefusal, terminateMachines } from './apply/stages.ts';
import {
  decideTermination,
  type TerminationDecision,
  type TerminationInput,
  type TerminationStep,
} from './decide/decide.ts';
import { readTermination } from './read.ts';

/** Disrupt takes it from here, and moves the pool's nodes a few at a time. */
async function markPoolless(pass: Pass, claims: readonly NodeClaim[]): Promise<EpochMs | undefined> {
  if (claims.length === 0) return undefined;
  const annotations = { [CLAIM_ANNOTATION.poolDeleted]: 'true' };
  await eachAlone(pass, claims, (claim) => patchClaim(pass, claim, { annotations }));
  await pass.wake('disrupt');
  return pass.clock.now() + SECOND_MS;
}

async function note(pass: Pass, step: TerminationStep): Promise<void> {
  const held = (message: string) => pass.report({ reason: 'FailedDraining', message, ...about(step.leaving) });
  if (step.stage === 'paused') held(`${nameOf(step.leaving)} is not being drained, because Joiner is paused.`);
  if (step.stage === 'detaching') await noteDetaching(pass, step.leaving, step.volumes);
  if (step.stage !== 'draining') return;
  await noteDraining(pass, step, step.waitingFor);
  if (step.blocked && step.waitingFor) held(step.waitingFor);
}

/** Wakes the loops that have something to do about these steps, in case no relay does. */
async function wakeOthers(pass: Pass, steps: readonly TerminationStep[]): Promise<void> {
  const affectsPods = ({ stage, leaving: { claim }, force }: TerminationStep) =>
    stage === 'gone' || force.length > 0 || (stage === 'draining' && claim && !hasBegunDraining(claim));
  if (steps.some(affectsPods)) await pass.wake('provision');
  if (steps.some(({ stage }) => stage === 'gone')) await pass.wake('disrupt');
}

/** A deleted NodeClaim or Node is drained, its machine goes, and then its finalizers. Nothing else drains. */
export const terminate: Loop<TerminationInput, TerminationDecision> = {
  loop: 'terminate',
  read: readTermination,
  decide: decideTermination,

  async apply(pass, decision, { found, poolless }) {
    const times = [await markPoolless(pass, poolless)];
    const lostRace = () => times.push(pass.clock.now() + SECOND_MS);
    const steps: TerminationStep[] = [];

    times.push(
      await eachAlone(pass, found.deletedNodes, ({ claim, node }) =>
        removeClaim(pass, claim, { reason: 'NodeDeleted', message: `Node ${node.name} was deleted.` }),
      ),
    );
    times.push(
      await eachAlone(pass, decision.steps, async (step) => {
        const untouched = step.stage === 'paused' || step.stage === 'gone';
        if (!untouched && !(await fenceOff(pass, step.leaving))) return lostRace();
        steps.push(step);
        return note(pass, step);
      }),
    );
    const { refusals, unfinished, retryAt } = await movePods(pass, steps, decision.notSpared);
    const inStage = (stage: TerminationStep['stage']) =>
      steps.filter((step) => step.stage === stage && !unfinished.has(step));
    times.push(retryAt, await terminateMachines(pass, inStage('terminating')));
    times.push(
      await eachAlone(pass, inStage('gone'), async ({ leaving }) => (await letGo(pass, leaving)) || lostRace()),
    );
    await eachAlone(pass, refusals, ([{ leaving }, refusal]) => noteRefusal(pass, leaving, refusal));
    await wakeOthers(pass, steps);
    return { lookAgainAt: earliest(times) };
  },
};
