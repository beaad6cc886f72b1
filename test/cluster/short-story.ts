import { liveStage } from '../../sandbox/demo/live-stage.ts';
import { createNarrator } from '../../sandbox/demo/narrator.ts';
import { perform } from '../../sandbox/demo/story.ts';
import { deployment, ec2NodeClass, nodePool } from '../builders/index.ts';

export const FEW_TYPES = ['c6i.large', 'm6i.large', 'r6i.large'];

/** Its pods keep apart, so it needs exactly this many machines, however they are batched. */
export const MACHINES = 3;

export const SCRIPT = {
  settings: [ec2NodeClass(), nodePool('general', { capacityTypes: ['spot'], budgets: [{ nodes: '100%' }] })],
  workloads: [deployment('web', { replicas: MACHINES, cpu: '1', onePer: 'kubernetes.io/hostname' })],
  pods: MACHINES,
};

/** Plays the demo's own acts, silently. */
export function play(sandbox, acts, patience = { withinMs: 200_000 }) {
  const stage = liveStage(sandbox, patience);
  const narrator = createNarrator(stage, { write() {}, paint: (_style, text) => text });
  return perform(acts, { stage, narrator, script: SCRIPT });
}
