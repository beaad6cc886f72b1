import { z } from 'zod';

const fields = z.record(z.string(), z.unknown()).default({});

/** A synthesized stack. Tests may edit one before it is deployed. */
export const stack = z.object({
  name: z.string(),
  accountId: z.string(),
  region: z.string(),
  resources: z.record(z.string(), z.object({ Type: z.string(), Properties: fields, Metadata: fields })),
  /** What a deploy uploads first, other than the bundles. */
  files: z.array(z.object({ bucket: z.string(), key: z.string(), text: z.string() })).default([]),
});
export type Stack = z.infer<typeof stack>;

export interface Resource<Properties> {
  readonly id: string;
  readonly stack: Stack;
  readonly name: string;
  readonly arn: string;
  readonly properties: Properties;
  readonly metadata: Readonly<Record<string, unknown>>;
}

/** Every resource of a type, in every stack, with its references filled in. */
export type Resources = <Schema extends z.ZodType>(type: string, schema: Schema) => Resource<z.output<Schema>>[];

/** For each type that others refer to: the property that names it, and how its ARN goes on after `arn:aws:`. */
const NAMING: Readonly<Record<string, readonly [property: string, arn: string]>> = {
  'AWS::DynamoDB::Table': ['TableName', 'dynamodb:REGION:ACCOUNT:table/'],
  'AWS::Events::EventBus': ['Name', 'events:REGION:ACCOUNT:event-bus/'],
  'AWS::Events::Rule': ['Name', 'events:REGION:ACCOUNT:rule/'],
  'AWS::IAM::Role': ['RoleName', 'iam::ACCOUNT:role/'],
  'AWS::Lambda::Function': ['FunctionName', 'lambda:REGION:ACCOUNT:function:'],
  'AWS::Logs::LogGroup': ['LogGroupName', 'logs:REGION:ACCOUNT:log-group:'],
  'AWS::S3::Bucket': ['BucketName', 's3:::'],
  'AWS::SQS::Queue': ['QueueName', 'sqs:REGION:ACCOUNT:'],
};

const intrinsic = z.union([
  z.strictObject({ Ref: z.string() }),
  z.strictObject({ 'Fn::GetAtt': z.tuple([z.string(), z.string()]) }),
  z.strictObject({ 'Fn::Join': z.tuple([z.string(), z.array(z.unknown())]) }),
]);

export const nameInArn = (arn: string): string => arn.split(/[:/]/).at(-1) ?? '';

function identify(of: Stack, id: string): { type: string; name: string; arn: string } {
  const resource = of.resources[id];
  if (!resource) throw new Error(`Stack ${of.name} refers to ${id}, which it does not have.`);
  const [property = '', arn = ''] = NAMING[resource.Type] ?? [];
  const given = resource.Properties[property];
  const name = typeof given === 'string' ? given : id.toLowerCase();
  const prefix = arn.replace('REGION', of.region).replace('ACCOUNT', of.accountId);
  return { type: resource.Type, name, arn: `arn:aws:${prefix}${name}` };
}

/** `queueUrl` gives what a reference to a queue stands for. */
export function resourcesOf(stacks: readonly Stack[], queueUrl: (name: string) => string): Resources {
  const reference = (of: Stack, id: string): string => {
    const pseudo = { 'AWS::Partition': 'aws', 'AWS::Region': of.region, 'AWS::AccountId': of.accountId }[id];
    if (pseudo) return pseudo;
    const { type, name } = identify(of, id);
    return type === 'AWS::SQS::Queue' ? queueUrl(name) : name;
  };
  const resolve = (of: Stack, value: unknown): unknown => {
    if (Array.isArray(value)) return value.map((item) => resolve(of, item));
    if (typeof value !== 'object' || value === null) return value;
    if (!Object.keys(value).some((key) => key === 'Ref' || key.startsWith('Fn::'))) {
      return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, resolve(of, inner)]));
    }
    const call = intrinsic.parse(value);
    if ('Ref' in call) return reference(of, call.Ref);
    if ('Fn::Join' in call) return call['Fn::Join'][1].map((part) => resolve(of, part)).join(call['Fn::Join'][0]);
    const [id, attribute] = call['Fn::GetAtt'];
    return identify(of, id)[attribute === 'Arn' ? 'arn' : 'name'];
  };
  return (type, schema) =>
    stacks.flatMap((of) =>
      Object.entries(of.resources)
        .filter(([, { Type }]) => Type === type)
        .map(([id, { Properties, Metadata }]) => ({
          ...identify(of, id),
          id,
          stack: of,
          properties: schema.parse(resolve(of, Properties)),
          metadata: Metadata,
        })),
    );
}
