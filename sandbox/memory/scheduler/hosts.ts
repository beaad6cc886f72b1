import { parseQuantity } from '../../../shared/model/resources.ts';
import { isFinished, type Node, type Pod, type PodSpec } from '../kube/objects.ts';
import type { ObjectStore } from '../kube/store.ts';

export type Amounts = Record<string, number>;

/** A node with the pods that it holds. */
export interface Host {
  readonly node: Node;
  readonly pods: Pod[];
  readonly allocatable: Amounts;
  readonly requested: Amounts;
}

const amountsOf = (list: Readonly<Record<string, string>> = {}): Amounts =>
  Object.fromEntries(Object.entries(list).map(([name, text]) => [name, parseQuantity(name, text) ?? 0]));

function add(total: Amounts, more: Amounts): Amounts {
  for (const name in more) total[name] = (total[name] ?? 0) + (more[name] ?? 0);
  return total;
}

const known = new WeakMap<object, Amounts>();

/** The most that a pod asks for at any moment: sidecars add up, and other init containers run one at a time. */
export function requestsOf(spec: PodSpec): Amounts {
  const cached = known.get(spec.containers);
  if (cached) return cached;
  const running: Amounts = {};
  const moments: Amounts[] = [running];
  for (const { resources, restartPolicy } of spec.initContainers ?? []) {
    if (restartPolicy === 'Always') add(running, amountsOf(resources?.requests));
    else moments.push(add(amountsOf(resources?.requests), running));
  }
  for (const { resources } of spec.containers) add(running, amountsOf(resources?.requests));
  const peak: Amounts = { pods: 1 };
  for (const moment of moments) for (const name in moment) peak[name] = Math.max(peak[name] ?? 0, moment[name] ?? 0);
  const total = add({ ...peak, ...amountsOf(spec.resources?.requests) }, amountsOf(spec.overhead));
  known.set(spec.containers, total);
  return total;
}

export function occupy(host: Host, pod: Pod): void {
  host.pods.push(pod);
  add(host.requested, requestsOf(pod.spec));
}

export function hostOf(store: ObjectStore, node: Node): Host {
  const host = { node, pods: [], allocatable: amountsOf(node.status?.allocatable), requested: {} };
  for (const pod of store.podsOn(node.metadata.name)) if (!isFinished(pod)) occupy(host, pod);
  return host;
}
