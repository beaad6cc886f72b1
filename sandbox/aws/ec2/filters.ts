import type { Filter, Tag } from '@aws-sdk/client-ec2';
import { AwsError, pageOf } from '../call.ts';
import { matchesWildcard } from '../wildcard.ts';

export interface Listing {
  readonly Filters?: Filter[];
  readonly MaxResults?: number;
  readonly NextToken?: string;
}

/** How one Describe call finds things. */
export interface Searchable<Item> {
  /** By filter name. */
  readonly fields: Readonly<Record<string, (item: Item) => string | undefined>>;
  tagsOf?(item: Item): readonly Tag[] | undefined;
  /** @default 1000 */
  readonly maxPage?: number;
}

/** Items asked for by id or name, rather than by a filter. One that is missing fails the whole call. */
export interface Wanted {
  readonly field: string;
  readonly values: readonly string[] | undefined;
  readonly notFound: string;
}

const MAX_FILTER_VALUES = 200;

export function search<Item>(
  all: readonly Item[],
  searchable: Searchable<Item>,
  listing: Listing,
  ...wanted: readonly Wanted[]
): { items: Item[]; NextToken?: string } {
  const { Filters = [], MaxResults } = listing;
  const { maxPage = 1000 } = searchable;
  if (MaxResults !== undefined && (MaxResults < 1 || MaxResults > maxPage)) {
    throw new AwsError('InvalidParameterValue', `MaxResults must be from 1 to ${maxPage}.`);
  }
  if (Filters.flatMap(({ Values = [] }) => Values).length > MAX_FILTER_VALUES) {
    throw new AwsError('FilterLimitExceeded', `A call takes ${MAX_FILTER_VALUES} filter values at most.`);
  }
  let items = all;
  for (const { field, values, notFound } of wanted) {
    if (!values?.length) continue;
    const read = readerOf(searchable, field);
    const present = new Set(items.flatMap(read));
    const missing = values.filter((value) => !present.has(value));
    if (missing.length > 0) throw new AwsError(notFound, `'${missing.join(', ')}' does not exist.`);
    items = items.filter((item) => read(item).some((value) => values.includes(value)));
  }
  for (const { Name = '', Values = [] } of Filters) {
    const read = readerOf(searchable, Name);
    items = items.filter((item) => read(item).some((value) => Values.some((each) => matchesWildcard(each, value))));
  }
  return pageOf(items, listing, maxPage);
}

function readerOf<Item>({ fields, tagsOf }: Searchable<Item>, name: string): (item: Item) => string[] {
  const field = fields[name];
  if (field) return (item) => [field(item) ?? []].flat();
  if (tagsOf && name === 'tag-key') return (item) => (tagsOf(item) ?? []).map(({ Key = '' }) => Key);
  if (tagsOf && name.startsWith('tag:')) {
    const key = name.slice('tag:'.length);
    return (item) => (tagsOf(item) ?? []).filter(({ Key }) => Key === key).map(({ Value = '' }) => Value);
  }
  throw new AwsError('InvalidParameterValue', `The filter '${name}' is invalid.`);
}
