import { z } from 'zod';
import { readWebhooks } from '../../shared/cluster/webhooks.ts';
import { viewWithMarket } from '../../shared/market/market.ts';
import { objectMeta } from '../../shared/model/api/metadata.ts';
import type { NodeClaim } from '../../shared/model/api/node-claim.ts';
import { type PodDisruptionBudget, viewOfEntries, withPodsOn } from '../../shared/model/cluster-view.ts';
import { isTrue } from '../../shared/model/conditions.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { readNode } from '../../shared/model/kubernetes/node.ts';
import { readPod } from '../../shared/model/kubernetes/pod.ts';
import { readPodDisruptionBudget } from '../../shared/model/kubernetes/policies.ts';
import { LABEL, type Labels } from '../../shared/model/labels.ts';
import { once } from '../../shared/model/memo.ts';
import type { Pod } from '../../shared/model/pod.ts';
import { isServing, isWorkloadPod } from '../../shared/model/pod.ts';
import { hasMachine, isRequested } from '../../shared/model/records/claims.ts';
import { findMachines } from '../../shared/nodeclaims/find-machines.ts';
import type { Pass } from '../../shared/runtime/loop.ts';
import { eachAlone } from '../../shared/runtime/loop.ts';
import { createPodRules, type PodRules } from '../../shared/workloads/pod-rules.ts';
import type { LeavingNode, TerminationInput } from './decide/decide.ts';
import { type WorkloadAtRisk, workloadsAtRisk } from './decide/last-ready.ts';
import { findLeavingNodes, hasLostPool, mayHaveLostPool } from './decide/leaving-nodes.ts';
import { isFallingAsleep } from './decide/sleep.ts';
import { budgetsInDoubt, type CountedBudget } from './decide/spare-pods.ts';

const volumeAttachment = z.object({
  spec: z.object({ nodeName: z.string(), source: z.object({ persistentVolumeName: z.string().optional() }) }),
});

async function readAttachments(pass: Pass): Promise<TerminationInput['attachments']> {
  try {
    const specs = (await pass.kube.list(KIND.volumeAttachment)).map((object) => volumeAttachment.parse(object).spec);
    const byNode = [...Map.groupBy(specs, ({ nodeName }) => nodeName)];
    return new Map(byNode.map(([node, own]) => [node, own.flatMap(({ source }) => source.persistentVolumeName ?? [])]));
  } catch (error) {
    pass.logger.warn('VolumeAttachments could not be listed, so drained nodes wait.', { error });
    return undefined;
  }
}

async function readPods(pass: Pass, nodeName: string): Promise<Pod[] | undefined> {
  try {
    const objects = await pass.kube.list(KIND.pod, { fieldSelector: `spec.nodeName=${nodeName}` });
    return objects.map((object) => ({ ...readPod(object), uid: object.metadata.uid }));
  } catch (error) {
    pass.logger.warn('The pods of a node could not be read, so its drain waits.', { node: nodeName, error });
    return undefined;
  }
}

/** The Node comes first, so that an empty list of pods is known to be later than its taint. */
async function readNodeAndPods(
  pass: Pass,
  name: string | undefined,
  providerId: string | undefined,
): Promise<Pick<LeavingNode, 'node' | 'pods'>> {
  const object = name === undefined ? undefined : await pass.kube.get(KIND.node, { name });
  const node = object && readNode(object);
  // A reused address gives another machine's Node the same name.
  return node && node.providerId === providerId ? { node, pods: await readPods(pass, node.name) } : {};
}

/** Pools are read live, since a snapshot may still hold one whose claims Kubernetes is already deleting. */
async function findPoolless(pass: Pass, claims: readonly NodeClaim[]): Promise<NodeClaim[]> {
  const doubtful = claims.filter(mayHaveLostPool);
  if (doubtful.length === 0) return [];
  const pools = (await pass.kube.list(KIND.nodePool)).map(({ metadata }) => objectMeta.parse(metadata));
  const poolOf = ({ metadata }: NodeClaim) => pools.find(({ name }) => name === metadata.labels[LABEL.nodePool]);
  return doubtful.filter((claim) => hasLostPool(claim, poolOf(claim)));
}

async function readLabelled(pass: Pass, namespace: string, labels: Labels): Promise<readonly Pod[]> {
  const labelSelector = Array.from(Object.entries(labels), (label) => label.join('=')).join();
  return viewOfEntries(await pass.entries(KIND.pod, { namespace, labelSelector }), pass.clock.now()).pods;
}

