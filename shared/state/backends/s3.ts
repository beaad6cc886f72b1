import { GetObjectCommand, ListObjectsV2Command, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import type { AwsAccess, AwsClientConfig } from '../../platform/aws.ts';
import type { Archive } from './backends.ts';

/** A bucket's name cannot be put in front of an endpoint that was given outright. */
class BucketClient extends S3Client {
  constructor(config: AwsClientConfig) {
    super({ ...config, forcePathStyle: config.endpoint !== undefined });
  }
}

export const s3Bucket = (aws: AwsAccess, Bucket: string): Archive => ({
  async get(Key) {
    try {
      const { Body } = await aws.client(BucketClient).send(new GetObjectCommand({ Bucket, Key }));
      return await Body?.transformToByteArray();
    } catch (error) {
      if (error instanceof Error && error.name === 'NoSuchKey') return undefined;
      throw error;
    }
  },

  async put(Key, Body) {
    await aws.client(BucketClient).send(new PutObjectCommand({ Bucket, Key, Body }));
  },

  async list(Prefix) {
    const keys: string[] = [];
    let ContinuationToken: string | undefined;
    do {
      const page = await aws.client(BucketClient).send(new ListObjectsV2Command({ Bucket, Prefix, ContinuationToken }));
      keys.push(...(page.Contents ?? []).flatMap(({ Key }) => Key ?? []));
      ContinuationToken = page.NextContinuationToken;
    } while (ContinuationToken);
    return keys;
  },
});
