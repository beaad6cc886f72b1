import type { Logger } from '@aws-lambda-powertools/logger';
import { EC2Client, type EC2PaginationConfiguration } from '@aws-sdk/client-ec2';
import type { AwsTarget, Ec2Config } from '../../deployment/cluster-config.ts';
import type { Settings } from '../../model/settings.ts';
import type { AwsAccess } from '../../platform/aws.ts';
import type { Clock } from '../../platform/clock.ts';
import type { Blobs, Store } from '../../state/store.ts';

/** A way into one region of one account. */
export interface RegionAccess {
  readonly aws: AwsAccess;
  readonly target: AwsTarget & { readonly region: string };
  readonly clock: Clock;
}

/** One cluster's place in one AWS account, and the ports that lead there. */
export interface Account extends RegionAccess {
  /** See `Provider.scope`. */
  readonly scope: string;
  /** Absent for the cluster's own account. */
  readonly alias?: string;
  readonly config: Ec2Config;
  /** Set when the API server is reached as an EKS cluster. */
  readonly eksName?: string;
  readonly settings: Settings;
  readonly store: Store;
  readonly blobs: Blobs;
  readonly logger: Logger;
}

export const ec2Of = ({ aws, target }: RegionAccess): EC2Client => aws.client(EC2Client, target);

/** For a paginator. Most calls take 1,000 a page. */
export const paged = (access: RegionAccess, pageSize = 1000): EC2PaginationConfiguration => ({
  client: ec2Of(access),
  pageSize,
});

/** The account that holds the control plane. */
export const homeOf = (account: Account): Account => ({
  ...account,
  scope: 'ec2',
  alias: undefined,
  target: { region: account.config.region, roleArn: account.config.roleArn },
});

/** Every item of every page. A page that fails, fails the whole. */
export async function everyItem<Page, Item>(
  pages: AsyncIterable<Page>,
  itemsOf: (page: Page) => readonly Item[] | undefined,
): Promise<Item[]> {
  const items: Item[] = [];
  for await (const page of pages) items.push(...(itemsOf(page) ?? []));
  return items;
}

export function chunksOf<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

/** EC2 takes at most 200 filter values in one call, over all its filters. */
export const FILTER_VALUES_PER_CALL = 190;

/** The service's error code, such as `UnauthorizedOperation`. */
export const codeOf = (error: unknown): string => (error instanceof Error ? error.name : 'Unknown');

export const isAuthCode = (code: string): boolean =>
  /^(Unauthorized|AuthFailure|AccessDenied|Blocked$|OptInRequired|PendingVerification)/.test(code);

/** The result of a call, or nothing if it fails with a code that `expected` matches. */
export async function unless<Result>(expected: RegExp, call: Promise<Result>): Promise<Result | undefined> {
  try {
    return await call;
  } catch (error) {
    if (expected.test(codeOf(error))) return undefined;
    throw error;
  }
}
