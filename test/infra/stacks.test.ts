import { App, CfnParameter, Stack } from 'aws-cdk-lib';
import { describe, expect, it } from 'vitest';
import { NOTICE_PATTERNS } from '../../events/notices/patterns.ts';
import { addJoinerStacks, Joiner, JoinerSpoke } from '../../infra/index.ts';
import { readDeployment } from '../../shared/config/file.ts';
import { clusterConfig } from '../../shared/deployment/cluster-config.ts';
import { FUNCTION_NAMES } from '../../shared/deployment/functions.ts';
import { inspect, synthesize, synthesizeAll } from './synth.ts';

const granting = (statements, action) =>
  statements.filter((each) => each.Effect === 'Allow' && [each.Action].flat().includes(action));
const resourcesFor = (statements, action) => granting(statements, action).flatMap(({ Resource }) => Resource);
const patternsOf = (rules) => rules.flatMap(({ Properties }) => Properties.EventPattern ?? []);

describe("the repository's own config, one EKS cluster", async () => {
  const { hub, spokes, findings } = await synthesize(readDeployment('joiner.yaml'));

  it('is one stack that passes cdk-nag, in active mode', () => {
    expect(spokes).toEqual([]);
    expect(findings).toEqual([]);
    expect(clusterConfig.parse(hub.configOf('production'))).toMatchObject({
      mode: 'active',
      connections: { nodes: { eks: 'production' } },
    });
  });

  it('feeds each function from a queue that outlasts its timeout and has a dead-letter queue', () => {
    for (const name of FUNCTION_NAMES) {
      const lambda = hub
        .all('AWS::Lambda::Function')
        .find(({ Properties }) => Properties.FunctionName === `joiner-${name}`);
      const queue = hub.all('AWS::SQS::Queue').find(({ Properties }) => Properties.QueueName === `joiner-${name}`);
      expect(hub.all('AWS::Lambda::EventSourceMapping').map(({ Properties }) => Properties)).toContainEqual(
        expect.objectContaining({
          FunctionName: `<${lambda.id}>`,
          EventSourceArn: `<${queue.id}.Arn>`,
          FunctionResponseTypes: ['ReportBatchItemFailures'],
        }),
      );
      expect(queue.Properties.VisibilityTimeout).toBeGreaterThan(lambda.Properties.Timeout);
      expect(queue.Properties).toMatchObject({ SqsManagedSseEnabled: true, RedrivePolicy: expect.anything() });
      expect(lambda.Properties.RecursiveLoop).toBe('Allow');
    }
  });

  it('reserves no concurrency, which an account with a quota of 10 would refuse', () => {
    expect(JSON.stringify(hub.resources)).not.toContain('ReservedConcurrentExecutions');
  });

  it('lets a queue be written only by its own rules', () => {
    for (const { Properties } of hub.all('AWS::SQS::QueuePolicy')) {
      const arn = Properties.Queues[0].replace('>', '.Arn>');
      const rules = hub.all('AWS::Events::Rule').filter((rule) => rule.Properties.Targets[0].Arn === arn);
      const senders = granting(Properties.PolicyDocument.Statement, 'sqs:SendMessage');
      expect(senders.flatMap(({ Condition }) => Condition.ArnEquals['aws:SourceArn'])).toEqual(
        rules.map(({ id }) => `<${id}.Arn>`),
      );
    }
    expect(patternsOf(hub.all('AWS::Events::Rule'))).toEqual(Object.values(NOTICE_PATTERNS));
  });

  it("gives no function's own role any right over EC2, IAM or EKS", () => {
    const actions = FUNCTION_NAMES.flatMap((name) => hub.statementsOf(`joiner-function-${name}`)).flatMap(
      ({ Action }) => Action,
    );
    expect(actions).toContain('sts:AssumeRole');
    expect(actions.filter((action) => /^(ec2|iam|eks):|\*/.test(action))).toEqual([]);
  });

  it("terminates only by the cluster's tag, and passes only named roles", () => {
    const statements = hub.statementsOf('joiner-cluster-production');
    expect(granting(statements, 'ec2:TerminateInstances').map(({ Condition }) => Condition)).toEqual([
      {
        StringEquals: { 'aws:ResourceTag/eks:eks-cluster-name': 'production' },
        Null: { 'aws:ResourceTag/karpenter.sh/nodepool': 'false' },
        StringLike: { 'aws:userid': ['*:terminate', '*:collect'] },
      },
      // Launch retires standby instances, and none that a claim has.
      {
        StringEquals: { 'aws:ResourceTag/eks:eks-cluster-name': 'production' },
        Null: { 'aws:ResourceTag/joiner.sh/standby': 'false', 'aws:ResourceTag/karpenter.sh/nodeclaim': 'true' },
        StringLike: { 'aws:userid': ['*:launch'] },
      },
    ]);
    expect(resourcesFor(statements, 'iam:PassRole').map((arn) => arn.split('role/')[1])).toEqual([
      'joiner-node-production',
      'KarpenterNodeRole-production',
    ]);
  });

  it('keeps what running nodes need when the stack is destroyed', () => {
    const kept = hub.resources.filter(({ DeletionPolicy }) => DeletionPolicy?.startsWith('Retain'));
    expect(kept.map(({ Type, Properties }) => Properties.RoleName ?? Properties.Type ?? Type)).toEqual([
      'AWS::S3::Bucket',
      'joiner-node-production',
      'EC2_LINUX',
    ]);
    expect(hub.role('joiner-node-production').Properties.ManagedPolicyArns).toHaveLength(4);
    expect(hub.statementsOf('joiner-node-production')).toEqual([]);
  });

  it('checks the cluster before it makes an access entry, and starts on it last', () => {
    const [preflight] = hub.all('Custom::JoinerPreflight');
    const [manifests] = hub.all('Custom::JoinerManifests');
    expect(hub.all('AWS::EKS::AccessEntry').map(({ DependsOn }) => DependsOn.includes(preflight.id))).toEqual([
      true,
      true,
      true,
    ]);
    expect(hub.all('AWS::SSM::Parameter').at(-1).DependsOn).toContain(manifests.id);
  });

  it('expires its logs', () => {
    const groups = hub.all('AWS::Logs::LogGroup');
    expect(groups.map(({ Properties }) => Properties.RetentionInDays)).toEqual(
      hub.all('AWS::Lambda::Function').map(() => 30),
    );
  });
});

