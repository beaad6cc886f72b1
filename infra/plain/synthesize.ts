import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { App, CfnRule, Fn, Stack, Token } from 'aws-cdk-lib';
import { zipSync } from 'fflate';
import cdkJson from '../../cdk.json' with { type: 'json' };
import type { Deployment } from '../../shared/deployment/schema.ts';
import { memo } from '../../shared/model/memo.ts';
import { buildBundles } from '../bundles/build.ts';
import { addJoinerStacks } from '../stacks.ts';
import { PlainSynthesizer } from './synthesizer.ts';

/** One entry of `stacks.json`. */
export interface PlainStack {
  readonly name: string;
  /** Null where `joiner.yaml` leaves it to the credentials. */
  readonly account: string | null;
  readonly region: string | null;
  /** 1 for a cluster's own stack, 2 for the hub, and 3 for what needs the hub. Those of one order may go at once. */
  readonly order: 1 | 2 | 3;
  readonly template: string;
  /** Keys in the bucket, and paths under `bundles`. A stack with none has no parameter for the bucket. */
  readonly bundles: readonly string[];
}

export interface PlainStacks {
  readonly stacks: readonly PlainStack[];
  /** By path. */
  readonly files: ReadonlyMap<string, string | Uint8Array>;
}

const ifKnown = (value: string): string | null => (Token.isUnresolved(value) ? null : value);

/** The CDK would pick the credentials. Here nothing does, and a template in the wrong place would trust the wrong roles. */
function pinPlace(stack: Stack): void {
  const place = { 'AWS::AccountId': stack.account, 'AWS::Region': stack.region };
  const assertions = Object.entries(place)
    .filter(([, value]) => ifKnown(value))
    .map(([parameter, value]) => ({
      assert: Fn.conditionEquals(Fn.ref(parameter), value),
      assertDescription: `This template is for ${value}.`,
    }));
  if (assertions.length > 0) new CfnRule(stack, 'Place', { assertions });
}

function synthesizeInto(outdir: string, deployment: Deployment, source: string): PlainStacks {
  const context = { ...cdkJson.context, 'aws:cdk:disable-asset-staging': true };
  const defaultStackSynthesizer = new PlainSynthesizer();
  const app = new App({
    outdir,
    context,
    defaultStackSynthesizer,
    autoSynth: false,
    treeMetadata: false,
    stackTraces: false,
  });
  const { hub } = addJoinerStacks(app, deployment, source);
  const all = app.node.children.filter(Stack.isStack);
  for (const stack of all) pinPlace(stack);
  app.synth();

  const files = new Map<string, string | Uint8Array>();
  const stacks = all.map((stack): PlainStack => {
    const { sources } = stack.synthesizer as PlainSynthesizer;
    const template = `templates/${stack.stackName}.json`;
    files.set(template, readFileSync(join(outdir, stack.templateFile)));
    for (const [key, path] of sources) memo(files, `bundles/${key}`, () => contentsOf(key, resolve(outdir, path)));
    return {
      name: stack.stackName,
      account: ifKnown(stack.account),
      region: ifKnown(stack.region),
      order: stack === hub ? 2 : stack.dependencies.includes(hub) ? 3 : 1,
      template,
      bundles: [...sources.keys()],
    };
  });
  return { files, stacks: stacks.toSorted((a, b) => a.order - b.order) };
}

/** A fixed date, so that the same bundle makes the same archive, and a Unix mode that lets Lambda's own user read it. */
const ZIP_ENTRY = { mtime: new Date(1980, 0, 2), os: 3, attrs: 0o100644 << 16 };

const contentsOf = (key: string, path: string): Buffer =>
  key.endsWith('.zip')
    ? Buffer.from(zipSync({ 'index.cjs': readFileSync(join(path, 'index.cjs')) }, ZIP_ENTRY))
    : readFileSync(path);

/** The stacks that `cdk deploy` makes, with the same logical ids, for CloudFormation alone. */
export async function synthesizePlain(deployment: Deployment, source: string): Promise<PlainStacks> {
  await buildBundles();
  // The CDK's validator is too large to ship, and has no other switch. The tests of `cdk synth` run it.
  process.env.CDK_VALIDATION = 'false';
  const outdir = mkdtempSync(join(tmpdir(), 'joiner-template-'));
  try {
    return synthesizeInto(outdir, deployment, source);
  } finally {
    rmSync(outdir, { recursive: true, force: true });
  }
}
