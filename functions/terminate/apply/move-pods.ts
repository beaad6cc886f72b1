import { concerning } from '../../../shared/history/concerning.ts';
import { KIND } from '../../../shared/model/kinds.ts';
import { isDaemon, type Pod, podKey } from '../../../shared/model/pod.ts';
import { isUninstalled } from '../../../shared/model/records/claims.ts';
import { type EpochMs, earliest, MINUTE_MS } from '../../../shared/model/time.ts';
import { DISPLACED } from '../../../shared/nodeclaims/displaced.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import { eachAlone } from '../../../shared/runtime/loop.ts';
import { largestFirst } from '../../../shared/workloads/eviction-order.ts';
import type { TerminationStep } from '../decide/decide.ts';
import { about, nameOf } from './reports.ts';

const DISPLACED_FOR_MS = 20 * MINUTE_MS;

const identity = ({ name, namespace, uid = '' }: Pod) => ({ name, namespace, uid });

function recordDisplaced(pass: Pass, pods: readonly Pod[]): Promise<EpochMs | undefined> {
  const displaced = pods.filter((pod) => !isDaemon(pod));
  const byShape = Map.groupBy(displaced, ({ shape }) => shape.id);
  return eachAlone(pass, byShape, ([shapeId, alike]) =>
    pass.store.update(
      DISPLACED,
      shapeId,
      (before) => ({ pods: [...new Set([...(before?.pods ?? []), ...alike.map(({ uid = '' }) => uid)])] }),
      pass.clock.now() + DISPLACED_FOR_MS,
    ),
  );
}

function reportMoved(
  pass: Pass,
  reason: 'Evicted' | 'Disrupted',
  moved: readonly { step: TerminationStep; pod: Pod }[],
): void {
  for (const [{ leaving }, own] of Map.groupBy(moved, ({ step }) => step)) {
    const { facts } = about(leaving);
    const pods = own.length === 1 && own[0] ? `pod ${podKey(own[0].pod)}` : `${own.length} pods`;
    pass.report({
      reason,
      message:
        reason === 'Evicted'
          ? `Evicted ${pods} from ${nameOf(leaving)} (${facts.cause}).`
          : `Deleted ${pods} from ${nameOf(leaving)} (${facts.cause}), which cannot wait any longer.`,
      regarding: own.map(({ pod }) => ({ kind: 'Pod', ...identity(pod) })),
      concerns: concerning(own.map(({ pod }) => pod)),
      facts: { ...facts, pods: own.length },
    });
  }
}

export interface MovedPods {
  /** For each drain that tried to evict: the API server's refusal, if it gave one. */
  readonly refusals: ReadonlyMap<TerminationStep, string | undefined>;
  /** Drains whose machine must not be ended yet, since a pod that was to end with it is not evicted. */
  readonly unfinished: ReadonlySet<TerminationStep>;
  readonly retryAt?: EpochMs;
}

/** Deletes the pods whose time is up, then evicts across all nodes at once, those with a deadline first. */
export async function movePods(
  pass: Pass,
  steps: readonly TerminationStep[],
  notSpared: ReadonlyMap<Pod, string>,
): Promise<MovedPods> {
  const toForce = steps.flatMap((step) => step.force.map((each) => ({ step, ...each })));
  const toEvict = steps
    .flatMap((step) => [...step.evict, ...step.last].map((pod) => ({ step, pod })))
    .sort(
      (a, b) =>
        Number(a.step.deadline === undefined) - Number(b.step.deadline === undefined) || largestFirst(a.pod, b.pod),
    );
  if (pass.pauses.some(({ disruptionOnly }) => !disruptionOnly)) {
    const owed = [...toForce, ...toEvict].filter(
      ({ step: { leaving } }) => !(leaving.claim && isUninstalled(leaving.claim)),
    );
    const pods = owed.map(({ pod }) => pod);
    await recordDisplaced(pass, pods);
  }

  const forced: typeof toEvict = [];
  const forceAgainAt = await eachAlone(pass, toForce, async ({ step, pod, graceSeconds }) => {
    const gracePeriodSeconds = Math.min(graceSeconds, Math.max(1, pod.graceSeconds));
    const options = { uid: identity(pod).uid, gracePeriodSeconds };
    if ((await pass.kube.delete(KIND.pod, pod, options)) === 'deleted') forced.push({ step, pod });
  });

  const evicted: typeof toEvict = [];
  const refusals = new Map<string, string>();
  const held = new Map<TerminationStep, string>();
  const evictAgainAt = await eachAlone(pass, toEvict, async ({ step, pod }) => {
    // A budget that has just refused one Ready pod will refuse its siblings too.
    const siblings = pod.ready && !pod.ownLabels ? pod.shape.id : podKey(pod);
    if (!refusals.has(siblings) && !notSpared.has(pod)) {
      const result = await pass.kube.evict(identity(pod));
      if (result.outcome === 'evicted') evicted.push({ step, pod });
      if (!('message' in result)) return;
      refusals.set(siblings, result.message);
    }
    const refusal = notSpared.get(pod) ?? refusals.get(siblings);
    if (!held.has(step)) held.set(step, `Pod ${podKey(pod)} cannot be evicted: ${refusal}`);
  });

  reportMoved(pass, 'Disrupted', forced);
  reportMoved(pass, 'Evicted', evicted);
  const gone = new Set(evicted.map(({ pod }) => pod));
  const unfinished = new Set(steps.filter(({ last }) => !last.every((pod) => gone.has(pod))));
  const retryAt = earliest([forceAgainAt, evictAgainAt]);
  return { refusals: new Map(toEvict.map(({ step }) => [step, held.get(step)])), unfinished, retryAt };
}
