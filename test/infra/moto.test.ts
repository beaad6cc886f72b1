// @module-tag slow
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { DynamoDBClient, ListTablesCommand } from '@aws-sdk/client-dynamodb';
import { IAMClient, ListRolesCommand } from '@aws-sdk/client-iam';
import { ListQueuesCommand, SQSClient } from '@aws-sdk/client-sqs';
import { GetParametersByPathCommand, SSMClient } from '@aws-sdk/client-ssm';
import { App } from 'aws-cdk-lib';
import { expect, it, onTestFinished } from 'vitest';
import { buildBundles } from '../../infra/bundles/build.ts';
import { addJoinerStacks } from '../../infra/stacks.ts';
import { hasMoto, startMoto } from '../../sandbox/moto/moto.ts';

const place = { account: '123456789012', region: 'us-east-1' };
const credentials = { accessKeyId: 'moto', secretAccessKey: 'moto' };

// moto cannot update a stack, and passes over schedules, alarms and queue policies while it reports success.
it.skipIf(!hasMoto())('cdk bootstraps, deploys and destroys against moto', async () => {
  const home = mkdtempSync(join(tmpdir(), 'joiner-cdk-'));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  const moto = await startMoto();
  onTestFinished(moto.stop);
  await buildBundles();
  const context = {
    ...JSON.parse(readFileSync('cdk.json', 'utf8')).context,
    '@aws-cdk/core:validateAgainstDefaultRules': false,
  };
  const app = new App({ outdir: join(home, 'cdk.out'), context });
  // moto would need Docker to run the installer, which has a test of its own against a real control plane.
  addJoinerStacks(app, { ...place, clusters: [{ name: 'production', install: false }] });
  const { Resources } = app.synth().stacks[0].template;
  expect(Object.values(Resources).filter(({ Type }) => /Custom/.test(Type))).toEqual([]);

  const env = {
    PATH: process.env.PATH,
    HOME: home,
    CDK_HOME: home,
    CDK_DISABLE_CLI_TELEMETRY: 'true',
    CDK_DISABLE_VERSION_CHECK: 'true',
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_REGION: place.region,
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ENDPOINT_URL: moto.url,
    AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION: `http://localhost:${moto.port}`,
  };
  const cdk = (...args: string[]) =>
    promisify(execFile)(resolve('node_modules/.bin/cdk'), [...args, '--app=cdk.out', '--no-notices'], {
      cwd: home,
      env,
    });
  const config = { endpoint: moto.url, region: place.region, credentials };
  const standing = async () => ({
    tables: (await new DynamoDBClient(config).send(new ListTablesCommand({}))).TableNames,
    queues: ((await new SQSClient(config).send(new ListQueuesCommand({}))).QueueUrls ?? []).map((url) =>
      url.split('/').at(-1),
    ),
    clusters: (
      await new SSMClient(config).send(new GetParametersByPathCommand({ Path: '/joiner/clusters' }))
    ).Parameters.map(({ Name }) => Name),
    roles: (await new IAMClient(config).send(new ListRolesCommand({}))).Roles.map(({ RoleName }) => RoleName).filter(
      (name) => name.startsWith('joiner-'),
    ),
  });

  await cdk('bootstrap');
  await cdk('deploy', '--method=direct', '--require-approval=never');

  expect(await standing()).toEqual({
    tables: ['joiner-state'],
    queues: expect.arrayContaining(['joiner-provision', 'joiner-interrupt', 'joiner-dead-letters']),
    clusters: ['/joiner/clusters/production'],
    roles: expect.arrayContaining(['joiner-function-launch', 'joiner-cluster-production', 'joiner-node-production']),
  });

  await cdk('destroy', '--force');

  // CloudFormation keeps the node role, by a deletion policy that moto does not know.
  const { roles, ...rest } = await standing();
  expect(rest).toEqual({ tables: [], queues: [], clusters: [] });
  expect(roles.filter((name) => name !== 'joiner-node-production')).toEqual([]);
});