describe('a fleet', async () => {
  const { hub, spokes, stacks, findings } = await synthesize(readDeployment('examples/deploy/fleet.yaml'));
  const { list } = (await synthesizeAll(readDeployment('examples/deploy/fleet.yaml'))).find(
    ({ name }) => name === 'joiner',
  );
  const configOf = (cluster) => list.find(({ name }) => name === cluster) ?? hub.configOf(cluster);
  const spoke = (place) => spokes.find(({ name }) => name === `joiner-${place}`);

  it('has a stack for each further account and region, deployed after the hub', () => {
    expect(spokes.map(({ name }) => name)).toEqual([
      'joiner-222222222222-us-east-1',
      'joiner-111111111111-eu-west-1',
      'joiner-333333333333-us-east-1',
    ]);
    for (const each of stacks.spokes) expect(each.dependencies).toEqual([stacks.hub]);
    expect(findings).toEqual([]);
  });

  it('lets the functions assume only roles named as those that the stacks make', () => {
    const made = [[hub, '111111111111'], ...spokes.map((each) => [each, each.name.split('-')[1]])].flatMap(
      ([stack, account]) =>
        stack
          .all('AWS::IAM::Role')
          .filter(({ Properties }) => /^joiner-(cluster|pools)-/.test(Properties.RoleName))
          .map(({ Properties }) => `arn:aws:iam::${account}:role/${Properties.RoleName}`),
    );
    expect(made).toHaveLength(5);
    const patterns = resourcesFor(hub.statementsOf('joiner-function-launch'), 'sts:AssumeRole');
    expect(patterns).toEqual(['arn:aws:iam::*:role/joiner-cluster-*', 'arn:aws:iam::*:role/joiner-pools-*-*']);
    expect(
      made.filter((arn) => !patterns.some((pattern) => new RegExp(pattern.replaceAll('*', '.*')).test(arn))),
    ).toEqual([]);
  });

  it.each([
    ['another account', '222222222222-us-east-1', 'production'],
    ['another region', '111111111111-eu-west-1', 'production-eu'],
  ])('gives a spoke in %s its role, node role, access entries and rules', (_, place, cluster) => {
    const { role, all } = spoke(place);
    expect(role(`joiner-cluster-${cluster}`).Properties.AssumeRolePolicyDocument.Statement).toMatchObject([
      {
        Principal: { AWS: 'arn:aws:iam::111111111111:root' },
        Condition: { ArnLike: { 'aws:PrincipalArn': 'arn:aws:iam::111111111111:role/joiner-function-*' } },
      },
    ]);
    expect(role(`joiner-node-${cluster}`)).toBeDefined();
    expect(all('AWS::EKS::AccessEntry').map(({ Properties }) => Properties.ClusterName)).toEqual([
      'production',
      'production',
      'production',
    ]);
    expect(patternsOf(all('AWS::Events::Rule'))).toEqual(Object.values(NOTICE_PATTERNS));
    for (const { Properties } of all('AWS::Events::Rule')) {
      expect(Properties.Targets).toMatchObject([
        { Arn: 'arn:aws:events:us-east-1:111111111111:event-bus/joiner-notices', RoleArn: expect.any(String) },
      ]);
    }
    expect(configOf(cluster).ec2).toMatchObject({
      clusterName: 'production',
      accountId: place.slice(0, 12),
      region: place.slice(13),
    });
  });

  it("admits only the spokes' forwarders to the notice bus", () => {
    const [{ Properties }] = hub.all('AWS::Events::EventBusPolicy');
    expect(Properties.Statement.Principal.AWS.map((arn) => arn.split(':')[4]).sort()).toEqual([
      '111111111111',
      '222222222222',
      '333333333333',
    ]);
    expect(Properties.Statement.Condition).toEqual({
      ArnLike: { 'aws:PrincipalArn': 'arn:aws:iam::*:role/joiner-forwarder-*' },
    });
  });

  it('reaches a private endpoint from the VPC, through its security group', () => {
    const [group] = hub.all('AWS::EC2::SecurityGroup');
    for (const { Properties } of hub.all('AWS::Lambda::Function')) {
      expect(Properties.VpcConfig).toEqual({
        SubnetIds: ['subnet-0a1b2c3d', 'subnet-4e5f6a7b'],
        SecurityGroupIds: [`<${group.id}.GroupId>`],
      });
    }
    expect(hub.all('AWS::EC2::SecurityGroupIngress')).toMatchObject([
      {
        Properties: {
          GroupId: 'sg-0a1b2c3d',
          SourceSecurityGroupId: `<${group.id}.GroupId>`,
          FromPort: 443,
          ToPort: 443,
        },
      },
    ]);
  });

  it("serves a self-managed cluster with no EKS right, and keeps its administrator's secret from the loops", () => {
    expect(granting(hub.statementsOf('joiner-cluster-research'), 'eks:DescribeCluster')).toEqual([]);
    expect(hub.all('AWS::EKS::AccessEntry').map(({ Properties }) => Properties.ClusterName)).not.toContain('research');
    expect(resourcesFor(hub.statementsOf('joiner-function-provision'), 'secretsmanager:GetSecretValue')).toEqual([
      'arn:aws:secretsmanager:us-east-1:111111111111:secret:joiner/research-??????',
    ]);
    expect(JSON.stringify(hub.all('Custom::JoinerManifests'))).toContain('joiner/research-admin');
  });

  it('gives a pool account a role for that cluster alone, a node role and rules', () => {
    const { statementsOf, all } = spoke('333333333333-us-east-1');
    const statements = statementsOf('joiner-pools-research-genomics');
    expect(JSON.stringify(granting(statements, 'ec2:TerminateInstances'))).toContain('eks-cluster-name":"research"');
    expect(resourcesFor(statements, 'iam:PassRole')).toEqual([
      'arn:aws:iam::333333333333:role/joiner-node-research-genomics',
    ]);
    expect(all('AWS::Events::Rule')).toHaveLength(5);
    expect(configOf('research').ec2.accounts.genomics.roleArn).toBe(
      'arn:aws:iam::333333333333:role/joiner-pools-research-genomics',
    );
    expect(hub.configOf('tools').ec2.accounts).toEqual({});
  });

  it("sends every alarm to the user's topic", () => {
    const alarms = hub
      .all('AWS::CloudWatch::Alarm')
      .map(({ Properties }) => [Properties.AlarmName, ...Properties.AlarmActions]);
    const symptoms = [
      'PodsWaiting',
      'RelaySilent',
      'ClusterUnreachable',
      'LaunchFailures',
      'Stalled',
      'DeadLetters',
      'WakeRate',
      'Throttled',
    ];
    expect(alarms).toEqual(symptoms.map((name) => [`joiner-${name}`, 'arn:aws:sns:us-east-1:111111111111:on-call']));
    expect(hub.all('AWS::CloudWatch::Dashboard')).toHaveLength(1);
  });
});

