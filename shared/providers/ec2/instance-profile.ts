import {
  AddRoleToInstanceProfileCommand,
  CreateInstanceProfileCommand,
  DeleteInstanceProfileCommand,
  GetInstanceProfileCommand,
  IAMClient,
  type InstanceProfile,
  paginateListInstanceProfiles,
  RemoveRoleFromInstanceProfileCommand,
} from '@aws-sdk/client-iam';
import type { ConditionChange } from '../../model/conditions.ts';
import { digest } from '../../model/digest.ts';
import { type Account, codeOf, everyItem, isAuthCode, unless } from './account.ts';
import { TAG } from './api/tag-keys.ts';
import type { Ec2Class } from './catalog/ec2-class.ts';
import { conditionUnless } from './network.ts';
import { clusterTags, toTagList } from './tags.ts';

const iamOf = ({ aws, target }: Account): IAMClient => aws.client(IAMClient, target);

/** All the profiles that a class has ever had share a path, by which they are found when it is deleted. */
const pathOf = ({ config }: Account, className: string): string =>
  `/joiner/${config.region}/${config.clusterName}/${digest(className)}/`;

const getProfile = async (account: Account, InstanceProfileName: string): Promise<InstanceProfile | undefined> =>
  (await unless(/^NoSuchEntity/, iamOf(account).send(new GetInstanceProfileCommand({ InstanceProfileName }))))
    ?.InstanceProfile;

async function removeRoles(account: Account, { InstanceProfileName, Roles = [] }: InstanceProfile): Promise<void> {
  for (const { RoleName } of Roles) {
    const command = new RemoveRoleFromInstanceProfileCommand({ InstanceProfileName, RoleName });
    await unless(/^NoSuchEntity/, iamOf(account).send(command));
  }
}

/** False if the role does not exist. */
async function ensureProfile(account: Account, className: string, name: string, RoleName: string): Promise<boolean> {
  const profile = await getProfile(account, name);
  if (profile?.Roles?.some((role) => role.RoleName === RoleName)) return true;
  if (profile) await removeRoles(account, profile);
  else {
    const Tags = toTagList({ ...clusterTags(account), [TAG.ec2NodeClass]: className });
    const command = new CreateInstanceProfileCommand({
      InstanceProfileName: name,
      Path: pathOf(account, className),
      Tags,
    });
    await unless(/^EntityAlreadyExists/, iamOf(account).send(command));
  }
  const command = new AddRoleToInstanceProfileCommand({ InstanceProfileName: name, RoleName });
  return (await unless(/^NoSuchEntity/, iamOf(account).send(command))) !== undefined;
}

/** Joiner needs no right to a profile of the user's own, and an isolated VPC has no way to IAM. */
async function seemsToExist(account: Account, name: string): Promise<boolean> {
  if (account.settings.isolatedVpc) return true;
  try {
    return (await getProfile(account, name)) !== undefined;
  } catch (error) {
    if (isAuthCode(codeOf(error))) return true;
    throw error;
  }
}

export async function resolveInstanceProfile(
  account: Account,
  { metadata, spec }: Ec2Class,
  readOnly: boolean,
): Promise<{ name: string; condition: ConditionChange }> {
  const ready = (fault: Parameters<typeof conditionUnless>[1]) => conditionUnless('InstanceProfileReady', fault);
  if (spec.instanceProfile) {
    const name = spec.instanceProfile;
    const message = `spec.instanceProfile: IAM has no instance profile "${name}". Give its name, not its ARN.`;
    const condition = ready(!(await seemsToExist(account, name)) && { reason: 'InstanceProfileNotFound', message });
    return { name, condition };
  }
  const role = spec.role?.split('/').at(-1) ?? '';
  const { region, clusterName } = account.config;
  // A new role gets a new profile, so that running nodes keep the role that they were launched with.
  const name = `${clusterName.slice(0, 100)}_${digest([region, metadata.name, role])}`;
  const exists = readOnly || (await ensureProfile(account, metadata.name, name, role));
  const message = `spec.role: IAM has no role "${role}". Create it, or correct the name.`;
  return { name, condition: ready(!exists && { reason: 'RoleNotFound', message }) };
}

export async function deleteInstanceProfiles(account: Account, className: string): Promise<void> {
  const pages = paginateListInstanceProfiles({ client: iamOf(account) }, { PathPrefix: pathOf(account, className) });
  for (const profile of await everyItem(pages, (page) => page.InstanceProfiles)) {
    await removeRoles(account, profile);
    const command = new DeleteInstanceProfileCommand({ InstanceProfileName: profile.InstanceProfileName });
    await unless(/^NoSuchEntity/, iamOf(account).send(command));
  }
}
