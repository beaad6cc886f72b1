import { expect, it } from 'vitest';
import { deployment, ec2NodeClass, node, nodePool } from '../builders/index.ts';
import { runJoiner } from './run-joiner.ts';

const API = 'resource.k8s.io/v1';
const NVIDIA = 'gpu.nvidia.com';
const cel = (...expressions) => expressions.map((expression) => ({ cel: { expression } }));
const classOf = (name) => ({
  apiVersion: API,
  kind: 'DeviceClass',
  metadata: { name },
  spec: { selectors: cel(`device.driver == '${name}'`) },
});
const gpu = (more = {}) => ({ deviceClassName: NVIDIA, ...more });

async function plan(devices, more = [], replicas = 1) {
  const stdin = [
    ec2NodeClass(),
    nodePool('general', {
      instanceTypes: ['m5.large', 'g4dn.xlarge', 'g4dn.12xlarge', 'g5.xlarge', 'g6.xlarge', 'inf2.xlarge'],
    }),
    ...[NVIDIA, 'neuron.aws.com', 'fpga.example.com'].map(classOf),
    { apiVersion: API, kind: 'ResourceClaimTemplate', metadata: { name: 'device' }, spec: { spec: { devices } } },
    deployment('train', {
      replicas,
      spec: { resourceClaims: [{ name: 'device', resourceClaimTemplateName: 'device' }] },
    }),
    ...more,
  ];
  const { launch, unschedulable } = (await runJoiner(['plan', '-f', '-', '-o', 'json'], { stdin })).json();
  return [...launch.map(({ instanceType }) => instanceType), ...unschedulable.map(({ reason }) => reason)];
}
const one = (exactly) => ({ requests: [{ name: 'main', exactly }] });

it.each([
  [gpu(), 'g4dn.xlarge'],
  [gpu({ count: 3 }), 'g4dn.12xlarge'],
  [gpu({ selectors: cel(`device.capacity['${NVIDIA}'].memory.compareTo(quantity('20Gi')) >= 0`) }), 'g6.xlarge'],
  [gpu({ selectors: cel(`device.attributes['${NVIDIA}'].architecture == 'Ampere'`) }), 'g5.xlarge'],
  [
    gpu({ selectors: cel(`device.attributes['${NVIDIA}'].cudaComputeCapability.isGreaterThan(semver('8.6.0'))`) }),
    'g6.xlarge',
  ],
  [{ deviceClassName: 'neuron.aws.com' }, 'inf2.xlarge'],
])('buys the cheapest type that meets %j', async (request, type) => {
  expect(await plan(one(request))).toEqual([type]);
});

it('gives each pod its own device', async () => {
  expect(await plan(one(gpu()), [], 2)).toEqual(['g4dn.xlarge', 'g4dn.xlarge']);
});

it('takes the first alternative that any type meets', async () => {
  const firstAvailable = [
    { name: 'a', ...gpu({ count: 99 }) },
    { name: 'b', ...gpu({ count: 2 }) },
    { name: 'c', ...gpu() },
  ];
  expect(await plan({ requests: [{ name: 'main', firstAvailable }] })).toEqual(['g4dn.12xlarge']);
});

it("learns any driver's devices from a node, and uses that node's first", async () => {
  const spec = {
    driver: 'fpga.example.com',
    nodeName: 'a',
    pool: { name: 'a', generation: 1, resourceSliceCount: 1 },
    devices: [{ name: 'card' }],
  };
  const known = [
    node('a', { labels: { 'node.kubernetes.io/instance-type': 'm5.large' } }),
    { apiVersion: API, kind: 'ResourceSlice', metadata: { name: 'a' }, spec },
  ];
  expect(await plan(one({ deviceClassName: 'fpga.example.com' }), known, 2)).toEqual(['m5.large']);
});

it.each([
  [
    one(gpu({ selectors: cel(`device.attributes['${NVIDIA}'].driverVersion == semver('1.0.0')`) })),
    '"main" of ResourceClaimTemplate device, that no known device meets',
  ],
  [{ ...one(gpu({ count: 2 })), constraints: [{ matchAttribute: 'resource.kubernetes.io/pcieRoot' }] }, 'constraints'],
])('buys nothing for %j, and says why', async (devices, words) => {
  expect(await plan(devices)).toEqual([expect.stringContaining(words)]);
});
