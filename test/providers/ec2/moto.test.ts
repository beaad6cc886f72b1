import { Logger } from '@aws-lambda-powertools/logger';
import * as ec2 from '@aws-sdk/client-ec2';
import { CreateRoleCommand, IAMClient, ListInstanceProfilesCommand } from '@aws-sdk/client-iam';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { hasMoto, type Moto, startMoto } from '../../../sandbox/moto/moto.ts';
import { clusterConfig } from '../../../shared/deployment/cluster-config.ts';
import { DAY_MS } from '../../../shared/model/time.ts';
import { createAwsAccess } from '../../../shared/platform/aws.ts';
import { systemClock } from '../../../shared/platform/clock.ts';
import { connect } from '../../../shared/providers/ec2/provider.ts';
import { memoryBucket, memoryTable } from '../../../shared/state/backends/memory.ts';
import { createStore } from '../../../shared/state/store.ts';
import { ec2NodeClass } from '../../builders/index.ts';
import { launchRequest } from '../contract.ts';
import { choice, withStatus } from './rig.ts';

// moto checks the shape of requests and answers. It ignores client tokens and never runs short, so it checks no behaviour.
describe.skipIf(!hasMoto())('against moto', () => {
  const join = {
    endpoint: 'https://own.invalid',
    caBundle: 'Y2E=',
    kubernetesVersion: '1.34',
    serviceCidr: '10.96.0.0/12',
  };
  const cluster = clusterConfig.parse({
    version: 1,
    name: 'shop',
    connections: { nodes: { inCluster: true } },
    ec2: { region: 'us-east-1', clusterName: 'shop', join },
    // moto has no Pricing API.
    settings: { isolatedVpc: true },
  });
  const TAGS = [{ Key: 'karpenter.sh/discovery', Value: 'shop' }];
  let aheadMs = 0;
  const clock = { ...systemClock, now: () => Date.now() + aheadMs };
  const store = createStore({ table: memoryTable(clock), clock, newId: () => '' }, 'shop');
  const blobs = memoryBucket();
  let moto: Moto;
  let aws: ReturnType<typeof createAwsAccess>;
  let imageId: string;
  const send = (command) => aws.client(ec2.EC2Client).send(command);
  const provider = () =>
    connect({ cluster, aws, store, blobs, clock, kube: undefined, logger: new Logger({ logLevel: 'SILENT' }) })[0];

  async function launchFrom(nodeClass, launchId: string) {
    const resolved = await provider().resolve(nodeClass);
    expect(resolved.conditions.filter(({ status }) => status !== 'True')).toEqual([]);
    const rig = { offer: resolved.offer, nodeClass: withStatus(nodeClass, resolved) };
    const outcome = await provider().launch(launchRequest(rig, { launchId, count: 2, choices: [choice('m5.large')] }));
    expect(outcome.failures).toEqual([]);
    return { ...outcome, resolved };
  }

  beforeAll(async () => {
    moto = await startMoto();
    const credentials = { accessKeyId: 'moto', secretAccessKey: 'moto' };
    aws = createAwsAccess({ region: 'us-east-1', sessionName: 'test', endpoint: moto.url, credentials });
    const { Vpc } = await send(new ec2.CreateVpcCommand({ CidrBlock: '10.0.0.0/16' }));
    const tagged = (ResourceType) => ({ VpcId: Vpc.VpcId, TagSpecifications: [{ ResourceType, Tags: TAGS }] });
    await send(
      new ec2.CreateSubnetCommand({ ...tagged('subnet'), CidrBlock: '10.0.0.0/20', AvailabilityZone: 'us-east-1a' }),
    );
    await send(
      new ec2.CreateSecurityGroupCommand({ ...tagged('security-group'), GroupName: 'nodes', Description: 'nodes' }),
    );
    const { Images } = await send(
      new ec2.DescribeImagesCommand({ Filters: [{ Name: 'architecture', Values: ['x86_64'] }] }),
    );
    imageId = Images.find(({ Platform }) => !Platform).ImageId;
    await aws.client(SSMClient).send(new PutParameterCommand({ Name: '/images/node', Type: 'String', Value: imageId }));
    await aws.client(IAMClient).send(new CreateRoleCommand({ RoleName: 'node-role', AssumeRolePolicyDocument: '{}' }));
  });
  afterAll(() => moto?.stop());

  it("takes an EC2NodeClass's instances from launch to termination, and cleans up", async () => {
    const nodeClass = ec2NodeClass('default', {
      spec: { amiFamily: 'AL2023', amiSelectorTerms: [{ ssmParameter: '/images/node' }] },
    });

    const { machines, resolved } = await launchFrom(nodeClass, 'first');
    const ids = machines.map(({ id }) => id);
    await provider().tag(ids[0], { claimName: 'general-abcde', nodeName: 'node' });

    expect(resolved.offer.types.length).toBeGreaterThan(500);
    expect(resolved.offer.types.find(({ name }) => name === 'm5.large').allocatable).toMatchObject({
      memory: 6903 * 2 ** 20,
      pods: 29,
    });
    expect(await provider().list({ launchIds: ['first'] })).toMatchObject([
      { id: ids[0], providerId: machines[0].providerId, state: 'running', imageId, claimName: 'general-abcde' },
      { id: ids[1], clusterUid: 'cluster-uid' },
    ]);
    expect(await provider().faults(ids)).toEqual([]);
    await provider().terminate([...ids, 'i-0123456789abcdef0']);
    expect((await provider().list({ ids })).map(({ state }) => state)).toEqual(['terminated', 'terminated']);

    aheadMs = 2 * DAY_MS;
    expect(await provider().sweep()).toHaveLength(1);
    aheadMs = 0;
    await provider().release(nodeClass);
    expect((await aws.client(IAMClient).send(new ListInstanceProfilesCommand({}))).InstanceProfiles).toEqual([]);
  });

  it('reads an outside launch template, and launches from it', async () => {
    const LaunchTemplateData = {
      ImageId: imageId,
      BlockDeviceMappings: [{ DeviceName: '/dev/sda1', Ebs: { VolumeSize: 64 } }],
    };
    await send(new ec2.CreateLaunchTemplateCommand({ LaunchTemplateName: 'theirs', LaunchTemplateData }));
    const spec = {
      launchTemplateSelectorTerms: [{ name: 'theirs' }],
      subnetSelectorTerms: ec2NodeClass().spec.subnetSelectorTerms,
    };

    const { machines, resolved } = await launchFrom(
      { apiVersion: 'joiner.sh/v1alpha1', kind: 'LaunchTemplateNodeClass', metadata: { name: 'outside' }, spec },
      'second',
    );

    expect(resolved.status.launchTemplates).toMatchObject([{ name: 'theirs', version: 1, architecture: 'amd64' }]);
    expect((await provider().list({ launchIds: ['second'] })).map(({ id }) => id)).toEqual(
      machines.map(({ id }) => id),
    );
  });
});
