import { flatten } from './synth.ts';

/** AWS's default quotas. IAM counts a policy without its white space. */
const QUOTAS = {
  'resources in a stack': 500,
  'bytes in a template': 1_000_000,
  'outputs of a stack': 200,
  'parameters of a stack': 200,
  'characters in a logical id': 255,
  "characters in a stack's name": 128,
  'stacks in a region': 2000,
  'roles in an account': 1000,
  "characters in a role's name": 64,
  "characters in a role's inline policies": 10_240,
  'characters in a trust policy': 2048,
  'characters in a managed policy': 6144,
  'managed policies of a role': 10,
  "characters in a bus's policy": 10_240,
  'rules in a region': 300,
  'targets of a rule': 5,
  'characters in an event pattern': 2048,
  "characters in a queue's policy": 8192,
  'characters in a parameter': 4096,
  "characters in a function's environment": 4096,
};

/** A reference is counted as a long ARN. */
const sizeOf = (value) => JSON.stringify(value).replaceAll(/<[\w.:]+>/g, 'x'.repeat(120)).length;

function* usesOf({ name, template, bytes }) {
  const resources = Object.entries(flatten(template.Resources));
  const attached = (type, id) =>
    resources.flatMap(([, { Type, Properties }]) =>
      Type === type && Properties.Roles.includes(`<${id}>`) ? Properties : [],
    );
  yield ['resources in a stack', resources.length];
  yield ['bytes in a template', bytes];
  yield ['outputs of a stack', Object.keys(template.Outputs ?? {}).length];
  yield ['parameters of a stack', Object.keys(template.Parameters ?? {}).length];
  yield ["characters in a stack's name", name.length];
  for (const [id, { Type, Properties }] of resources) {
    yield ['characters in a logical id', id.length];
    if (Type === 'AWS::IAM::Role') {
      const inline = [...(Properties.Policies ?? []), ...attached('AWS::IAM::Policy', id)];
      yield ["characters in a role's name", Properties.RoleName?.length ?? 0];
      yield ["characters in a role's inline policies", sizeOf(inline.map(({ PolicyDocument }) => PolicyDocument))];
      yield ['characters in a trust policy', sizeOf(Properties.AssumeRolePolicyDocument)];
      yield [
        'managed policies of a role',
        (Properties.ManagedPolicyArns?.length ?? 0) + attached('AWS::IAM::ManagedPolicy', id).length,
      ];
    }
    if (Type === 'AWS::IAM::ManagedPolicy') yield ['characters in a managed policy', sizeOf(Properties.PolicyDocument)];
    if (Type === 'AWS::Events::EventBusPolicy') yield ["characters in a bus's policy", sizeOf(Properties.Statement)];
    if (Type === 'AWS::Events::Rule') {
      yield ['targets of a rule', Properties.Targets.length];
      yield ['characters in an event pattern', sizeOf(Properties.EventPattern ?? '')];
    }
    if (Type === 'AWS::SQS::QueuePolicy') yield ["characters in a queue's policy", sizeOf(Properties.PolicyDocument)];
    if (Type === 'AWS::SSM::Parameter') yield ['characters in a parameter', sizeOf(Properties.Value)];
    if (Type === 'AWS::Lambda::Function')
      yield ["characters in a function's environment", sizeOf(Properties.Environment ?? '')];
  }
}

const countOf = (type, stacks) =>
  stacks.flatMap(({ template }) => Object.values(template.Resources)).filter(({ Type }) => Type === type).length;

/** Each quota that these stacks pass, as a sentence. */
export function overQuota(stacks): string[] {
  const uses = stacks.flatMap((stack) => [...usesOf(stack)].map((use) => [...use, stack.name]));
  for (const [account, those] of Map.groupBy(stacks, ({ account }) => account)) {
    uses.push(['roles in an account', countOf('AWS::IAM::Role', those), account]);
  }
  for (const [place, those] of Map.groupBy(stacks, ({ account, region }) => `${account}/${region}`)) {
    uses.push(
      ['stacks in a region', those.length, place],
      ['rules in a region', countOf('AWS::Events::Rule', those), place],
    );
  }
  return uses
    .filter(([quota, used]) => !(used <= QUOTAS[quota]))
    .map(([quota, used, where]) => `${where} has ${used} ${quota}, of ${QUOTAS[quota]}.`);
}
