import type { Census } from '../sandbox/demo/census.ts';
import { censusOf } from '../sandbox/demo/live-stage.ts';
import { startWorld, type World } from '../sandbox/live/sandbox.ts';
import { KIND, type KubeObject } from '../shared/model/kinds.ts';
import { viewOf, withWorkloadPods } from '../shared/model/kubernetes/index.ts';
import { MINUTE_MS } from '../shared/model/time.ts';
import { type Case, objectsIn } from './cases.ts';

/** As in the baseline. */
const REGISTER_MS = 5000;
const PATIENCE = { withinMs: 20 * MINUTE_MS, everyMs: 500 };

export interface ScaledUp {
  readonly world: World;
  readonly census: () => Census;
  readonly pods: number;
}

const withoutConsolidation = (object: KubeObject): KubeObject =>
  object.kind === KIND.nodePool.kind
    ? { ...object, spec: { ...Object(object.spec), disruption: { consolidateAfter: 'Never' } } }
    : object;

/**
 * Brings a case up on a real control plane, with consolidation off, and runs `then` once every pod is Running.
 * Every pod is pending before Joiner can buy anything, as it was for Karpenter.
 */
export async function afterScaleUp<Result>(
  the: Case,
  then: (scaledUp: ScaledUp) => Promise<Result> | Result,
): Promise<Result> {
  const workload = objectsIn(the.workloadFile);
  const pods = withWorkloadPods(viewOf(workload, 0)).pods.length;
  const world = await startWorld({ nodes: { registerMs: REGISTER_MS } });
  try {
    const census = censusOf(world, world.stopped);
    await world.apply(workload);
    await world.until(
      'every pod to be turned down',
      async () => census().waiting === pods && (await allTried(world)),
      PATIENCE,
    );
    await world.deploy();
    await world.apply(objectsIn(the.poolFile).map(withoutConsolidation));
    await world.until('every pod to run', () => census().running === pods, PATIENCE);
    await world.until('every claim to have its node', () => census().claims === census().nodes, PATIENCE);
    return await then({ world, census, pods });
  } finally {
    await world.stop();
  }
}

async function allTried({ kubectl }: World): Promise<boolean> {
  const reasons = await kubectl(
    'get',
    'pods',
    '--all-namespaces',
    '--output=jsonpath={range .items[*]}-{.status.conditions[0].reason}{"\\n"}{end}',
  );
  return !reasons.split('\n').includes('-');
}
