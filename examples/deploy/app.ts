// Joiner inside a CDK app of your own. It takes the keys of joiner.yaml as props.
import { App, Stack } from 'aws-cdk-lib';
import { Rule } from 'aws-cdk-lib/aws-events';
import { SnsTopic } from 'aws-cdk-lib/aws-events-targets';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Joiner } from 'joiner';

const stack = new Stack(new App(), 'Platform');
const topic = new Topic(stack, 'OnCall');

const joiner = new Joiner(stack, 'Joiner', {
  alarmTopic: topic.topicArn,
  clusters: [{ name: 'production', mode: 'observe' }],
});

new Rule(stack, 'SpotWarnings', {
  eventBus: joiner.eventBus,
  eventPattern: { source: ['joiner'], detailType: ['SpotInterrupted'] },
  targets: [new SnsTopic(topic)],
});
