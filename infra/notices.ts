import { Stack } from 'aws-cdk-lib';
import { CfnEventBusPolicy, EventBus, type IEventBus, type IRuleTarget, Rule } from 'aws-cdk-lib/aws-events';
import { EventBus as BusTarget } from 'aws-cdk-lib/aws-events-targets';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { NOTICE_PATTERNS } from '../events/notices/patterns.ts';
import { type Names, namesOf, roleArn } from '../shared/deployment/names.ts';
import type { Deployment } from '../shared/deployment/schema.ts';
import type { Place } from './sites.ts';

function addRules(scope: Construct, target: IRuleTarget, eventBus?: IEventBus): Rule[] {
  return Object.entries(NOTICE_PATTERNS).map(([name, { source, 'detail-type': detailType, detail }]) => {
    const eventPattern = { source: [...source], detailType: [...detailType], detail };
    return new Rule(scope, name, { eventBus, eventPattern, targets: [target] });
  });
}

/** CDK's own target adds a statement for each rule, and a queue's policy may hold only ten conditions. */
function feedQueue(scope: Construct, queue: IQueue, eventBus?: IEventBus): void {
  const rules = addRules(scope, { bind: () => ({ arn: queue.queueArn }) }, eventBus);
  queue.addToResourcePolicy(
    new PolicyStatement({
      principals: [new ServicePrincipal('events.amazonaws.com')],
      actions: ['sqs:SendMessage'],
      resources: [queue.queueArn],
      conditions: { ArnEquals: { 'aws:SourceArn': rules.map(({ ruleArn }) => ruleArn) } },
    }),
  );
}

/** Sends the notices of the hub's own account and region to the interrupt queue. */
export class LocalNotices extends Construct {
  constructor(scope: Construct, id: string, queue: IQueue) {
    super(scope, id);
    feedQueue(this, queue);
  }
}

/** A bus that the spokes forward to. It is not the default bus, whose other rules expect only local events. */
export class SpokeNotices extends Construct {
  constructor(
    scope: Construct,
    id: string,
    props: { deployment: Deployment; queue: IQueue; spokes: readonly Place[] },
  ) {
    super(scope, id);
    const {
      deployment: { name, organization },
      spokes,
    } = props;
    const names = namesOf(name);
    const { partition } = Stack.of(this);
    const bus = new EventBus(this, 'Bus', { eventBusName: names.noticeBus });
    const accounts = [...new Set(spokes.map(({ account }) => account))];
    new CfnEventBusPolicy(this, 'Senders', {
      eventBusName: bus.eventBusName,
      statementId: 'spokes',
      statement: {
        Effect: 'Allow',
        // The roles do not exist until the spokes deploy, and a policy cannot name a missing principal.
        Principal: organization ? '*' : { AWS: accounts.map((account) => `arn:${partition}:iam::${account}:root`) },
        Action: 'events:PutEvents',
        Resource: bus.eventBusArn,
        Condition: {
          ArnLike: { 'aws:PrincipalArn': roleArn(partition, '*', names.forwarderRole('*')) },
          ...(organization && { StringEquals: { 'aws:PrincipalOrgID': organization } }),
        },
      },
    });
    feedQueue(this, props.queue, bus);
  }
}

/** Forwards a spoke's notices to the hub. */
export class NoticeForwarding extends Construct {
  constructor(scope: Construct, id: string, { names, hub }: { names: Names; hub: Place }) {
    super(scope, id);
    const { partition, region } = Stack.of(this);
    const assumedBy = new ServicePrincipal('events.amazonaws.com');
    const role = new Role(this, 'Role', { roleName: names.forwarderRole(region), assumedBy });
    const busArn = `arn:${partition}:events:${hub.region}:${hub.account}:event-bus/${names.noticeBus}`;
    addRules(this, new BusTarget(EventBus.fromEventBusArn(this, 'Hub', busArn), { role }));
  }
}
