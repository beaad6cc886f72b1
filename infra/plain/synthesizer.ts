import { extname } from 'node:path';
import {
  CfnParameter,
  type FileAssetLocation,
  type FileAssetSource,
  type IReusableStackSynthesizer,
  type ISynthesisSession,
  type Stack,
  StackSynthesizer,
} from 'aws-cdk-lib';

const BUCKET_PARAMETER = 'BundleBucket';
/** Of each key in that bucket. */
const KEY_PREFIX = 'joiner/';

/** Makes a template that takes its bundles from a bucket of the user's, with no bootstrap roles, bucket or version check. */
export class PlainSynthesizer extends StackSynthesizer implements IReusableStackSynthesizer {
  /** By key: the file or the folder that it is made from. */
  readonly sources = new Map<string, string>();
  private bucket: CfnParameter | undefined;

  reusableBind(stack: Stack): PlainSynthesizer {
    const bound = new PlainSynthesizer();
    bound.bind(stack);
    return bound;
  }

  addFileAsset({ sourceHash, fileName = '', packaging }: FileAssetSource): FileAssetLocation {
    const objectKey = KEY_PREFIX + sourceHash + (packaging === 'zip' ? '.zip' : extname(fileName));
    this.sources.set(objectKey, fileName);
    this.bucket ??= new CfnParameter(this.boundStack, BUCKET_PARAMETER, {
      description: 'The S3 bucket, in this region, to which the "bundles" folder was copied',
      allowedPattern: '[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]',
    });
    return this.cloudFormationLocationFromFileAsset({ bucketName: this.bucket.valueAsString, objectKey });
  }

  addDockerImageAsset(): never {
    throw new Error('Joiner deploys no image.');
  }

  synthesize(session: ISynthesisSession): void {
    this.synthesizeTemplate(session);
    this.emitArtifact(session);
  }
}
