import { KIND, type Kind } from '../model/kinds.ts';
import { VIEWED_KINDS } from '../model/kubernetes/view.ts';
import type { ClusterConfig } from './cluster-config.ts';

/** Leaves out the node classes of a provider that the cluster is not set up for. */
export function viewedKindsOf({ ec2, clusterApi }: ClusterConfig): Kind[] {
  const unused = [
    ...(ec2 ? [] : [KIND.ec2NodeClass, KIND.launchTemplateNodeClass]),
    ...(clusterApi ? [] : [KIND.clusterApiNodeClass]),
  ];
  return VIEWED_KINDS.filter((kind) => !unused.includes(kind));
}
