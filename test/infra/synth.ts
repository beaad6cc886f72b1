import { mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, type Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { AwsSolutionsChecks } from 'cdk-nag';
import { vi } from 'vitest';
import cdkJson from '../../cdk.json' with { type: 'json' };
import { buildBundles } from '../../infra/bundles/build.ts';
import { addJoinerStacks } from '../../infra/index.ts';

/** Replaces each intrinsic with text, so that a test can read an ARN as one string. */
export function flatten(value) {
  if (Array.isArray(value)) return value.map(flatten);
  if (value === null || typeof value !== 'object') return value;
  if (value.Ref) return value.Ref === 'AWS::Partition' ? 'aws' : `<${value.Ref}>`;
  if (value['Fn::GetAtt']) return `<${value['Fn::GetAtt'].join('.')}>`;
  if (value['Fn::Join']) return flatten(value['Fn::Join'][1]).join(value['Fn::Join'][0]);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, flatten(inner)]));
}

export function inspect(stack: Stack) {
  const resources = Object.entries(flatten(Template.fromStack(stack).toJSON().Resources)).map(([id, each]) => ({
    id,
    ...each,
  }));
  const all = (type: string) => resources.filter(({ Type }) => Type === type);
  const role = (name: string) => all('AWS::IAM::Role').find(({ Properties }) => Properties.RoleName === name);
  return {
    name: stack.stackName,
    resources,
    all,
    role,
    statementsOf(name: string) {
      const { id, Properties } = role(name);
      const attached = all('AWS::IAM::Policy').filter((policy) => policy.Properties.Roles.includes(`<${id}>`));
      const policies = [...(Properties.Policies ?? []), ...attached.map((policy) => policy.Properties)];
      return policies.flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
    },
    configOf: (cluster: string) =>
      JSON.parse(
        all('AWS::SSM::Parameter').find(({ Properties }) => Properties.Name.endsWith(`/${cluster}`)).Properties.Value,
      ),
  };
}

export async function synthesize(config) {
  await buildBundles();
  const app = new App();
  const { hub, spokes } = addJoinerStacks(app, config, 'joiner.yaml');
  const findings = new AwsSolutionsChecks().validateScope(app).violations;
  return { hub: inspect(hub), spokes: spokes.map(inspect), stacks: { hub, spokes }, findings };
}

/** Every stack as `cdk synth` writes it, in the order of a deploy, with the clusters in the list that it uploads. */
export async function synthesizeAll(config) {
  await buildBundles();
  const outdir = mkdtempSync(join(tmpdir(), 'joiner-synth-'));
  // The CDK's own validation takes twice as long as all the rest.
  vi.stubEnv('CDK_VALIDATION', 'false');
  try {
    const app = new App({ outdir, context: cdkJson.context, treeMetadata: false });
    addJoinerStacks(app, config, 'joiner.yaml');
    return app.synth().stacks.map(({ stackName, environment, template, templateFullPath, dependencies }) => {
      const [key] = JSON.stringify(template).match(/\w{64}\.joiner-clusters/) ?? [];
      return {
        ...environment,
        name: stackName,
        template,
        bytes: statSync(templateFullPath).size,
        after: dependencies.flatMap((each) => each.stackName ?? []),
        list: key ? JSON.parse(readFileSync(join(outdir, `asset.${key}`), 'utf8')).clusters : [],
      };
    });
  } finally {
    vi.unstubAllEnvs();
    rmSync(outdir, { recursive: true });
  }
}
