import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import { trueSince } from '../../../shared/model/conditions.ts';
import { LABEL, SKIP_TAINTS_LABEL } from '../../../shared/model/labels.ts';
import { once } from '../../../shared/model/memo.ts';
import { isReady, type Node } from '../../../shared/model/node.ts';
import { isDaemon, isWorkloadPod, type Pod } from '../../../shared/model/pod.ts';
import { plannedPodsOf } from '../../../shared/model/records/planned-pods.ts';
import { toResources } from '../../../shared/model/resources.ts';
import {
  DISRUPTED_TAINT,
  isBootTaint,
  isUndeclared,
  sameTaint,
  type Taint,
  tolerates,
  UNREGISTERED_TAINT,
} from '../../../shared/model/taints.ts';
import { type EpochMs, MINUTE_MS } from '../../../shared/model/time.ts';

/** An operator can taint a Node a moment after it has turned Ready, and so after it was Initialized. */
const LATE_TAINT_MS = MINUTE_MS;

/** The pods that bear on whether a claim's Node is ready for use. */
export interface NodePods {
  readonly bound: readonly Pod[];
  /** Those of the shapes that the claim was bought for, wherever they are. */
  readonly planned: readonly Pod[];
}

export function nodePodsFinder(pods: readonly Pod[]): (claim: NodeClaim, node: Node) => NodePods {
  const byNode = once(() => Map.groupBy(pods, ({ nodeName }) => nodeName));
  const byShape = once(() => Map.groupBy(pods, ({ shape }) => shape.id));
  return (claim, node) => ({
    bound: byNode().get(node.name) ?? [],
    planned: [...plannedPodsOf(claim).keys()].flatMap((id) => byShape().get(id) ?? []),
  });
}

export const isRegistered = (node: Node): boolean => node.labels[LABEL.registered] === 'true';

/** The Node's taints once it is registered. An agent lifts a startup taint only once, so none may be put back. */
export function registeredTaints({ spec }: NodeClaim, node: Node, { bound }: NodePods): Taint[] {
  const synced = isRegistered(node) || node.labels[SKIP_TAINTS_LABEL] === 'true';
  const agentsHaveRun = isReady(node) && bound.some((pod) => isDaemon(pod) && pod.ready);
  const wanted = synced ? [] : [...(spec.taints ?? []), ...(agentsHaveRun ? [] : (spec.startupTaints ?? []))];
  const missing = wanted.filter((taint) => !node.taints.some((has) => sameTaint(has, taint)));
  return [...node.taints, ...missing].filter((taint) => !sameTaint(taint, UNREGISTERED_TAINT));
}

export interface Lack {
  readonly reason: string;
  readonly message: string;
  /** Set when it is a taint that the claim's pool does not declare. */
  readonly undeclared?: Taint;
}

function taintLack(claim: NodeClaim, node: Node, pods: NodePods): Lack | undefined {
  const taints = registeredTaints(claim, node, pods);
  const startup = taints.find(
    (each) => isBootTaint(each) || claim.spec.startupTaints?.some((declared) => sameTaint(declared, each)),
  );
  if (startup)
    return { reason: 'StartupTaintsExist', message: `Node ${node.name} still has the taint ${startup.key}.` };
  // One that the pods tolerate may be meant to stay, and holds nothing up.
  const undeclared = taints.find(
    (each) => isUndeclared(each, claim.spec) && pods.planned.some(({ shape }) => !tolerates(shape.tolerations, each)),
  );
  return (
    undeclared && {
      reason: 'UndeclaredTaintExists',
      message: `Node ${node.name} has the taint ${undeclared.key}, which is in neither its taints nor its startupTaints.`,
      undeclared,
    }
  );
}

function deviceLack(claim: NodeClaim, node: Node, { bound }: NodePods): Lack | undefined {
  // A device that DRA serves is never listed as allocatable. A Ready pod that asks for it shows that it works.
  const works = (name: string) => node.allocatable[name] || bound.some((pod) => pod.ready && pod.shape.requests[name]);
  const [resource] = Object.entries(toResources(claim.spec.resources?.requests))
    .filter(([name, amount]) => amount > 0 && name.includes('/') && !works(name))
    .map(([name]) => name);
  return resource === undefined
    ? undefined
    : { reason: 'ResourceNotRegistered', message: `Node ${node.name} does not offer ${resource} yet.` };
}

/** What a Node still lacks to be Initialized. */
export function lackOf(claim: NodeClaim, node: Node, pods: NodePods): Lack | undefined {
  if (!isReady(node)) return { reason: 'NodeNotReady', message: `Node ${node.name} is not Ready.` };
  return taintLack(claim, node, pods) ?? deviceLack(claim, node, pods);
}

export const isJustInitialized = (claim: NodeClaim, now: EpochMs): boolean =>
  now < (trueSince(claim, 'Initialized') ?? -Infinity) + LATE_TAINT_MS;

/** Nothing has landed on it yet, and the pods that it was bought for still wait. */
export const awaitsFirstPod = (node: Node, { bound, planned }: NodePods): boolean =>
  !node.taints.some((taint) => sameTaint(taint, DISRUPTED_TAINT)) &&
  !bound.some(isWorkloadPod) &&
  planned.some(({ nodeName }) => nodeName === undefined);

/** A taint came just after the Node was Initialized and before any pod, so it is not ready for use after all. */
export const isTaintedLate = (claim: NodeClaim, node: Node, pods: NodePods): boolean =>
  isReady(node) && awaitsFirstPod(node, pods) && taintLack(claim, node, pods) !== undefined;
