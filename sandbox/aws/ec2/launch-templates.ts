import type * as sdk from '@aws-sdk/client-ec2';
import { AwsError, arnIn, type Call, type Operations } from '../call.ts';
import { fromTagList, requestTags, resourceTags, type Tags, toTagList } from '../tags.ts';
import { type Searchable, search } from './filters.ts';
import type { Ec2State, LaunchTemplate } from './state.ts';

export interface TemplateRef {
  readonly LaunchTemplateId?: string;
  readonly LaunchTemplateName?: string;
}

const MAX_USER_DATA_BYTES = 16_384;
const MAX_TAGS = 50;
const VALID_NAME = /^[a-zA-Z0-9().\-/_]{3,128}$/;
const NO_SUCH_ID = 'InvalidLaunchTemplateId.NotFound';
const NO_SUCH_NAME = 'InvalidLaunchTemplateName.NotFoundException';

export function tagsFor(type: string, all: readonly { ResourceType?: string; Tags?: sdk.Tag[] }[] = []): Tags {
  const tags = fromTagList(all.filter((each) => each.ResourceType === type).flatMap((each) => each.Tags ?? []));
  const entries = Object.entries(tags);
  if (entries.length > MAX_TAGS) throw new AwsError('TagLimitExceeded', `A resource takes ${MAX_TAGS} tags at most.`);
  const bad = entries.find(([key, value]) => key.length > 128 || value.length > 256 || key.startsWith('aws:'));
  if (bad) throw new AwsError('InvalidParameterValue', `The tag '${bad[0]}' is too long or reserved.`);
  return tags;
}

/** Tagging at creation is a permission of its own. */
export function authorizeCreation(call: Call, resource: string, tags: Tags, action = call.action): void {
  call.authorize(resource, requestTags(tags), action);
  if (Object.keys(tags).length === 0) return;
  call.authorize(resource, { ...requestTags(tags), 'ec2:CreateAction': action.replace('ec2:', '') }, 'ec2:CreateTags');
}

export function findTemplate({ launchTemplates }: Ec2State, ref: TemplateRef): LaunchTemplate {
  const { LaunchTemplateId: id, LaunchTemplateName: name } = ref;
  const template = id ? launchTemplates.get(id) : [...launchTemplates.values()].find((each) => each.name === name);
  if (!template)
    throw new AwsError(id ? NO_SUCH_ID : NO_SUCH_NAME, `The launch template ${id ?? name} does not exist.`);
  return template;
}

export function findVersion(
  template: LaunchTemplate,
  version: string,
): { number: number; data: sdk.RequestLaunchTemplateData } {
  const number = { $Latest: template.versions.length, $Default: template.defaultVersion }[version] ?? Number(version);
  const data = template.versions[number - 1];
  if (!data) throw new AwsError('InvalidLaunchTemplateId.VersionNotFound', `There is no version ${version}.`);
  return { number, data };
}

/** Adds a version, which becomes the default, to the template of this name, making it if need be. */
export function putLaunchTemplate(
  state: Ec2State,
  spec: { name: string; data: sdk.RequestLaunchTemplateData; tags?: Tags },
): LaunchTemplate {
  const { name, data, tags = {} } = spec;
  const template = [...state.launchTemplates.values()].find((each) => each.name === name) ?? {
    id: `lt-${state.place.newId(17)}`,
    name,
    tags,
    createdAt: state.place.clock.now(),
    versions: [] as sdk.RequestLaunchTemplateData[],
    defaultVersion: 1,
  };
  template.defaultVersion = template.versions.push(data);
  state.launchTemplates.set(template.id, template);
  return template;
}

const describe = (template: LaunchTemplate): sdk.LaunchTemplate => ({
  LaunchTemplateId: template.id,
  LaunchTemplateName: template.name,
  CreateTime: new Date(template.createdAt),
  DefaultVersionNumber: template.defaultVersion,
  LatestVersionNumber: template.versions.length,
  Tags: toTagList(template.tags),
});

const TEMPLATES: Searchable<LaunchTemplate> = {
  maxPage: 200,
  tagsOf: (template) => toTagList(template.tags),
  fields: { 'launch-template-name': (template) => template.name },
};

function checkNew({ launchTemplates, behaviour }: Ec2State, name: string, data: sdk.RequestLaunchTemplateData): void {
  if (!VALID_NAME.test(name)) throw new AwsError('InvalidLaunchTemplateName.MalformedException', `'${name}' is bad.`);
  if (Buffer.byteLength(data.UserData ?? '', 'base64') > MAX_USER_DATA_BYTES) {
    throw new AwsError('InvalidUserData.Malformed', `User data is limited to ${MAX_USER_DATA_BYTES} bytes.`);
  }
  if ([...launchTemplates.values()].some((each) => each.name === name)) {
    throw new AwsError('InvalidLaunchTemplateName.AlreadyExistsException', `The name ${name} is in use.`);
  }
  if (launchTemplates.size >= behaviour.launchTemplateQuota) {
    throw new AwsError('LaunchTemplateLimitExceeded', 'The account has all the launch templates that it may.');
  }
}

export const launchTemplateOperations = (state: Ec2State): Operations => ({
  CreateLaunchTemplate(input: sdk.CreateLaunchTemplateRequest, call): sdk.CreateLaunchTemplateResult {
    const { LaunchTemplateName: name = '', LaunchTemplateData: data = {} } = input;
    const tags = tagsFor('launch-template', input.TagSpecifications);
    authorizeCreation(call, arnIn(state.place, 'ec2', 'launch-template/*'), tags);
    stopIfDryRun(input);
    checkNew(state, name, data);
    return { LaunchTemplate: describe(putLaunchTemplate(state, { name, data, tags })) };
  },
  DeleteLaunchTemplate(input: sdk.DeleteLaunchTemplateRequest, call): sdk.DeleteLaunchTemplateResult {
    const template = findTemplate(state, input);
    call.authorize(arnIn(state.place, 'ec2', `launch-template/${template.id}`), resourceTags(template.tags));
    state.launchTemplates.delete(template.id);
    return { LaunchTemplate: describe(template) };
  },
  DescribeLaunchTemplates(input: sdk.DescribeLaunchTemplatesRequest): sdk.DescribeLaunchTemplatesResult {
    const named = [
      ...(input.LaunchTemplateIds ?? []).map((id) => findTemplate(state, { LaunchTemplateId: id })),
      ...(input.LaunchTemplateNames ?? []).map((name) => findTemplate(state, { LaunchTemplateName: name })),
    ];
    const candidates = named.length > 0 ? named : [...state.launchTemplates.values()];
    const { items, NextToken } = search(candidates, TEMPLATES, input);
    return { LaunchTemplates: items.map(describe), NextToken };
  },
  DescribeLaunchTemplateVersions(input: sdk.DescribeLaunchTemplateVersionsRequest) {
    const template = findTemplate(state, input);
    const versions = input.Versions ?? template.versions.map((_, index) => String(index + 1));
    return {
      LaunchTemplateVersions: versions.map((version) => {
        const { number, data } = findVersion(template, version);
        const DefaultVersion = number === template.defaultVersion;
        return { ...describe(template), VersionNumber: number, DefaultVersion, LaunchTemplateData: data };
      }),
    };
  },
});

export function stopIfDryRun({ DryRun }: { DryRun?: boolean }): void {
  if (DryRun) throw new AwsError('DryRunOperation', 'The request would have succeeded.', 412);
}
