import { createHash } from 'node:crypto';
import {
  CreateLaunchTemplateCommand,
  DeleteLaunchTemplateCommand,
  type Filter,
  type LaunchTemplate,
  paginateDescribeLaunchTemplates,
  type RequestLaunchTemplateData,
} from '@aws-sdk/client-ec2';
import { z } from 'zod';
import { canonicalJson } from '../../model/digest.ts';
import { HOUR_MS } from '../../model/time.ts';
import { recordType } from '../../state/store.ts';
import { type Account, ec2Of, everyItem, paged, unless } from './account.ts';
import { sharedBriefly } from './recent.ts';
import { clusterTags, type Tags, tagFilters, toTagList } from './tags.ts';

const PREFIX = 'joiner.sh/';
const UNUSED_FOR_MS = 24 * HOUR_MS;
const DELETES_PER_SWEEP = 20;

/** By `<scope>/<template name>`. A template has a record while launches are using it. */
export const TEMPLATE_USE = recordType('ec2-template-use', z.object({ at: z.number() }));

export interface WantedTemplate {
  readonly name: string;
  readonly data: RequestLaunchTemplateData;
  readonly tags: Tags;
}

/** Named for its content, so that however often launches fail there is one template for each configuration. */
export function wantedTemplate(data: RequestLaunchTemplateData, tags: Tags): WantedTemplate {
  const hash = createHash('sha256').update(canonicalJson({ data, tags })).digest('hex');
  return { name: `${PREFIX}${hash.slice(0, 32)}`, data, tags };
}

export const describeTemplates = (account: Account, Filters: Filter[]): Promise<LaunchTemplate[]> =>
  everyItem(paginateDescribeLaunchTemplates(paged(account, 200), { Filters }), (page) => page.LaunchTemplates);

export interface LaunchTemplates {
  ensure(wanted: readonly WantedTemplate[]): Promise<void>;
  /** Deletes those that no launch has used for a day, and names them. */
  sweep(): Promise<string[]>;
}

export function createLaunchTemplates(account: Account): LaunchTemplates {
  const { store, clock, scope } = account;
  const uses = sharedBriefly(account, () => store.list(TEMPLATE_USE));
  const existing = sharedBriefly(account, async (names) => {
    const found = await describeTemplates(account, [{ Name: 'launch-template-name', Values: names.split(',') }]);
    return new Set(found.map((template) => template.LaunchTemplateName));
  });
  const create = sharedBriefly(account, async (name, { data, tags }: WantedTemplate) => {
    const command = new CreateLaunchTemplateCommand({
      LaunchTemplateName: name,
      LaunchTemplateData: data,
      TagSpecifications: [{ ResourceType: 'launch-template', Tags: toTagList(tags) }],
    });
    await unless(/AlreadyExists/, ec2Of(account).send(command));
  });
  const noteUse = sharedBriefly(account, async (key) => {
    const now = clock.now();
    const last = (await uses('')).get(key);
    if (!last || now - last.at > HOUR_MS) await store.put(TEMPLATE_USE, key, { at: now }, now + UNUSED_FOR_MS);
  });

  return {
    async ensure(wanted) {
      const byName = new Map(wanted.map((template) => [template.name, template]));
      // The use is noted first, so that a sweep which starts now keeps the template.
      await Promise.all([...byName.keys()].map((name) => noteUse(`${scope}/${name}`)));
      const found = await existing([...byName.keys()].sort().join(','));
      const missing = [...byName.values()].filter(({ name }) => !found.has(name));
      await Promise.all(missing.map((template) => create(template.name, template)));
    },

    // Running instances do not need their template, and a launch that loses a race with this makes it again.
    async sweep() {
      const templates = await describeTemplates(account, tagFilters(clusterTags(account)));
      const old = templates
        .filter(({ CreateTime }) => CreateTime && clock.now() - CreateTime.getTime() > UNUSED_FOR_MS)
        .flatMap(({ LaunchTemplateName: name }) => (name?.startsWith(PREFIX) ? name : []));
      if (old.length === 0) return [];
      const inUse = await store.list(TEMPLATE_USE);
      const unused = old.filter((name) => !inUse.has(`${scope}/${name}`)).slice(0, DELETES_PER_SWEEP);
      for (const name of unused) {
        await unless(/NotFound/, ec2Of(account).send(new DeleteLaunchTemplateCommand({ LaunchTemplateName: name })));
      }
      return unused.map((name) => `launch template ${name}`);
    },
  };
}
