import { type DescribeImagesRequest, type Image, paginateDescribeImages } from '@aws-sdk/client-ec2';
import { GetParametersCommand, SSMClient } from '@aws-sdk/client-ssm';
import { z } from 'zod';
import { canonicalJson, digest } from '../../model/digest.ts';
import { minBy } from '../../model/ranking.ts';
import { failedImagesOf } from '../../model/records/rollouts.ts';
import type { Selector } from '../../model/requirements.ts';
import { type BlobType, getBlob, putBlob } from '../../state/blob-cache.ts';
import { type Account, chunksOf, everyItem, paged } from './account.ts';
import type { AmiSelectorTerm } from './api/ec2-selectors.ts';
import type { ResolvedImage } from './catalog/class-offers.ts';
import type { Ec2Class } from './catalog/ec2-class.ts';
import { archIs, variantsOfAlias } from './catalog/image-family.ts';
import { tagFilters } from './tags.ts';

interface Candidate {
  readonly image: Image;
  readonly requirements: Selector;
  /** The class names this very image, so its age does not hold it back. */
  readonly pinned: boolean;
}

export const architectureOf = ({ Architecture }: Image): 'amd64' | 'arm64' | undefined =>
  Architecture === 'x86_64' ? 'amd64' : Architecture === 'arm64' ? 'arm64' : undefined;

function describeImages(account: Account, { Filters = [], Owners }: DescribeImagesRequest): Promise<Image[]> {
  const pages = paginateDescribeImages(paged(account), {
    Owners,
    IncludeDeprecated: true,
    Filters: [...Filters, { Name: 'state', Values: ['available'] }],
  });
  return everyItem(pages, (page) => page.Images);
}

export const imagesById = async (account: Account, ids: readonly string[]): Promise<Image[]> =>
  ids.length === 0 ? [] : describeImages(account, { Filters: [{ Name: 'image-id', Values: [...new Set(ids)] }] });

/** By the name as it was asked for. A parameter that does not exist is absent. */
export async function readParameters(account: Account, names: readonly string[]): Promise<Map<string, string>> {
  const values = new Map<string, string>();
  for (const Names of chunksOf([...new Set(names)], 10)) {
    const { Parameters = [] } = await account.aws
      .client(SSMClient, account.target)
      .send(new GetParametersCommand({ Names }));
    for (const { Name, ARN, Selector = '', Value = '' } of Parameters) {
      const asked = Names.filter((name) => name === `${Name}${Selector}` || name === `${ARN}${Selector}`);
      for (const name of asked) values.set(name, Value);
    }
  }
  return values;
}

const createdAt = ({ CreationDate = '' }: Image): number => Date.parse(CreationDate) || 0;
const isDeprecated = ({ DeprecationTime = '' }: Image, now: number): boolean => Date.parse(DeprecationTime) <= now;

/** By parameter: the images that it has named, oldest first. */
export const IMAGE_HISTORY: BlobType<Record<string, string[]>> = {
  name: 'ec2-image-history',
  version: 1,
  schema: z.record(z.string(), z.array(z.string())),
};
/** By a digest of a class's terms and a kind of instance: the images that they have given, oldest first. */
export const IMAGES_CHOSEN: BlobType<Record<string, string[]>> = { ...IMAGE_HISTORY, name: 'ec2-images-chosen' };
const HISTORY_LENGTH = 30;

/** A parameter names only its latest image, so a class that waits for images to age remembers the earlier ones. */
async function withHistory(account: Account, { metadata }: Ec2Class, latest: ReadonlyMap<string, string>) {
  const key = `${account.scope}/${metadata.name}`;
  const before = (await getBlob(account.blobs, IMAGE_HISTORY, { key })) ?? {};
  const after = [...latest].map(([parameter, id]) => {
    const ids = before[parameter] ?? [];
    // A parameter that goes back to an earlier image has withdrawn those since.
    return [
      parameter,
      ids.includes(id) ? ids.slice(0, ids.indexOf(id) + 1) : [...ids, id].slice(-HISTORY_LENGTH),
    ] as const;
  });
  const value = { ...before, ...Object.fromEntries(after) };
  if (canonicalJson(value) !== canonicalJson(before)) await putBlob(account.blobs, IMAGE_HISTORY, { key, value });
  return new Map(after);
}

/** For each parameter, the image that it names, and any that it named before which may still have to serve. */
async function imagesByParameter(account: Account, nodeClass: Ec2Class, names: readonly string[]) {
  const latest = await readParameters(account, names);
  const remembers = nodeClass.minimumImageAgeMs > 0 && latest.size > 0;
  const named = remembers
    ? await withHistory(account, nodeClass, latest)
    : new Map([...latest].map(([name, id]) => [name, [id]]));
  const images = await imagesById(account, [...named.values()].flat());
  return new Map(
    [...named].map(([name, ids]) => {
      const current = images.find(({ ImageId }) => ImageId === ids.at(-1));
      const serves = (image: Image) =>
        current && ids.includes(image.ImageId ?? '') && createdAt(image) <= createdAt(current);
      return [name, images.filter(serves)];
    }),
  );
}

