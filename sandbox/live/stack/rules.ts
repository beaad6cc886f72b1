import { z } from 'zod';
import type { Aws } from '../../aws/aws.ts';
import type { BusEvent } from '../../aws/event-bridge.ts';
import { allows, readPolicy } from '../../aws/policy.ts';
import type { Timers } from '../../timers.ts';
import { policyDocument } from './access.ts';
import { nameInArn, type Resource, type Resources } from './template.ts';

export interface RuleHost {
  readonly aws: Aws;
  readonly timers: Timers;
  /** How long a schedule's minute lasts. */
  readonly minuteMs: number;
  send(queueName: string, body: string): void;
  /** EventBridge drops such an event, and only a metric shows it. */
  refused(message: string): void;
}

const target = z.object({ Arn: z.string(), Input: z.string().optional(), RoleArn: z.string().optional() });
type Target = z.infer<typeof target>;

const rule = z.object({
  State: z.string(),
  EventBusName: z.string().default('default'),
  EventPattern: z.looseObject({}).optional(),
  ScheduleExpression: z
    .string()
    .regex(/^rate\(\d+ minutes?\)$/)
    .optional(),
  Targets: z.array(target),
});
type Rule = Resource<z.infer<typeof rule>>;

/** A rule reaches a queue or another account's bus only if the template's policies let it. */
export function startRules(host: RuleHost, resources: Resources): void {
  const { aws, timers } = host;
  const queuePolicies = resources('AWS::SQS::QueuePolicy', z.object({ PolicyDocument: policyDocument })).flatMap(
    ({ properties }) => properties.PolicyDocument,
  );
  const busPolicies = resources('AWS::Events::EventBusPolicy', z.object({ Statement: z.unknown() })).flatMap(
    ({ properties }) => readPolicy({ Statement: [properties.Statement] }),
  );

  const maySend = ({ arn, stack }: Rule, { Arn }: Target): boolean => {
    const context = { 'aws:SourceArn': arn, 'aws:SourceAccount': stack.accountId, 'aws:SecureTransport': 'true' };
    const principals = ['events.amazonaws.com'];
    return allows(queuePolicies, { action: 'sqs:SendMessage', resource: Arn, context, principals });
  };
  const mayForward = ({ stack }: Rule, { Arn, RoleArn = '' }: Target): boolean => {
    const request = { action: 'events:PutEvents', resource: Arn, context: { 'aws:PrincipalArn': RoleArn } };
    const principals = [RoleArn, `arn:aws:iam::${stack.accountId}:root`];
    return (
      allows(aws.at(stack.accountId).iam.roles.get(nameInArn(RoleArn))?.permissions ?? [], request) &&
      (Arn.includes(`:${stack.accountId}:`) || allows(busPolicies, { ...request, principals }))
    );
  };
  const fire = (from: Rule, event?: BusEvent): void => {
    for (const to of from.properties.Targets) {
      const [, , service, region, accountId = ''] = to.Arn.split(':');
      const name = nameInArn(to.Arn);
      if (service === 'sqs' && maySend(from, to)) host.send(name, to.Input ?? JSON.stringify(event));
      else if (event && mayForward(from, to)) aws.at(accountId, region).events.forward(name, event);
      else host.refused(`Rule ${from.id} may not deliver to ${to.Arn}.`);
    }
  };
  const repeat = (from: Rule, everyMs: number): void => {
    fire(from);
    timers.after(everyMs, () => repeat(from, everyMs));
  };

  for (const each of resources('AWS::Events::Rule', rule)) {
    const { State, EventBusName, EventPattern, ScheduleExpression } = each.properties;
    if (State !== 'ENABLED') continue;
    const { events } = aws.at(each.stack.accountId, each.stack.region);
    if (EventPattern) events.addRule(EventBusName, EventPattern, (event) => fire(each, event));
    if (ScheduleExpression) repeat(each, Number(/\d+/.exec(ScheduleExpression)) * host.minuteMs);
  }
}
