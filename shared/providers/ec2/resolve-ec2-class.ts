import type { ConditionChange } from '../../model/conditions.ts';
import { ClassProblem } from '../../model/input-error.ts';
import type { KubeObject } from '../../model/kinds.ts';
import { IMAGE_SET_ASIDE } from '../../model/records/rollouts.ts';
import type { ResolvedClass } from '../provider.ts';
import type { Account } from './account.ts';
import { bootsOfImages, ec2ClassOffer, zonesOfSubnets } from './catalog/class-offers.ts';
import { caHash } from './catalog/class-traits.ts';
import { checkUserData, type Ec2Class, ec2ClassWarnings, readEc2Class, runsNodeup } from './catalog/ec2-class.ts';
import { clusterJoinOf } from './cluster-join.ts';
import { type FoundImages, findImages } from './images.ts';
import { resolveInstanceProfile } from './instance-profile.ts';
import { liveCatalog } from './live-catalog.ts';
import {
  conditionUnless,
  describeAccount,
  findSecurityGroups,
  findSubnets,
  securityGroupsCondition,
  subnetsCondition,
  vpcWarnings,
  withoutVpc,
} from './network.ts';
import { refuseOtherAccount } from './other-accounts.ts';
import { findPlacementGroup } from './placement-group.ts';
import { findReservations } from './reservations.ts';
import type { ClusterJoin } from './user-data/bootstrap.ts';

/** Undefined for a class that needs to know nothing of the cluster: a Custom family with images of its own. */
async function joinFor(account: Account, nodeClass: Ec2Class): Promise<ClusterJoin | undefined> {
  const { metadata, spec, family } = nodeClass;
  const where = `EC2NodeClass/${metadata.name}`;
  const needsJoin = family !== 'Custom' || spec.amiSelectorTerms[0]?.alias !== undefined;
  if (account.eksName || (needsJoin && !account.config.join)) refuseOtherAccount(account, 'EKS', where);
  if (runsNodeup(spec.userData)) refuseOtherAccount(account, 'kOps', where);
  const cluster = needsJoin ? await clusterJoinOf(account) : undefined;
  if (family === 'AL2023' && !cluster?.serviceCidr) {
    const problem = "AL2023 cannot join without the cluster's service CIDR.";
    const fix = "Give join.serviceCidr in Joiner's config for this cluster.";
    throw new ClassProblem('ClusterCIDRUnknown', { where, problem, fix });
  }
  checkUserData(nodeClass, cluster);
  return cluster;
}

function imagesCondition(
  account: Account,
  { spec }: Ec2Class,
  found: FoundImages,
  cluster?: ClusterJoin,
): ConditionChange {
  if (found.setAside.length > 0) {
    const message = `${found.setAside.join(' ')} A newer image is tried when it comes. To try this one again, run "joiner resume --pool NAME".`;
    return { type: 'AMIsReady', status: 'True', reason: IMAGE_SET_ASIDE, message };
  }
  if (found.images.length > 0) return { type: 'AMIsReady', status: 'True', message: found.waiting.join(' ') };
  const alias = spec.amiSelectorTerms[0]?.alias;
  const message = alias
    ? `AWS publishes no ${alias} image for Kubernetes ${cluster?.kubernetesVersion} in ${account.config.region}. Check the version in spec.amiSelectorTerms${alias.startsWith('al2@') ? ', or move to al2023: AL2 ended with 1.32' : ''}.`
    : `spec.amiSelectorTerms match no available image in ${describeAccount(account)}. Check the terms, and give owner for an image that another account shares.`;
  return conditionUnless('AMIsReady', { reason: 'AMINotFound', message });
}

export async function resolveEc2Class(account: Account, object: KubeObject, readOnly: boolean): Promise<ResolvedClass> {
  const nodeClass = readEc2Class(object);
  const { metadata, spec, family } = nodeClass;
  const cluster = await joinFor(account, nodeClass);
  // First, and alone: it shows that the account can be reached before the catalog is asked for.
  const subnets = await findSubnets(account, spec.subnetSelectorTerms);
  const [{ catalog, assumptions }, groups, images, profile, reservations, placementGroup] = await Promise.all([
    liveCatalog(account),
    findSecurityGroups(account, spec.securityGroupSelectorTerms),
    findImages(account, nodeClass, cluster?.kubernetesVersion),
    resolveInstanceProfile(account, nodeClass, readOnly),
    findReservations(account, nodeClass),
    findPlacementGroup(account, nodeClass),
  ]);
  const findings = {
    zones: zonesOfSubnets(subnets),
    boots: bootsOfImages(images.images),
    subnetIds: subnets.map(({ id }) => id),
    securityGroupIds: groups.map(({ id }) => id),
    reservations,
    placementGroup,
    accepts: cluster && family !== 'Custom' ? { ClusterCADrift: [caHash(cluster.caBundle)] } : undefined,
  };
  const noGroup = {
    reason: 'PlacementGroupNotFound',
    message: `spec.placementGroupSelector matches no available placement group in ${describeAccount(account)}. Correct it, or create the group.`,
  };
  return {
    offer: ec2ClassOffer(nodeClass, findings, { catalog, settings: account.settings }),
    status: {
      subnets: subnets.map(withoutVpc),
      securityGroups: groups.map(withoutVpc),
      amis: images.images,
      instanceProfile: profile.name,
      capacityReservations: reservations.map(({ status }) => status),
    },
    conditions: [
      imagesCondition(account, nodeClass, images, cluster),
      subnetsCondition(account, subnets),
      securityGroupsCondition(account, groups),
      profile.condition,
      conditionUnless('PlacementGroupReady', spec.placementGroupSelector && !placementGroup && noGroup),
      conditionUnless('CapacityReservationsReady'),
    ],
    warnings: [
      ...ec2ClassWarnings(nodeClass),
      ...[...assumptions, ...vpcWarnings([...subnets, ...groups])].map(
        (text) => `EC2NodeClass/${metadata.name}: ${text}`,
      ),
    ],
  };
}
