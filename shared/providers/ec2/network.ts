import { type Filter, paginateDescribeSecurityGroups, paginateDescribeSubnets } from '@aws-sdk/client-ec2';
import type { ConditionChange } from '../../model/conditions.ts';
import { type Account, everyItem, paged } from './account.ts';
import type { SecurityGroupSelectorTerm, SubnetSelectorTerm } from './api/ec2-selectors.ts';
import type { ResolvedSubnet } from './catalog/class-offers.ts';
import { type Tags, tagFilters } from './tags.ts';
import { zoneNamesOf } from './zones.ts';

interface Term {
  readonly id?: string;
  readonly name?: string;
  readonly tags?: Tags;
}

/** Terms are alternatives, so each needs a call, but plain ids can share one. No filter at all would match everything. */
export function filtersOfTerms(terms: readonly Term[], names: { id: string; name?: string }): Filter[][] {
  const ids = terms.flatMap(({ id }) => id ?? []);
  const others = terms
    .filter(({ id }) => id === undefined)
    .map(({ name, tags }) => [...(name ? [{ Name: names.name, Values: [name] }] : []), ...tagFilters(tags)]);
  return [ids.length > 0 ? [{ Name: names.id, Values: ids }] : [], ...others].filter(({ length }) => length > 0);
}

/** Each once, in the order of their ids, so that a status changes only when the set does. */
export const distinctById = <Item extends { readonly id: string }>(items: readonly Item[]): Item[] =>
  [...new Map(items.map((item) => [item.id, item])).values()].sort((a, b) => (a.id < b.id ? -1 : 1));

export type InVpc<Item> = Item & { readonly vpcId?: string };

export async function findSubnets(
  account: Account,
  terms: readonly SubnetSelectorTerm[],
): Promise<InVpc<ResolvedSubnet>[]> {
  const zones = await zoneNamesOf(account);
  const found = await Promise.all(
    filtersOfTerms(terms, { id: 'subnet-id' }).map((Filters) =>
      everyItem(paginateDescribeSubnets(paged(account), { Filters }), (page) => page.Subnets),
    ),
  );
  return distinctById(
    found.flat().map(({ SubnetId = '', AvailabilityZone = '', AvailabilityZoneId, VpcId }) => ({
      id: SubnetId,
      zone: zones.clusterNameOf(AvailabilityZone),
      zoneID: AvailabilityZoneId ?? zones.idOf(AvailabilityZone),
      vpcId: VpcId,
    })),
  );
}

export async function findSecurityGroups(
  account: Account,
  terms: readonly SecurityGroupSelectorTerm[],
): Promise<InVpc<{ id: string; name?: string }>[]> {
  const found = await Promise.all(
    filtersOfTerms(terms, { id: 'group-id', name: 'group-name' }).map((Filters) => {
      const pages = paginateDescribeSecurityGroups(paged(account), { Filters });
      return everyItem(pages, (page) => page.SecurityGroups);
    }),
  );
  return distinctById(
    found.flat().map(({ GroupId = '', GroupName, VpcId }) => ({ id: GroupId, name: GroupName, vpcId: VpcId })),
  );
}

export const withoutVpc = <Item extends object>({ vpcId: _, ...item }: InVpc<Item>): Omit<InVpc<Item>, 'vpcId'> => item;

/** True, or else False with the reason and the message. */
export const conditionUnless = (type: string, fault?: false | { reason: string; message: string }): ConditionChange =>
  fault ? { type, status: 'False', ...fault } : { type, status: 'True' };

export const describeAccount = ({ alias, config }: Account): string =>
  alias ? `account ${alias}, ${config.region}` : config.region;

export function subnetsCondition(account: Account, subnets: readonly ResolvedSubnet[]): ConditionChange {
  const fix = account.alias
    ? "Check the terms. A shared subnet's tags can be seen only by its owner, so select those by id."
    : 'Check the terms against the tags on your subnets.';
  const message = `spec.subnetSelectorTerms match no subnet in ${describeAccount(account)}. ${fix}`;
  return conditionUnless('SubnetsReady', subnets.length === 0 && { reason: 'SubnetsNotFound', message });
}

export function securityGroupsCondition(account: Account, groups: readonly unknown[]): ConditionChange {
  const message = `spec.securityGroupSelectorTerms match no security group in ${describeAccount(account)}. Check the terms against the tags on your groups.`;
  return conditionUnless('SecurityGroupsReady', groups.length === 0 && { reason: 'SecurityGroupsNotFound', message });
}

/** A group can be associated with further VPCs, so this is only a warning. */
export function vpcWarnings(selected: readonly InVpc<object>[]): string[] {
  const vpcs = [...new Set(selected.flatMap(({ vpcId }) => vpcId ?? []))].sort();
  return vpcs.length < 2
    ? []
    : [
        `Its subnets and security groups are spread over ${vpcs.join(' and ')}, and EC2 refuses a launch that mixes VPCs.`,
      ];
}