describe("the constructs in a user's own app", () => {
  const env = { account: '111111111111', region: 'us-east-1' };

  it('takes tokens for values that another construct gives', () => {
    const stack = new Stack(new App(), 'Platform');
    const token = (name) => new CfnParameter(stack, name).valueAsString;
    new Joiner(stack, 'Joiner', {
      network: { vpcId: token('Vpc'), subnetIds: [token('Subnet')] },
      clusters: [{ name: 'main', clusterName: token('Cluster'), privateEndpoint: { securityGroupId: token('Group') } }],
    });
    const { configOf, all } = inspect(stack);
    expect(configOf('main').connections.nodes).toEqual({ eks: '<Cluster>' });
    expect(all('AWS::EC2::SecurityGroupIngress')).toMatchObject([{ Properties: { GroupId: '<Group>' } }]);
  });

  it('says where a spoke belongs when its stack is elsewhere', () => {
    const stack = new Stack(new App(), 'Team', { env });
    const props = { ...env, clusters: [{ name: 'main', account: '222222222222' }] };
    expect(() => new JoinerSpoke(stack, 'Spoke', props)).toThrow("Set the stack's env to 222222222222/us-east-1.");
  });

  it("refuses an account that is not its stack's", () => {
    const stack = new Stack(new App(), 'Platform', { env });
    expect(() => new Joiner(stack, 'Joiner', { account: '222222222222', clusters: [{ name: 'main' }] })).toThrow(
      'Platform/Joiner: account: It is "222222222222", but the stack\'s env has "111111111111".',
    );
  });

  it.each([
    [{ clusters: [{ name: 'a', region: 'eu-west-1' }] }, /account: .*must be known at synth/],
    [{ clusters: [{ name: 'a', privateEndpoint: {} }] }, /clusters\[0\]\.privateEndpoint: .*Add network/],
    [{ clusters: [{ name: 'a', kubeconfig: { file: 'config' } }] }, /clusters\[0\]\.kubeconfig: .*secretId/],
    [{ clusters: [{ name: 'a', poolsKubeconfig: { secretId: 'hub' } }] }, /clusters\[0\]\.install: .*install: false/],
    [
      {
        ...env,
        network: { vpcId: 'vpc-1', subnetIds: ['subnet-1'] },
        clusters: [{ name: 'a', region: 'eu-west-1', privateEndpoint: {} }],
      },
      /clusters\[0\]\.privateEndpoint\.network: .*Add the cluster's own/,
    ],
  ])('refuses at synth what could not work: %j', (config, message) => {
    expect(() => addJoinerStacks(new App(), config, 'joiner.yaml')).toThrow(message);
  });
});

it('gives Windows nodes a role and an access entry of their own, which launch may pass', async () => {
  const { hub, findings } = await synthesize({ clusters: [{ name: 'shop', windows: true }] });

  expect(findings).toEqual([]);
  expect(
    hub
      .all('AWS::EKS::AccessEntry')
      .flatMap(({ Properties }) => Properties.Type ?? [])
      .sort(),
  ).toEqual(['EC2_LINUX', 'EC2_WINDOWS']);
  expect(JSON.stringify(hub.all('AWS::IAM::Role').concat(hub.all('AWS::IAM::Policy')))).toContain(
    'role/joiner-win-shop',
  );
});
