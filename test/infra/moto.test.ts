// @module-tag slow
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { DynamoDBClient, ListTablesCommand } from '@aws-sdk/client-dynamodb';
import { IAMClient, ListRolesCommand } from '@aws-sdk/client-iam';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { ListQueuesCommand, SQSClient } from '@aws-sdk/client-sqs';
import { GetParametersByPathCommand, SSMClient } from '@aws-sdk/client-ssm';
import { App } from 'aws-cdk-lib';
import { expect, it, onTestFinished } from 'vitest';
import { buildBundles } from '../../infra/bundles/build.ts';
import { addJoinerStacks } from '../../infra/stacks.ts';
import { locate } from '../../sandbox/live/programs.ts';
import { hasMoto, startMoto } from '../../sandbox/moto/moto.ts';
import { createBasePorts } from '../../shared/runtime/ports.ts';
import { ssmDirectory } from '../../shared/state/backends/ssm.ts';
import { runJoiner } from '../cli/run-joiner.ts';

const place = { account: '123456789012', region: 'us-east-1' };
const credentials = { accessKeyId: 'moto', secretAccessKey: 'moto' };

const run = promisify(execFile);

/** A moto of its own, a home folder, and an environment in which every tool finds only these. */
async function startAccount() {
  const home = mkdtempSync(join(tmpdir(), 'joiner-deploy-'));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  const moto = await startMoto();
  onTestFinished(moto.stop);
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

  return { home, env, config, standing };
}

// moto would need Docker to run the installer, which has a test of its own against a real control plane.
const production = { name: 'production', install: false };

const DEPLOYED = {
  tables: ['joiner-state'],
  queues: expect.arrayContaining(['joiner-provision', 'joiner-interrupt', 'joiner-dead-letters']),
  clusters: ['/joiner/clusters/production'],
  roles: expect.arrayContaining(['joiner-function-launch', 'joiner-cluster-production', 'joiner-node-production']),
};

async function writeTemplates(home: string, config: object) {
  writeFileSync(join(home, 'joiner.yaml'), JSON.stringify(config));
  const { code, stderr } = await runJoiner(['template', join(home, 'build'), '--config', join(home, 'joiner.yaml')]);
  expect(code, stderr).toBe(0);
  return JSON.parse(readFileSync(join(home, 'build/stacks.json'), 'utf8')).stacks;
}

// moto cannot update a stack, and passes over schedules, alarms and queue policies while it reports success.
it.skipIf(!hasMoto())('cdk bootstraps, deploys and destroys against moto', async () => {
  const { home, env, standing } = await startAccount();
  await buildBundles();
  const app = new App({ outdir: join(home, 'cdk.out'), context: JSON.parse(readFileSync('cdk.json', 'utf8')).context });
  addJoinerStacks(app, { ...place, clusters: [production] });
  const { Resources } = app.synth().stacks[0].template;
  expect(Object.values(Resources).filter(({ Type }) => /Custom/.test(Type))).toEqual([]);
  const cdk = (...args: string[]) =>
    run(resolve('node_modules/.bin/cdk'), [...args, '--app=cdk.out', '--no-notices'], { cwd: home, env });

  await cdk('bootstrap');
  await cdk('deploy', '--method=direct', '--require-approval=never');
  expect(await standing()).toEqual(DEPLOYED);

  await cdk('destroy', '--force');

  // CloudFormation keeps the node role, by a deletion policy that moto does not know.
  const { roles, ...rest } = await standing();
  expect(rest).toEqual({ tables: [], queues: [], clusters: [] });
  expect(roles.filter((name) => name !== 'joiner-node-production')).toEqual([]);
});

it.skipIf(!hasMoto())(
  'the plain templates deploy against moto with no bootstrap, and the functions find every cluster',
  async () => {
    const { home, config, standing } = await startAccount();
    const stacks = await writeTemplates(home, {
      ...place,
      clusters: [production, { name: 'staging', install: false, ownStack: true }],
    });
    const s3 = new S3Client({ ...config, forcePathStyle: true });
    const upload = (Key: string, path: string) =>
      s3.send(new PutObjectCommand({ Bucket: 'bundles', Key, Body: readFileSync(join(home, 'build', path)) }));
    await s3.send(new CreateBucketCommand({ Bucket: 'bundles' }));

    for (const { name, template, bundles } of stacks) {
      await Promise.all([upload(template, template), ...bundles.map((key) => upload(key, `bundles/${key}`))]);
      const parameters = {
        'Parameters.member.1.ParameterKey': 'BundleBucket',
        'Parameters.member.1.ParameterValue': 'bundles',
      };
      const body = new URLSearchParams({
        Action: 'CreateStack',
        Version: '2010-05-15',
        StackName: name,
        TemplateURL: `https://bundles.s3.amazonaws.com/${template}`,
        'Capabilities.member.1': 'CAPABILITY_NAMED_IAM',
        ...(bundles.length > 0 && parameters),
      });
      // moto checks no signature, and reads the service from this.
      const authorization = 'AWS4-HMAC-SHA256 Credential=moto/20260101/us-east-1/cloudformation/aws4_request';
      const response = await fetch(config.endpoint, { method: 'POST', headers: { authorization }, body });
      expect(await response.text()).toContain('<StackId>');
    }

    const { clusters, ...rest } = await standing();
    expect({ ...rest, clusters: clusters.filter((name) => !name.endsWith('.list')) }).toEqual(DEPLOYED);
    expect(rest.roles).toContain('joiner-cluster-staging');
    const { aws, clock, logger } = createBasePorts({ functionName: 'test', region: place.region }, { aws: config });
    const served = await ssmDirectory(aws, '/joiner/clusters', clock, logger).all();
    expect(served.map(({ name }) => name)).toEqual(['production', 'staging']);
  },
);

it.skipIf(!hasMoto() || !locate('tofu'))('the Terraform example applies them against moto', async () => {
  const { home, env, config, standing } = await startAccount();
  await writeTemplates(home, {
    ...place,
    clusters: [production, { name: 'staging', install: false, ownStack: true }],
  });
  cpSync('examples/terraform/main.tf', join(home, 'main.tf'));
  writeFileSync(join(home, 'moto.tf'), 'provider "aws" {\n  s3_use_path_style = true\n}\n');
  // conda-forge lays the provider out under Terraform's registry, and OpenTofu looks under its own.
  const provider = 'hashicorp/aws/6.46.0';
  const installed = join(locate('tofu'), '../../plugins/registry.terraform.io', provider);
  const [platform] = readdirSync(installed);
  const mirror = join(home, 'plugins/registry.opentofu.org', provider);
  mkdirSync(mirror, { recursive: true });
  symlinkSync(join(installed, platform), join(mirror, platform));
  // S3 Control puts the account's id before its endpoint's host. With moto as the proxy, that name is never looked up.
  const tofu = (...args: string[]) =>
    run('tofu', [...args, '-no-color'], {
      cwd: home,
      env: { ...env, HTTP_PROXY: config.endpoint, HTTPS_PROXY: config.endpoint },
    });

  await tofu('fmt', '-check');
  await tofu('init', '-plugin-dir=plugins');
  await tofu('apply', '-auto-approve', '-var=folder=build');

  const { roles, ...rest } = await standing();
  expect(rest).toMatchObject({ tables: DEPLOYED.tables, queues: DEPLOYED.queues });
  expect(roles.filter((name) => name.startsWith('joiner-cluster-')).sort()).toEqual([
    'joiner-cluster-production',
    'joiner-cluster-staging',
  ]);
});
