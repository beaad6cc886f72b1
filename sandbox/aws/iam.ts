import * as model from '@aws-sdk/client-iam';
import { AwsError, type Call, type Place, type Principal, pageOf, type Service } from './call.ts';
import { allows, type RequestContext, type Statement } from './policy.ts';
import { queryService } from './query-protocol.ts';
import { fromTagList, prefixed, requestTags, resourceTags, type Tags, toTagList } from './tags.ts';

export interface RoleSpec {
  readonly name: string;
  /** Absent means that anyone may assume it. */
  readonly trust?: readonly Statement[];
  /** Absent means that it may do anything. */
  readonly permissions?: readonly Statement[];
  readonly tags?: Tags;
}

export interface Role extends RoleSpec {
  readonly id: string;
  readonly arn: string;
}

export interface InstanceProfile {
  readonly name: string;
  readonly arn: string;
  readonly path: string;
  readonly createdAt: number;
  readonly tags: Tags;
  roleName?: string;
}

/** One account's roles and instance profiles. */
export interface Iam {
  readonly service: Service;
  /** Deleting a role here also revokes its sessions. */
  readonly roles: Map<string, Role>;
  readonly profiles: Map<string, InstanceProfile>;
  putRole(spec: RoleSpec): Role;
  putProfile(name: string, roleName: string): InstanceProfile;
  permits(caller: Principal, action: string, resource: string, context: RequestContext): boolean;
  /** The condition keys that describe a caller from this account. */
  contextOf(caller: Principal): RequestContext;
}

export const SPOT_SERVICE_ROLE = 'AWSServiceRoleForEC2Spot';

export const sessionArn = ({ accountId, role }: Principal): string =>
  role ? `arn:aws:sts::${accountId}:assumed-role/${role.name}/${role.sessionName}` : `arn:aws:iam::${accountId}:root`;

