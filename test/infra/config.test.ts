import { describe, expect, it } from 'vitest';
import { clusterConfigOf } from '../../shared/config/cluster-configs.ts';
import { deploymentJsonSchema, parseDeployment } from '../../shared/config/parse.ts';
import { clusterConfig } from '../../shared/deployment/cluster-config.ts';

const parse = (value) => parseDeployment(value, 'joiner.yaml');
const one = (cluster) => ({ clusters: [{ name: 'main', ...cluster }] });
const selfManaged = { kubeconfig: { secretId: 'main' } };

describe('joiner.yaml', () => {
  it.each([
    [undefined, 'clusters: This is required. Write a list, with "- " before each item.'],
    [{ cluster: [] }, 'cluster: Joiner has no such key. Did you mean "clusters"?'],
    [{ clusters: [] }, 'clusters: [] is not valid here. List at least one cluster'],
    [{ clusters: ['main'] }, 'clusters[0]: "main" is not valid here. Write keys and values.'],
    [one({ name: 'main.example.com' }), 'clusters[0].name: "main.example.com" is not valid here. Use up to 40 letters'],
    [
      one({ mode: 'observed' }),
      'clusters[0].mode: "observed" is not valid here. Write one of observe, provision-only, active. Did you mean "observe"?',
    ],
    [
      one({ account: 12345678901 }),
      'clusters[0].account: 12345678901 is not valid here. Write the 12-digit account id in quotes',
    ],
    [
      one({ region: 'us-east-1a' }),
      'clusters[0].region: "us-east-1a" is not valid here. Write a region such as "us-east-1".',
    ],
    [one({ nodeRoles: ['arn:aws:iam::111111111111:role/nodes'] }), 'not its ARN.'],
    [
      one({ settings: { nodeRepairs: true } }),
      'clusters[0].settings.nodeRepairs: Joiner has no such key. Did you mean "nodeRepair"?',
    ],
    [one({ settings: { batchMax: '10' } }), 'clusters[0].settings.batchMax: "10" is not valid here. Write a duration'],
    [
      one({ kubeconfig: 'main' }),
      'clusters[0].kubeconfig: "main" is not valid here. Write a map with one of these keys: eks, secretId',
    ],
    [
      one({ accounts: { team: { account: '222222222222' } } }),
      'clusters[0].accounts: EKS admits no node from another account',
    ],
    [one({ ...selfManaged, accounts: { 'a b': { account: '222222222222' } } }), 'Use up to 20 letters'],
    [
      one({ ...selfManaged, clusterApi: { namespace: 'a' }, region: 'eu-west-1' }),
      'clusters[0].region: This is for EC2',
    ],
    [{ clusters: [{ name: 'main' }, { name: 'Main' }] }, 'clusters[1].name: "Main" is used twice.'],
    [
      { clusters: [{ name: 'main' }, { name: 'b', clusterName: 'main' }] },
      'clusters[1].clusterName: Another cluster has nodes tagged "main"',
    ],
  ])('names the key and the fix for %j', (config, message) => {
    expect(() => parse(config)).toThrow(message);
    expect(() => parse(config)).toThrow(/^joiner\.yaml: /);
  });

  it('reads a bare account id, and a key with nothing after it as its default', () => {
    const [cluster] = parse({ network: null, ...one({ account: 222222222222, settings: null }) }).clusters;
    expect(cluster).toMatchObject({ account: '222222222222', mode: 'active', settings: undefined });
  });

  it('hands the functions their settings as they were written', () => {
    const deployment = parse(one({ settings: { launchTimeout: '90s' } }));
    const config = clusterConfigOf(deployment, deployment.clusters[0], { partition: 'aws', region: 'us-east-1' });
    expect(clusterConfig.parse(JSON.parse(JSON.stringify(config))).settings.launchTimeout).toBe(90_000);
  });

  it('has a JSON Schema that is in step with it (update with "npm test -- -u config")', async () => {
    await expect(`${JSON.stringify(deploymentJsonSchema(), undefined, 2)}\n`).toMatchFileSnapshot(
      '../../joiner.schema.json',
    );
  });
});