async function imagesOfTerm(account: Account, { id, name, owner, tags }: AmiSelectorTerm): Promise<Image[]> {
  if (id) return imagesById(account, [id]);
  const Filters = [...(name ? [{ Name: 'name', Values: [name] }] : []), ...tagFilters(tags)];
  // Anyone can publish an image under any name, so a name alone never reaches beyond these two owners.
  const Owners = owner ? [owner] : name ? ['self', 'amazon'] : undefined;
  return Filters.length === 0 ? [] : describeImages(account, { Filters, Owners });
}

async function candidatesOf(account: Account, nodeClass: Ec2Class, kubernetesVersion: string): Promise<Candidate[]> {
  const terms = nodeClass.spec.amiSelectorTerms;
  const variants = variantsOfAlias(terms[0]?.alias ?? '', kubernetesVersion);
  const named = terms.flatMap((term) => term.ssmParameter ?? []);
  const parameters = [...variants.map(({ parameter }) => parameter), ...named];
  const byParameter = await imagesByParameter(account, nodeClass, parameters);
  const ofAlias = variants.flatMap(({ parameter, requirements }) =>
    (byParameter.get(parameter) ?? []).map((image) => ({ image, requirements, pinned: false })),
  );
  const ofTerms = terms.map(async (term) => {
    const images = term.ssmParameter ? (byParameter.get(term.ssmParameter) ?? []) : await imagesOfTerm(account, term);
    return images.flatMap((image) => {
      const arch = architectureOf(image);
      return arch ? { image, requirements: archIs(arch), pinned: term.id !== undefined } : [];
    });
  });
  return [...ofAlias, ...(await Promise.all(ofTerms)).flat()];
}

export interface FoundImages {
  readonly images: ResolvedImage[];
  /** Sentences about newer images that are too young to roll out. */
  readonly waiting: string[];
  /** Sentences about images that failed, and the earlier ones that stand in for them. */
  readonly setAside: string[];
}

/**
 * The last image that worked, in place of one that failed. Only an image that these same terms have given before can
 * stand in, so an edit of the class is never overruled.
 */
async function standInFor(
  account: Account,
  nodeClass: Ec2Class,
  earlier: readonly string[],
): Promise<Image | undefined> {
  const { failed, worked } = failedImagesOf(nodeClass);
  const ids = earlier.filter((id) => !failed.includes(id));
  const images = await imagesById(account, ids);
  const rank = ({ ImageId = '' }: Image) => ids.indexOf(ImageId) + (worked.includes(ImageId) ? ids.length : 0);
  return minBy(images, (image) => -rank(image));
}

/** For each kind of instance, the newest image that is not deprecated and is old enough. */
export async function findImages(account: Account, nodeClass: Ec2Class, kubernetesVersion = ''): Promise<FoundImages> {
  const now = account.clock.now();
  const candidates = await candidatesOf(account, nodeClass, kubernetesVersion);
  const isRipe = (each: Candidate) => each.pinned || now - createdAt(each.image) >= nodeClass.minimumImageAgeMs;
  const better = (a: Candidate, b: Candidate) =>
    Number(isDeprecated(a.image, now)) - Number(isDeprecated(b.image, now)) ||
    createdAt(b.image) - createdAt(a.image) ||
    ((a.image.ImageId ?? '') < (b.image.ImageId ?? '') ? -1 : 1);
  const result: FoundImages = { images: [], waiting: [], setAside: [] };
  const key = `${account.scope}/${nodeClass.metadata.name}`;
  const before = (await getBlob(account.blobs, IMAGES_CHOSEN, { key })) ?? {};
  const history: Record<string, string[]> = {};
  for (const rivals of Map.groupBy(candidates, ({ requirements }) => canonicalJson(requirements)).values()) {
    const [best] = rivals.sort(better);
    if (!best) continue;
    // While none is old enough, the oldest is better than no node.
    const chosen = rivals.find(isRipe) ?? rivals.at(-1) ?? best;
    const id = chosen.image.ImageId ?? '';
    if (chosen.image.ImageId !== best.image.ImageId) {
      const from = new Date(createdAt(best.image) + nodeClass.minimumImageAgeMs).toISOString();
      result.waiting.push(`${best.image.ImageId} is held back until ${from}.`);
    }
    const source = digest([nodeClass.spec.amiSelectorTerms, chosen.requirements]);
    const earlier = (before[source] ?? []).filter((each) => each !== id);
    history[source] = [...earlier, id].slice(-HISTORY_LENGTH);
    const hasFailed = failedImagesOf(nodeClass).failed.includes(id);
    const image = (hasFailed && (await standInFor(account, nodeClass, earlier))) || chosen.image;
    if (image !== chosen.image)
      result.setAside.push(`${id} failed and is set aside, so new nodes get ${image.ImageId}.`);
    result.images.push({
      id: image.ImageId ?? '',
      name: image.Name,
      ...(isDeprecated(image, now) && { deprecated: true }),
      requirements: chosen.requirements.map(({ key, operator, values }) => ({
        key,
        operator,
        values: values && [...values],
      })),
    });
  }
  const value = { ...before, ...history };
  if (canonicalJson(value) !== canonicalJson(before)) await putBlob(account.blobs, IMAGES_CHOSEN, { key, value });
  return result;
}
