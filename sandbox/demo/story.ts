import { counted } from '../../cli/host.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { valueAt } from '../../shared/model/kubernetes/parse.ts';
import type { Census } from './census.ts';
import { dollars, type Narrator } from './narrator.ts';
import type { Script } from './script.ts';
import type { Stage } from './stage.ts';

export interface Performance {
  readonly stage: Stage;
  readonly narrator: Narrator;
  readonly script: Script;
}

/** Each act ends only when what it promises is true of the cluster and the cloud, and throws if it never is. */
export type Act = (performance: Performance) => Promise<void>;

const REPLICAS_AFTER_SCALE_DOWN = 2;

const atRest = ({ waiting, nodes, claims, initializedClaims, machines, outOfStep }: Census): boolean =>
  waiting === 0 && !outOfStep && [claims, initializedClaims, machines].every((count) => count === nodes);

export const scaleUp: Act = async ({ stage, narrator, script }) => {
  narrator.act('Pods arrive in a cluster with no nodes');
  await stage.apply(script.settings);
  const { readyPools } = await narrator.until('a pool to be Ready', (census) => census.readyPools > 0);
  await stage.apply(script.workloads);
  narrator.say(
    `Applied ${counted(script.workloads.length, 'workload')} of ${counted(script.pods, 'pod')} in all, with ${counted(readyPools, 'NodePool')} Ready.`,
  );
  await narrator.until('every pod to run', (census) => census.running >= script.pods && atRest(census));
};

export const spotWarning: Act = async ({ stage, narrator, script }) => {
  narrator.act('EC2 wants a spot instance back');
  const { ec2 } = stage.aws;
  const victim = ec2.alive.find(({ capacityType }) => capacityType === 'spot');
  if (!victim) throw new Error('No spot instance was bought.');
  ec2.reclaim(victim.id);
  narrator.say(`Sent the two-minute warning for ${victim.id} (${victim.spec.name} in ${victim.zone.name}).`);
  await narrator.until(
    'its pods to run elsewhere',
    (census) => victim.state === 'terminated' && census.running === script.pods && atRest(census),
  );
  if (victim.endedBy === 'aws') throw new Error(`The warning ran out before ${victim.id} was drained.`);
};

export const scaleDown: Act = async ({ stage, narrator, script }) => {
  narrator.act('The load falls');
  const replicasOf = (workload: KubeObject) => Number(valueAt(workload, ['spec', 'replicas']));
  const [largest] = script.workloads.toSorted((a, b) => replicasOf(b) - replicasOf(a));
  if (!largest) throw new Error('There is no workload to scale down.');
  const before = stage.census().pricePerHour;
  const moved = () => stage.events.some(({ reason }) => reason === 'DisruptionTerminating');
  const pods = script.pods - replicasOf(largest) + REPLICAS_AFTER_SCALE_DOWN;
  await stage.patch(largest, { spec: { replicas: REPLICAS_AFTER_SCALE_DOWN } });
  narrator.say(`Scaled ${largest.metadata.name} from ${replicasOf(largest)} replicas to ${REPLICAS_AFTER_SCALE_DOWN}.`);
  const { pricePerHour } = await narrator.until(
    'a move to lower the bill',
    (census) => moved() && census.running === pods && atRest(census) && census.pricePerHour < before,
  );
  narrator.say(
    `That saves ${dollars(before - pricePerHour)}, ${Math.round(100 * (1 - pricePerHour / before))}% of the bill.`,
  );
};

/** A user's pool may keep empty nodes for an hour, or a fixed number for ever. */
async function stopWaiting({ stage, narrator, script }: Performance): Promise<void> {
  for (const pool of script.settings.filter(({ kind }) => kind === 'NodePool')) {
    const isStatic = valueAt(pool, ['spec', 'replicas']) !== undefined;
    const disruption = { consolidateAfter: '0s', consolidationPolicy: 'WhenEmpty', budgets: [{ nodes: '100%' }] };
    await stage.patch(pool, { spec: isStatic ? { replicas: 0 } : { disruption } });
  }
  narrator.say('So that the story can end, each pool is now set to give up its empty nodes at once.');
}

export const scaleToZero: Act = async (performance) => {
  const { stage, narrator, script } = performance;
  narrator.act('The workload goes');
  await stage.remove(script.workloads);
  narrator.say(`Deleted ${counted(script.workloads.length, 'workload')}.`);
  if (script.hasOwnPools) await stopWaiting(performance);
  await narrator.until('every node to go', (census) => census.nodes === 0 && atRest(census));
};

export async function perform(acts: readonly Act[], performance: Performance): Promise<void> {
  for (const act of acts) {
    await act(performance);
    await performance.narrator.sumUp();
  }
  const troubles = await performance.stage.troubles();
  if (troubles.length > 0) throw new Error(troubles.join('\n'));
}
