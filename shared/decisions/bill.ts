import type { ClusterView } from '../model/cluster-view.ts';
import { LABEL, type Labels } from '../model/labels.ts';
import type { InstanceType, Market } from '../model/market.ts';
import type { Node } from '../model/node.ts';
import { NODE_GROUP_CAPACITY_TYPE } from '../scheduling/cluster/custom-labels.ts';
import { priceOf, surveyFleet } from './disruption/fleet.ts';

export interface BilledNode {
  readonly name: string;
  readonly labels: Labels;
  /** It has a claim that Joiner serves. */
  readonly managed: boolean;
  /** Absent when its price is not known, which is not the same as free. */
  readonly pricePerHour?: number;
}

/** How each way of running nodes on EC2 marks a spot instance. */
const SPOT_LABELS = [NODE_GROUP_CAPACITY_TYPE, 'node.kubernetes.io/lifecycle', 'kops.k8s.io/lifecycle', 'lifecycle'];

export function capacityTypeOf(labels: Labels): string {
  const spot =
    'node-role.kubernetes.io/spot-worker' in labels || SPOT_LABELS.some((key) => /spot/i.test(labels[key] ?? ''));
  return labels[LABEL.capacityType] ?? (spot ? 'spot' : 'on-demand');
}

/** Every node and launched claim with its price, whoever made it. */
export function billOf(view: ClusterView, market: Market): BilledNode[] {
  const { members, strangers } = surveyFleet(view, market);
  const types = new Map<string, InstanceType>();
  for (const offer of market.values()) for (const type of offer.types) types.set(type.name, type);

  function listPrice(labels: Labels): number | undefined {
    const type = types.get(labels[LABEL.instanceType] ?? labels['beta.kubernetes.io/instance-type'] ?? '');
    return (type && priceOf(type, { ...labels, [LABEL.capacityType]: capacityTypeOf(labels) })) || undefined;
  }
  const stranger = ({ name, labels }: Node): BilledNode => ({
    name,
    labels,
    managed: false,
    pricePerHour: listPrice(labels),
  });

  return [
    ...members
      .filter(({ node, claim }) => node || claim.status.providerID)
      .map(({ name, labels, pricePerHour }) => ({
        name,
        labels,
        managed: true,
        pricePerHour: pricePerHour || listPrice(labels),
      })),
    ...strangers.map(stranger),
  ];
}
