import { DescribePlacementGroupsCommand } from '@aws-sdk/client-ec2';
import { type Account, ec2Of, unless } from './account.ts';
import type { Ec2Class } from './catalog/ec2-class.ts';

export interface PlacementGroup {
  readonly id: string;
  readonly strategy?: string;
}

export async function findPlacementGroup(account: Account, { spec }: Ec2Class): Promise<PlacementGroup | undefined> {
  const { id, name = '' } = spec.placementGroupSelector ?? {};
  if (!id && !name) return undefined;
  const command = new DescribePlacementGroupsCommand(id ? { GroupIds: [id] } : { GroupNames: [name] });
  const { PlacementGroups = [] } = (await unless(/^InvalidPlacementGroup/, ec2Of(account).send(command))) ?? {};
  const group = PlacementGroups.find(({ State }) => State === 'available');
  return group?.GroupId ? { id: group.GroupId, strategy: group.Strategy } : undefined;
}
