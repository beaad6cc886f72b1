import { type DescribeImagesRequest, type Image, paginateDescribeImages } from '@aws-sdk/client-ec2';
import { GetParametersCommand, SSMClient } from '@aws-sdk/client-ssm';
import type { AmiSelectorTerm } from '../../model/api/ec2-selectors.ts';
import type { ResolvedImage } from '../../model/catalog/class-offers.ts';
import type { Ec2Class } from '../../model/catalog/ec2-class.ts';
import { archIs, variantsOfAlias } from '../../model/catalog/image-family.ts';
import { canonicalJson } from '../../model/digest.ts';
import { groupBy } from '../../model/group-by.ts';
import type { Selector } from '../../model/requirements.ts';
import { type Account, chunksOf, ec2Of, everyItem } from './account.ts';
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
  const pages = paginateDescribeImages(
    { client: ec2Of(account), pageSize: 1000 },
    { Owners, IncludeDeprecated: true, Filters: [...Filters, { Name: 'state', Values: ['available'] }] },
  );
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
      for (const name of [Name, ARN]) values.set(`${name}${Selector}`, Value);
    }
  }
  return values;
}

async function aliasCandidates(account: Account, alias: string, kubernetesVersion: string): Promise<Candidate[]> {
  const variants = variantsOfAlias(alias, kubernetesVersion);
  const ids = await readParameters(
    account,
    variants.map(({ parameter }) => parameter),
  );
  const images = await imagesById(account, [...ids.values()]);
  return variants.flatMap(({ parameter, requirements }) => {
    const image = images.find(({ ImageId }) => ImageId === ids.get(parameter));
    return image ? { image, requirements, pinned: !alias.endsWith('@latest') } : [];
  });
}

async function imagesOfTerm(account: Account, term: AmiSelectorTerm): Promise<Image[]> {
  const { id, name, owner, ssmParameter, tags } = term;
  if (id) return imagesById(account, [id]);
  if (ssmParameter) return imagesById(account, [...(await readParameters(account, [ssmParameter])).values()]);
  const Filters = [...(name ? [{ Name: 'name', Values: [name] }] : []), ...tagFilters(tags)];
  // Anyone can publish an image under any name, so a name alone never reaches beyond these two owners.
  const Owners = owner ? [owner] : name ? ['self', 'amazon'] : undefined;
  return Filters.length === 0 ? [] : describeImages(account, { Filters, Owners });
}

async function termCandidates(account: Account, term: AmiSelectorTerm): Promise<Candidate[]> {
  return (await imagesOfTerm(account, term)).flatMap((image) => {
    const arch = architectureOf(image);
    return arch ? { image, requirements: archIs(arch), pinned: term.id !== undefined } : [];
  });
}

const createdAt = ({ image }: Candidate): number => Date.parse(image.CreationDate ?? '') || 0;
const isDeprecated = ({ image }: Candidate, now: number): boolean => Date.parse(image.DeprecationTime ?? '') <= now;

/** An image's name less its release, which leaves the family, the variant and the Kubernetes version. */
const lineOf = (name = ''): string => name.replace(/[-_](v?\d{8,}|v\d+\.\d+\.\d+|\d{4}\.\d\d\.\d\d)\b.*$/, '');

/** An alias or a parameter gives only its newest image, so the one before it is known only from the class's status. */
async function predecessorOf(account: Account, young: Candidate, { status }: Ec2Class): Promise<Candidate | undefined> {
  const before = status.amis?.find(
    ({ name, requirements }) =>
      canonicalJson(requirements) === canonicalJson(young.requirements) && lineOf(name) === lineOf(young.image.Name),
  );
  const [image] = await imagesById(account, before ? [before.id] : []);
  return image && { ...young, image };
}

export interface FoundImages {
  readonly images: ResolvedImage[];
  /** Sentences about newer images that are too young to roll out. */
  readonly waiting: string[];
}

/** For each kind of instance, the newest image that is not deprecated and is old enough. */
export async function findImages(account: Account, nodeClass: Ec2Class, kubernetesVersion = ''): Promise<FoundImages> {
  const now = account.clock.now();
  const found = await Promise.all(
    nodeClass.spec.amiSelectorTerms.map((term) =>
      term.alias ? aliasCandidates(account, term.alias, kubernetesVersion) : termCandidates(account, term),
    ),
  );
  const isRipe = (each: Candidate) => each.pinned || now - createdAt(each) >= nodeClass.minimumImageAgeMs;
  const better = (a: Candidate, b: Candidate) =>
    Number(isDeprecated(a, now)) - Number(isDeprecated(b, now)) ||
    createdAt(b) - createdAt(a) ||
    ((a.image.ImageId ?? '') < (b.image.ImageId ?? '') ? -1 : 1);
  const result: FoundImages = { images: [], waiting: [] };
  for (const rivals of groupBy(found.flat(), ({ requirements }) => canonicalJson(requirements)).values()) {
    const [best] = rivals.sort(better);
    if (!best) continue;
    // With nothing older to fall back on, a young image is better than no node.
    const chosen = rivals.find(isRipe) ?? (await predecessorOf(account, best, nodeClass)) ?? best;
    if (chosen.image.ImageId !== best.image.ImageId) {
      const from = new Date(createdAt(best) + nodeClass.minimumImageAgeMs).toISOString();
      result.waiting.push(`${best.image.ImageId} replaces ${chosen.image.ImageId} at ${from}.`);
    }
    result.images.push({
      id: chosen.image.ImageId ?? '',
      name: chosen.image.Name,
      ...(isDeprecated(chosen, now) && { deprecated: true }),
      requirements: chosen.requirements.map(({ key, operator, values }) => ({
        key,
        operator,
        values: values && [...values],
      })),
    });
  }
  return result;
}
