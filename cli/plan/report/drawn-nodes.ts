import { workloadOf } from '../../../shared/history/concerning.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { LABEL } from '../../../shared/model/labels.ts';
import type { Market } from '../../../shared/model/market.ts';
import { isDaemon, isFinished, type Pod } from '../../../shared/model/pod.ts';
import { type Resources, sumResources, toResources } from '../../../shared/model/resources.ts';
import { billOf, capacityTypeOf } from '../../../shared/status/bill.ts';
import { priceShareOf } from '../../../shared/status/shares.ts';

/** The pods of one owner on one node. */
export interface DrawnWorkload {
  readonly namespace: string;
  readonly name: string;
  readonly daemon: boolean;
  readonly count: number;
  readonly requests: Resources;
  /** Its part of the node's price, from 0 to 1. */
  readonly share: number;
}

export interface DrawnNode {
  readonly name: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: string;
  readonly pool?: string;
  readonly account?: string;
  readonly pricePerHour?: number;
  readonly allocatable: Resources;
  readonly workloads: readonly DrawnWorkload[];
}

function workloadsOf(pods: readonly Pod[], allocatable: Resources): DrawnWorkload[] {
  const workloads = [...Map.groupBy(pods, (pod) => `${pod.namespace}/${workloadOf(pod)}`).values()].flatMap((alike) => {
    const [first] = alike;
    if (!first) return [];
    const requests = sumResources(alike.map(({ shape }) => shape.requests));
    const share = priceShareOf(requests, allocatable);
    const name = workloadOf(first);
    return { namespace: first.namespace, name, daemon: isDaemon(first), count: alike.length, requests, share };
  });
  return workloads.sort((a, b) => Number(b.daemon) - Number(a.daemon) || b.share - a.share);
}

export function drawnNodesOf(view: ClusterView, market: Market): DrawnNode[] {
  const running = view.pods.filter((pod) => !isFinished(pod));
  const podsOn = Map.groupBy(running, ({ nodeName }) => nodeName ?? '');
  const room = new Map<string, Resources>([
    ...view.claims.map(({ metadata, status }) => [metadata.name, toResources(status.allocatable)] as const),
    ...view.nodes.map(({ name, allocatable }) => [name, allocatable] as const),
  ]);
  return billOf(view, market).map(({ name, labels, pricePerHour }) => {
    const allocatable = room.get(name) ?? {};
    return {
      name,
      instanceType: labels[LABEL.instanceType] ?? 'unknown type',
      zone: labels[LABEL.zone] ?? '',
      capacityType: capacityTypeOf(labels),
      pool: labels[LABEL.nodePool],
      account: labels[LABEL.account],
      pricePerHour,
      allocatable,
      workloads: workloadsOf(podsOn.get(name) ?? [], allocatable),
    };
  });
}

export const unusedShareOf = ({ workloads }: DrawnNode): number =>
  Math.max(0, 1 - workloads.reduce((sum, { share }) => sum + share, 0));
