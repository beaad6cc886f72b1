import { statSync } from 'node:fs';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { type Command, Option } from 'commander';
import { namesOf } from '../shared/deployment/names.ts';
import { messageOf } from '../shared/kube/kube.ts';
import { InputError } from '../shared/model/input-error.ts';
import type { Archive } from '../shared/state/backends/backends.ts';
import { folderArchive } from '../shared/state/backends/folder.ts';
import { s3Bucket } from '../shared/state/backends/s3.ts';
import { connectDeployment } from './deployment.ts';
import type { Host } from './host.ts';

export interface ArchiveOptions {
  readonly deployment: string;
  readonly region?: string;
  readonly from?: string;
}

export const withArchiveOptions = (command: Command): Command =>
  command
    .option('--deployment <name>', 'the deployment whose bucket to read', 'joiner')
    .option('--region <name>', "the deployment's region")
    .addOption(
      new Option('--from <folder>', 'read a copy of the bucket, or what "joiner run --history" wrote').conflicts(
        'region',
      ),
    );

export function openFolder(folder: string): Archive {
  if (['history', 'ledger'].some((name) => statSync(`${folder}/${name}`, { throwIfNoEntry: false })))
    return folderArchive(folder);
  const fix = "Name the folder that holds them, which is the top of the bucket's copy.";
  throw new InputError({ where: `--from ${folder}`, problem: 'It has no "history" or "ledger" folder in it.', fix });
}

export async function openArchive(host: Host, { deployment, from, ...options }: ArchiveOptions): Promise<Archive> {
  if (from !== undefined) return openFolder(from);
  const { aws, region } = await connectDeployment(host, options.region);
  try {
    const { Parameter } = await aws
      .client(SSMClient)
      .send(new GetParameterCommand({ Name: namesOf(deployment).bucketParameter }));
    return s3Bucket(aws, Parameter?.Value ?? '');
  } catch (cause) {
    const isAbsent = cause instanceof Error && cause.name === 'ParameterNotFound';
    const problem = isAbsent
      ? `It has no bucket in ${region}.`
      : `Its bucket could not be looked up. ${messageOf(cause)}`;
    const fix = 'Check --deployment, --region and your AWS credentials. For "joiner run", give --from.';
    throw new InputError({ where: `Deployment ${deployment}`, problem, fix }, { cause });
  }
}

export const openBucket = async (
  host: Host,
  { bucket, region }: { readonly bucket: string; readonly region: string },
): Promise<Archive> => s3Bucket((await connectDeployment(host, region)).aws, bucket);
