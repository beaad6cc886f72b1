import { apiVersionOf, type KubeObject } from '../../../model/kinds.ts';
import type { ClassOffer } from '../../../model/market.ts';
import { classLabelOf } from '../../../model/records/claims.ts';
import { EC2_NODE_CLASS } from '../api/ec2-node-class.ts';
import { KOPS_NODE_CLASS, type KopsNodeClass, type ResolvedGroup } from '../api/kops-node-class.ts';
import { AWS_LABEL } from '../catalog/type-labels.ts';

/** The EC2NodeClass that a KopsNodeClass stands for. No API server holds it. */
export const asEc2Class = ({ metadata, status }: KopsNodeClass, launchSpec: object, userData?: string): KubeObject => ({
  apiVersion: apiVersionOf(EC2_NODE_CLASS),
  kind: EC2_NODE_CLASS.kind,
  metadata,
  spec: { ...launchSpec, userData },
  status,
});

/** The offer of that EC2NodeClass, under the KopsNodeClass's name and with the group's labels and taints. */
export function asKopsOffer(offer: ClassOffer, { hash, labels, taints }: ResolvedGroup): ClassOffer {
  const { group, kind } = KOPS_NODE_CLASS;
  const types = offer.types.map(({ labels: { [AWS_LABEL.nodeClass]: _name, ...own }, ...type }) => ({
    ...type,
    labels: { ...labels, ...own, [classLabelOf(KOPS_NODE_CLASS)]: offer.ref.name },
    ...(taints.length > 0 && { taints }),
  }));
  return { ...offer, ref: { ...offer.ref, group, kind }, types, accepts: { ...offer.accepts, NodeClassDrift: [hash] } };
}
