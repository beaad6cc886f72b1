import { createHash } from 'node:crypto';
import type { Logger } from '@aws-lambda-powertools/logger';
import { GetParametersByPathCommand, type Parameter, SSMClient } from '@aws-sdk/client-ssm';
import { type ClusterConfig, clusterConfig } from '../../deployment/cluster-config.ts';
import { clusterList, type ListLocation, listLocation } from '../../deployment/cluster-list.ts';
import { LIST_PARAMETER } from '../../deployment/names.ts';
import { MINUTE_MS, SECOND_MS } from '../../model/time.ts';
import type { AwsAccess } from '../../platform/aws.ts';
import type { Clock } from '../../platform/clock.ts';
import { createCache } from '../../platform/ports.ts';
import type { Directory } from './backends.ts';
import { s3Bucket } from './s3.ts';

interface Served {
  /** In the order of their names. */
  readonly all: readonly ClusterConfig[];
  readonly byName: ReadonlyMap<string, ClusterConfig>;
}

async function parametersUnder(aws: AwsAccess, Path: string): Promise<Parameter[]> {
  const parameters: Parameter[] = [];
  let NextToken: string | undefined;
  do {
    const page = await aws.client(SSMClient).send(new GetParametersByPathCommand({ Path, NextToken }));
    parameters.push(...(page.Parameters ?? []));
    NextToken = page.NextToken;
  } while (NextToken);
  return parameters;
}

async function fetchList(aws: AwsAccess, { source, copy, sha256 }: ListLocation, logger: Logger): Promise<unknown[]> {
  const isWhole = (bytes?: Uint8Array): bytes is Uint8Array =>
    bytes !== undefined && createHash('sha256').update(bytes).digest('hex') === sha256;

  let bytes = await s3Bucket(aws, copy.bucket).get(copy.key);
  if (!isWhole(bytes)) {
    bytes = await s3Bucket(aws, source.bucket).get(source.key);
    if (!isWhole(bytes)) {
      throw new Error(
        `The list of clusters at s3://${source.bucket}/${source.key} is missing or changed. Deploy again.`,
      );
    }
    await s3Bucket(aws, copy.bucket)
      .put(copy.key, bytes)
      .catch((error: unknown) => logger.warn('The list of clusters could not be copied.', { error }));
  }
  return clusterList.parse(JSON.parse(Buffer.from(bytes).toString())).clusters;
}

/**
 * The parameters under one path: one for each cluster of the hub's own stack, and one that points to a list of all the
 * others, since Parameter Store gives only ten to a call. A change takes effect within a minute.
 */
export function ssmDirectory(aws: AwsAccess, path: string, clock: Clock, logger: Logger): Directory {
  const usual = createCache<Served>(clock, MINUTE_MS);
  const recent = createCache<Served>(clock, SECOND_MS);
  let listed: { readonly sha256: string; readonly clusters: readonly ClusterConfig[] } | undefined;

  function read(where: string, value: () => unknown): ClusterConfig[] {
    try {
      return [clusterConfig.parse(value())];
    } catch (error) {
      logger.error(`${where} is not a cluster's config, so that cluster is not served.`, { error });
      return [];
    }
  }

  async function readList({ Value = '' }: Parameter): Promise<readonly ClusterConfig[]> {
    try {
      const location = listLocation.parse(JSON.parse(Value));
      if (listed?.sha256 === location.sha256) return listed.clusters;
      const entries = await fetchList(aws, location, logger);
      const clusters = entries.flatMap((entry, index) => read(`Entry ${index} of the list`, () => entry));
      listed = { sha256: location.sha256, clusters };
    } catch (error) {
      // A list that cannot be read is not an empty one, for which wakes and notices would be dropped.
      if (!listed) throw error;
      logger.error('The new list of clusters cannot be read, so the last one stands.', { error });
    }
    return listed.clusters;
  }

  async function load(): Promise<Served> {
    const parameters = await parametersUnder(aws, path);
    const pointer = parameters.find(({ Name }) => Name === `${path}/${LIST_PARAMETER}`);
    const own = parameters
      .filter((each) => each !== pointer)
      .flatMap(({ Name, Value = '' }) => read(`Parameter ${Name}`, () => JSON.parse(Value)));
    // During an update a cluster can be in both.
    const byName = new Map([...(pointer ? await readList(pointer) : []), ...own].map((each) => [each.name, each]));
    return { all: [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1)), byName };
  }

  const served = (): Promise<Served> => usual.get(path, () => recent.get(path, load));
  return {
    all: async () => (await served()).all,
    find: async (name) => (await served()).byName.get(name) ?? (await recent.get(path, load)).byName.get(name),
  };
}
