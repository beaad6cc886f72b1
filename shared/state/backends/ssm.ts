import type { Logger } from '@aws-lambda-powertools/logger';
import { GetParametersByPathCommand, type Parameter, SSMClient } from '@aws-sdk/client-ssm';
import { type ClusterConfig, clusterConfig } from '../../deployment/cluster-config.ts';
import { MINUTE_MS, SECOND_MS } from '../../model/time.ts';
import type { AwsAccess } from '../../platform/aws.ts';
import type { Clock } from '../../platform/clock.ts';
import { createCache } from '../../platform/ports.ts';
import type { Directory } from './backends.ts';

/** One parameter a cluster, under one path. A change takes effect within a minute. */
export function ssmDirectory(aws: AwsAccess, Path: string, clock: Clock, logger: Logger): Directory {
  const usual = createCache<ClusterConfig[]>(clock, MINUTE_MS);
  const recent = createCache<ClusterConfig[]>(clock, SECOND_MS);

  function read({ Name, Value = '' }: Parameter): ClusterConfig[] {
    try {
      return [clusterConfig.parse(JSON.parse(Value))];
    } catch (error) {
      logger.error(`Parameter ${Name} is not a cluster's config, so that cluster is not served.`, { error });
      return [];
    }
  }

  async function load(): Promise<ClusterConfig[]> {
    const parameters: Parameter[] = [];
    let NextToken: string | undefined;
    do {
      const page = await aws.client(SSMClient).send(new GetParametersByPathCommand({ Path, NextToken }));
      parameters.push(...(page.Parameters ?? []));
      NextToken = page.NextToken;
    } while (NextToken);
    return parameters.flatMap(read).sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  const all = (): Promise<ClusterConfig[]> => usual.get(Path, () => recent.get(Path, load));
  return {
    all,
    async find(name) {
      const named = (cluster: ClusterConfig): boolean => cluster.name === name;
      return (await all()).find(named) ?? (await recent.get(Path, load)).find(named);
    },
  };
}
