import { type Census, ec2Fleet, type Lister, takeCensus } from '../sandbox/demo/census.ts';
import { listerOf } from '../sandbox/demo/live-stage.ts';
import { startWorld, type World } from '../sandbox/live/sandbox.ts';
import { KIND, type KubeObject } from '../shared/model/kinds.ts';
import { withWorkloadPods } from '../shared/model/kubernetes/workload-pods.ts';
import { MINUTE_MS } from '../shared/model/time.ts';
import { viewOf } from '../shared/view/reader.ts';
import { type Case, objectsIn } from './cases.ts';

/** As in the baseline. */
const REGISTER_MS = 5000;
const PATIENCE = { withinMs: 20 * MINUTE_MS, everyMs: 1000 };

export interface ScaledUp {
  readonly world: World;
  readonly census: () => Census;
  readonly list: Lister;
}

const wasTried = (pod: KubeObject): boolean => Object(pod.status).conditions?.[0]?.reason === 'Unschedulable';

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
  const world = await startWorld({
    clusters: [{ name: 'sandbox', throttledScheduler: true }],
    nodes: { registerMs: REGISTER_MS },
  });
  try {
    const list = listerOf(world, world.stopped);
    const census = () => takeCensus(list, ec2Fleet(world.ec2));
    await world.apply(workload);
    await world.until('every pod to be turned down', () => list('Pod').filter(wasTried).length === pods, PATIENCE);
    await world.deploy();
    await world.apply(objectsIn(the.poolFile).map(withoutConsolidation));
    await world.until('every pod to run', () => census().running === pods, PATIENCE);
    await world.until('every claim to have its node', () => census().claims === census().nodes, PATIENCE);
    return await then({ world, census, list });
  } finally {
    await world.stop();
  }
}
