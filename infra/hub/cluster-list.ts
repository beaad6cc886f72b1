import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Stack, Stage } from 'aws-cdk-lib';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import type { ClusterConfigInput } from '../../shared/deployment/cluster-config.ts';
import type { ListLocation } from '../../shared/deployment/cluster-list.ts';
import type { BundledFunction } from '../bundled-function.ts';

/** An asset's key keeps its file's extension, by which the functions may read every list and no other app's assets. */
export const LIST_EXTENSION = '.joiner-clusters';

export interface ClusterListProps {
  readonly parameterName: string;
  readonly configs: readonly ClusterConfigInput[];
  readonly bucket: IBucket;
  readonly readers: readonly BundledFunction[];
}

/** Any number of clusters' configs as one file beside the bundles, and the one parameter that points to it. */
export class ClusterList extends Construct {
  constructor(scope: Construct, id: string, { parameterName, configs, bucket, readers }: ClusterListProps) {
    super(scope, id);
    const text = JSON.stringify({ version: 1, clusters: configs });
    const sha256 = createHash('sha256').update(text).digest('hex');
    const folder = Stage.of(this)?.outdir ?? '.';
    const path = join(folder, sha256 + LIST_EXTENSION);
    mkdirSync(folder, { recursive: true });
    writeFileSync(path, text);

    const asset = new Asset(this, 'File', { path });
    const location: ListLocation = {
      version: 1,
      source: { bucket: asset.s3BucketName, key: asset.s3ObjectKey },
      copy: { bucket: bucket.bucketName, key: `clusters/.lists/${sha256}.json` },
      sha256,
    };
    const stringValue = Stack.of(this).toJsonString(location);
    const parameter = new StringParameter(this, 'Location', { parameterName, stringValue });
    for (const reader of readers) {
      reader.allow(['s3:GetObject'], [asset.bucket.arnForObjects(`*${LIST_EXTENSION}`)]);
      // On an upgrade, the pointer appears only once every function can follow it.
      parameter.node.addDependency(reader.role, reader.function);
    }
  }
}
