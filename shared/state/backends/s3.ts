import { GetObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import type { AwsAccess, AwsClientConfig } from '../../platform/aws.ts';
import type { Blobs } from '../store.ts';

/** A bucket's name cannot be put in front of an endpoint that was given outright. */
class BucketClient extends S3Client {
  constructor(config: AwsClientConfig) {
    super({ ...config, forcePathStyle: config.endpoint !== undefined });
  }
}

export const s3Bucket = (aws: AwsAccess, Bucket: string): Blobs => ({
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
});