export function createIam(place: Place): Iam {
  const roles = new Map<string, Role>();
  const profiles = new Map<string, InstanceProfile>();
  const arnOf = (resource: string) => `arn:aws:iam::${place.accountId}:${resource}`;
  const addProfile = (name: string, path: string, tags: Tags, roleName?: string): InstanceProfile => {
    const arn = arnOf(`instance-profile${path}${name}`);
    const profile = { name, arn, path, tags, roleName, createdAt: place.clock.now() };
    profiles.set(name, profile);
    return profile;
  };
  const contextOf = (caller: Principal): RequestContext => {
    const role = caller.role && roles.get(caller.role.name);
    return {
      ...prefixed('aws:PrincipalTag', role?.tags ?? {}),
      'aws:PrincipalAccount': caller.accountId,
      'aws:PrincipalArn': role?.arn ?? arnOf('root'),
      'aws:userid': caller.role ? `${caller.role.id}:${caller.role.sessionName}` : caller.accountId,
    };
  };
  const putRole = (spec: RoleSpec): Role => {
    const id = roles.get(spec.name)?.id ?? `AROA${place.newId(16).toUpperCase()}`;
    const role = { ...spec, id, arn: arnOf(`role/${spec.name}`) };
    roles.set(spec.name, role);
    return role;
  };

  const describeRole = ({ name, id, arn }: Role) => ({ RoleName: name, RoleId: id, Arn: arn, Path: '/' });
  const describe = ({ name, arn, path, createdAt, roleName, tags }: InstanceProfile) => {
    const role = roles.get(roleName ?? '');
    return {
      InstanceProfileName: name,
      Arn: arn,
      Path: path,
      CreateDate: new Date(createdAt),
      Roles: role ? [describeRole(role)] : [],
      Tags: toTagList(tags),
    };
  };
  const findProfile = (call: Call, name = ''): InstanceProfile => {
    const profile = profiles.get(name);
    call.authorize(profile?.arn ?? arnOf(`instance-profile/${name}`), resourceTags(profile?.tags ?? {}));
    if (!profile) throw new AwsError('NoSuchEntity', `There is no instance profile ${name}.`, 404);
    return profile;
  };
  const findRole = (name = ''): Role => {
    const role = roles.get(name);
    if (!role) throw new AwsError('NoSuchEntity', `There is no role ${name}.`, 404);
    return role;
  };

  const service = queryService('query', model, {
    GetRole({ RoleName }: model.GetRoleRequest, call) {
      call.authorize(arnOf(`role/${RoleName}`));
      return { Role: describeRole(findRole(RoleName)) };
    },
    CreateServiceLinkedRole({ AWSServiceName }: model.CreateServiceLinkedRoleRequest, call) {
      const arn = arnOf(`role/aws-service-role/${AWSServiceName}/${SPOT_SERVICE_ROLE}`);
      call.authorize(arn, { 'iam:AWSServiceName': AWSServiceName });
      if (roles.has(SPOT_SERVICE_ROLE)) throw new AwsError('InvalidInput', `${SPOT_SERVICE_ROLE} has been taken.`);
      return { Role: describeRole(putRole({ name: SPOT_SERVICE_ROLE })) };
    },
    CreateInstanceProfile({ InstanceProfileName = '', Path = '/', Tags }: model.CreateInstanceProfileRequest, call) {
      const tags = fromTagList(Tags);
      const arn = arnOf(`instance-profile${Path}${InstanceProfileName}`);
      const context = { ...requestTags(tags), ...resourceTags(tags) };
      call.authorize(arn, context);
      if (Tags?.length) call.authorize(arn, context, 'iam:TagInstanceProfile');
      if (profiles.has(InstanceProfileName)) {
        throw new AwsError('EntityAlreadyExists', `Instance profile ${InstanceProfileName} exists.`, 409);
      }
      return { InstanceProfile: describe(addProfile(InstanceProfileName, Path, tags)) };
    },
    GetInstanceProfile: ({ InstanceProfileName }: model.GetInstanceProfileRequest, call) => ({
      InstanceProfile: describe(findProfile(call, InstanceProfileName)),
    }),
    ListInstanceProfiles({ PathPrefix = '/', Marker, MaxItems }: model.ListInstanceProfilesRequest, call) {
      call.authorize(arnOf(`instance-profile${PathPrefix}`));
      const matching = [...profiles.values()].filter(({ path }) => path.startsWith(PathPrefix));
      const { items, NextToken } = pageOf(matching, { NextToken: Marker, MaxResults: MaxItems }, 100);
      // IAM's lists leave tags out.
      const InstanceProfiles = items.map((profile) => ({ ...describe(profile), Tags: undefined }));
      return { InstanceProfiles, IsTruncated: NextToken !== undefined, Marker: NextToken };
    },
    AddRoleToInstanceProfile({ InstanceProfileName, RoleName }: model.AddRoleToInstanceProfileRequest, call) {
      const profile = findProfile(call, InstanceProfileName);
      call.authorize(arnOf(`role/${RoleName}`), { 'iam:PassedToService': 'ec2.amazonaws.com' }, 'iam:PassRole');
      if (profile.roleName) throw new AwsError('LimitExceeded', 'An instance profile holds one role.', 409);
      profile.roleName = findRole(RoleName).name;
      return {};
    },
    RemoveRoleFromInstanceProfile({ InstanceProfileName }: model.RemoveRoleFromInstanceProfileRequest, call) {
      findProfile(call, InstanceProfileName).roleName = undefined;
      return {};
    },
    DeleteInstanceProfile({ InstanceProfileName }: model.DeleteInstanceProfileRequest, call) {
      const profile = findProfile(call, InstanceProfileName);
      if (profile.roleName) throw new AwsError('DeleteConflict', 'Remove its role first.', 409);
      profiles.delete(profile.name);
      return {};
    },
  });

  return {
    service,
    roles,
    profiles,
    putRole,
    putProfile: (name, roleName) => addProfile(name, '/', {}, roleName),
    contextOf,
    permits(caller, action, resource, context) {
      if (!caller.role) return true;
      const role = roles.get(caller.role.name);
      if (role?.id !== caller.role.id) return false;
      if (!role.permissions) return true;
      return allows(role.permissions, { action, resource, context: { ...context, ...contextOf(caller) } });
    },
  };
}