async function readAtRisk(pass: Pass, workloads: readonly WorkloadAtRisk[], { replicas }: PodRules) {
  const atRisk = new Map<string, Pod[] | undefined>(workloads.map(({ key }) => [key, undefined]));
  await eachAlone(pass, workloads, async ({ key, namespace, labels }) => {
    const pods = await readLabelled(pass, namespace, labels);
    const own = pods.filter((pod) => replicas.workloadOf(pod)?.key === key);
    atRisk.set(key, own);
  });
  return atRisk;
}

/** Each PDB is read before its pods, so that no pod that it counts is missed. One that cannot be read spares none. */
async function readCounted(pass: Pass, budgets: readonly PodDisruptionBudget[]) {
  const counted = new Map<PodDisruptionBudget, CountedBudget>(
    budgets.map((budget) => [budget, { disruptionsAllowed: 0, pods: [] }]),
  );
  await eachAlone(pass, budgets, async (budget) => {
    const object = await pass.kube.get(KIND.podDisruptionBudget, budget);
    if (!object) return counted.delete(budget);
    const { disruptionsAllowed, selector = [] } = readPodDisruptionBudget(object);
    const exact = selector.flatMap(({ key, operator, values }) =>
      operator === 'In' && values?.length === 1 ? [[key, values[0]]] : [],
    );
    const pods = disruptionsAllowed > 0 ? await readLabelled(pass, budget.namespace, Object.fromEntries(exact)) : [];
    return counted.set(budget, { disruptionsAllowed, pods });
  });
  return counted;
}

/** A snapshot says what is leaving. All that a termination rests on is then read live. */
export async function readTermination(pass: Pass): Promise<TerminationInput> {
  const view = await pass.view();
  const found = findLeavingNodes(view, pass.clock.now());
  const deleted = found.claims.map(({ claim }) => claim);
  const poolless = await findPoolless(pass, deleted);
  const going = found.claims.filter(({ claim }) => !poolless.includes(claim));
  const machines = await findMachines(pass, going.map(({ claim }) => claim).filter(hasMachine));
  // A pod that is Ready on a machine that is ending would be counted by its PDB until its Node fell silent.
  const serving = once(
    () => new Set(view.pods.filter((pod) => isWorkloadPod(pod) && isServing(pod)).map(({ nodeName }) => nodeName)),
  );
  const leavingNodes: LeavingNode[] = [];

  async function readClaimed(claim: NodeClaim, nodeName: string | undefined): Promise<void> {
    const machine = machines.get(claim.metadata.name);
    const onlyWaiting =
      isTrue(claim, 'InstanceTerminating') && machine !== 'absent' && machine?.state === 'terminating';
    const live =
      onlyWaiting && !serving().has(nodeName) ? {} : await readNodeAndPods(pass, nodeName, claim.status.providerID);
    leavingNodes.push({ claim, machine, lagMs: pass.providers.forClaim(claim)?.lagMs ?? 0, ...live });
  }
  await eachAlone(pass, going, ({ claim, nodeName }) => readClaimed(claim, nodeName));
  await eachAlone(pass, found.strays, async ({ name, providerId }) => {
    const live = await readNodeAndPods(pass, name, providerId);
    if (live.node?.deletedAt !== undefined) leavingNodes.push({ ...live, lagMs: 0 });
  });
  const attachments = leavingNodes.some(({ node }) => node) ? await readAttachments(pass) : new Map();

  const pods = leavingNodes.flatMap((leaving) => leaving.pods ?? []);
  const read = leavingNodes.flatMap((leaving) => (leaving.pods && leaving.node ? leaving.node.name : []));
  const rules = createPodRules(withPodsOn(view, read, pods), pass.clock.now());
  const atRisk = await readAtRisk(pass, pods.length > 0 ? workloadsAtRisk(pods, view, rules.replicas) : [], rules);
  const counted = await readCounted(pass, budgetsInDoubt(pods, rules));
  const needsMarket = atRisk.size > 0 && leavingNodes.some(({ claim }) => !claim || isRequested(claim));
  const market = needsMarket ? (await viewWithMarket({ ...pass, view: async () => view })).market : undefined;
  const isSleeping = leavingNodes.some(({ claim, pods }) => isFallingAsleep(claim) && pods?.some(isWorkloadPod));
  const webhooks = isSleeping ? await readWebhooks(pass.kube, pass.logger) : undefined;
  return {
    view,
    rules,
    webhooks,
    found,
    leavingNodes,
    poolless,
    atRisk,
    counted,
    market,
    attachments,
    pauses: pass.pauses,
  };
}
