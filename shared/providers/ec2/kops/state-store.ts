import { GetObjectCommand, paginateListObjectsV2, S3Client } from '@aws-sdk/client-s3';
import { parse } from 'yaml';
import type { z } from 'zod';
import { messageOf } from '../../../kube/kube.ts';
import { ClassProblem } from '../../../model/input-error.ts';
import type { AwsClientConfig } from '../../../platform/aws.ts';
import { codeOf, everyItem, type RegionAccess } from '../account.ts';
import { type StateStore, stateKeysOf } from '../api/kops-layout.ts';

/** A state store need not be in its cluster's region. */
class AnyRegionS3Client extends S3Client {
  constructor(config: AwsClientConfig) {
    super({ ...config, followRegionRedirects: true });
  }
}

export interface StateReader {
  /** These throw a `ClassProblem` for a file that is missing, forbidden or not what kOps writes. */
  text(key: string): Promise<string>;
  document<Value>(key: string, schema: z.ZodType<Value>): Promise<Value>;
  groupNames(): Promise<string[]>;
}

export function createStateReader(
  { aws, target }: Omit<RegionAccess, 'clock'>,
  { bucket, prefix }: StateStore,
): StateReader {
  const client = aws.client(AnyRegionS3Client, target);
  const unreadable = (key: string, problem: string, fix: string) =>
    new ClassProblem('StateStoreUnreadable', { where: `s3://${bucket}/${prefix}${key}`, problem, fix });

  async function text(key: string): Promise<string> {
    try {
      const { Body } = await client.send(new GetObjectCommand({ Bucket: bucket, Key: prefix + key }));
      return new TextDecoder().decode(await Body?.transformToByteArray());
    } catch (error) {
      // S3 tells a caller who may not list the bucket nothing of which it is.
      if (!/^(NoSuch(Key|Bucket)|AccessDenied)$/.test(codeOf(error))) throw error;
      const fix = 'Check the names, that "kops update cluster --yes" has run, and kopsStateStore in joiner.yaml.';
      throw unreadable(key, `It does not exist, or may not be read (${codeOf(error)}).`, fix);
    }
  }

  return {
    text,
    async document(key, schema) {
      const written = await text(key);
      try {
        return schema.parse(parse(written));
      } catch (error) {
        const problem = `It is not as kOps writes it: ${messageOf(error).replace(/\s+/g, ' ').slice(0, 200)}.`;
        throw unreadable(key, problem, 'Save it again with kOps.');
      }
    },
    async groupNames() {
      const Prefix = prefix + stateKeysOf('').group;
      const objects = await everyItem(
        paginateListObjectsV2({ client }, { Bucket: bucket, Prefix }),
        (page) => page.Contents,
      );
      return objects.map(({ Key = '' }) => Key.slice(Prefix.length));
    },
  };
}
