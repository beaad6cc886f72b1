import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { buildBundles } from '../../../infra/bundles/build.ts';
import { PACKAGE_ROOT } from '../../../infra/bundles/location.ts';
import type { DeploymentInput } from '../../../shared/deployment/schema.ts';
import { digest } from '../../../shared/model/digest.ts';
import { type Stack, stack } from './template.ts';

const SOURCES = ['infra', 'shared', 'events'];
const CACHE = join(PACKAGE_ROOT, '.cache', 'sandbox');

const readJson = (path: string): unknown => JSON.parse(readFileSync(path, 'utf8'));

function sourcesDigest(): string {
  const files = SOURCES.flatMap((folder) =>
    readdirSync(join(PACKAGE_ROOT, folder), { recursive: true, encoding: 'utf8' }).map((file) => join(folder, file)),
  );
  return digest([...files, 'cdk.json', 'package-lock.json'].map((file) => statSync(join(PACKAGE_ROOT, file)).mtimeMs));
}

/** What `cdk deploy` would send for this config, with fresh bundles. Synthesis takes seconds, so it is cached. */
export async function synthesize(config: DeploymentInput): Promise<Stack[]> {
  await buildBundles();
  const path = join(CACHE, `${digest([config, sourcesDigest()])}.json`);
  if (!existsSync(path)) {
    const draft = `${path}.${process.pid}`;
    mkdirSync(CACHE, { recursive: true });
    writeFileSync(draft, JSON.stringify(await runApp(config)));
    renameSync(draft, path);
  }
  return z.array(stack).parse(readJson(path));
}

const assetManifest = z.object({
  files: z.record(
    z.string(),
    z.object({
      source: z.object({ path: z.string(), packaging: z.string() }),
      destinations: z.record(z.string(), z.object({ bucketName: z.string(), objectKey: z.string() })),
    }),
  ),
});

function filesOf(outdir: string, stackId: string): Stack['files'] {
  const { files } = assetManifest.parse(readJson(join(outdir, `${stackId}.assets.json`)));
  return Object.values(files)
    .filter(({ source }) => source.packaging === 'file' && !source.path.endsWith('.template.json'))
    .flatMap(({ source, destinations }) => {
      const text = readFileSync(resolve(outdir, source.path), 'utf8');
      return Object.values(destinations).map(({ bucketName, objectKey }) => ({
        bucket: bucketName,
        key: objectKey,
        text,
      }));
    });
}

async function runApp(config: DeploymentInput): Promise<unknown[]> {
  const [{ App }, { addJoinerStacks }] = await Promise.all([import('aws-cdk-lib'), import('../../../infra/stacks.ts')]);
  const cdkJson = z.object({ context: z.record(z.string(), z.unknown()).default({}) });
  const context = {
    ...cdkJson.parse(readJson(join(PACKAGE_ROOT, 'cdk.json'))).context,
    // Together these make each function say where its bundle is.
    'aws:cdk:enable-asset-metadata': true,
    'aws:cdk:disable-asset-staging': true,
  };
  // It takes longer than all the rest, and `cdk synth` does it anyway.
  process.env.CDK_VALIDATION ??= 'false';
  const outdir = mkdtempSync(join(tmpdir(), 'joiner-synth-'));
  try {
    const app = new App({ outdir, context, treeMetadata: false });
    addJoinerStacks(app, config);
    return app.synth().stacks.map(({ id, stackName, environment, template }) => ({
      name: stackName,
      accountId: environment.account,
      region: environment.region,
      resources: template.Resources,
      files: filesOf(outdir, id),
    }));
  } finally {
    rmSync(outdir, { recursive: true, force: true });
  }
}
