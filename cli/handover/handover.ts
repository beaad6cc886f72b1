import pMap from 'p-map';
import { KARPENTER_LEASE } from '../../shared/cluster/control.ts';
import type { Kube } from '../../shared/kube/kube.ts';
import { isLive, lease } from '../../shared/kube/lease.ts';
import { InputError } from '../../shared/model/input-error.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { CLASS_KINDS } from '../../shared/providers/registry.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { listCluster } from '../cluster.ts';
import { clockOf, type Host } from '../host.ts';
import { type Edit, type HandoverObjects, servedPartOf } from './decide/edit.ts';

const KINDS = [KIND.nodePool, KIND.nodeClaim, ...CLASS_KINDS, KIND.node];
const MAX_ROUNDS = 20;

/** Whole or not at all: a handover that skipped an object would leave it to neither controller. */
export async function readServed(host: Host, kube: Kube): Promise<HandoverObjects> {
  const { objects, warnings } = await listCluster(host, kube, KINDS);
  const [problem] = warnings;
  if (problem) throw new InputError({ where: 'kubeconfig', problem, fix: "Use a cluster administrator's context." });
  const view = viewOf(objects, 0);
  const problems = view.rejected.flatMap((each) => each.problems);
  if (problems.length > 0) throw new AggregateError(problems.map((each) => new InputError(each)));
  return servedPartOf(view);
}

/** Reads, plans and patches until nothing is left to do. A patch that meets a conflict is planned again. */
export async function carryOut(
  host: Host,
  kube: Kube,
  plan: (served: HandoverObjects) => readonly Edit[],
): Promise<void> {
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const edits = plan(await readServed(host, kube));
    if (edits.length === 0) return;
    await pMap(edits, ({ kind, object, patch }) => kube.patch(kind, object, patch), { concurrency: 10 });
  }
  throw new Error('Another controller keeps undoing these changes. Stop it, then run this command again.');
}

export async function requireKarpenterStopped(host: Host, kube: Kube): Promise<void> {
  const now = clockOf(host).now();
  const leases = await kube.list(KIND.lease, { fieldSelector: `metadata.name=${KARPENTER_LEASE}` });
  const namespace = leases.map((each) => lease.parse(each)).find((each) => isLive(each, now))?.metadata.namespace;
  if (!namespace) return;
  const problem = 'Karpenter is running, so these nodes are its own.';
  const fix = `Run "kubectl -n ${namespace} scale deployment karpenter --replicas=0", wait 20 seconds, and try again.`;
  throw new InputError({ where: `Lease/${namespace}/${KARPENTER_LEASE}`, problem, fix });
}
