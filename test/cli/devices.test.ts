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
  [
    gpu({
      selectors: cel(`cel.bind(own, device.attributes['${NVIDIA}'], own.productName.lowerAscii().matches('a10g'))`),
    }),
    'g5.xlarge',
  ],
  [gpu({ selectors: cel("!('model' in device.attributes['other.example.com'])") }), 'g4dn.xlarge'],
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
    'Its ResourceClaimTemplate device asks in "main" for 1 of class gpu.nvidia.com, and no type',
  ],
  [
    { ...one(gpu({ count: 2 })), constraints: [{ matchAttribute: 'resource.kubernetes.io/pcieRoot' }] },
    'with matching resource.kubernetes.io/pcieRoot',
  ],
  [one(gpu({ count: 5 })), 'have at most 4 that match'],
  [one({ deviceClassName: 'gpu.nvida.com' }), 'which does not exist. Did you mean "gpu.nvidia.com"?'],
  [one(gpu({ selectors: cel('device.driver ==') })), 'a selector in ResourceClaimTemplate device'],
  [one(gpu({ count: '2' })), 'count: "2" is not a number. Remove the quotes.'],
])('buys nothing for %j, and says why', async (devices, words) => {
  expect(await plan(devices)).toEqual([expect.stringContaining(words)]);
});

const overlay = (text) => ({
  apiVersion: 'karpenter.sh/v1alpha1',
  kind: 'NodeOverlay',
  metadata: { name: 'cards', annotations: { 'joiner.sh/devices': text } },
  spec: { requirements: [{ key: 'node.kubernetes.io/instance-type', operator: 'In', values: ['m5.large'] }] },
});
const twoBuses = overlay(`
  - { driver: fpga.example.com, count: 3, attributes: { bus: { int: 0 } } }
  - { driver: fpga.example.com, count: 3, attributes: { bus: { int: 1 } } }`);

it('believes the devices that an overlay states, and packs by their constraints and not their count', async () => {
  const pair = one({ deviceClassName: 'fpga.example.com', count: 2 });
  expect(await plan(pair, [twoBuses], 3)).toEqual(['m5.large']);
  expect(await plan({ ...pair, constraints: [{ matchAttribute: 'fpga.example.com/bus' }] }, [twoBuses], 3)).toEqual([
    'm5.large',
    'm5.large',
  ]);
});

it('names the field of an overlay whose devices cannot be read', async () => {
  const { code, stderr } = await runJoiner(['plan', '-f', '-'], { stdin: [overlay('[{ drivr: fpga.example.com }]')] });
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/NodeOverlay\/cards: metadata.annotations\["joiner.sh\/devices"\]\[0\]/),
  ]);
});

it('buys one node, large enough for them all, for the pods that share a claim', async () => {
  const claim = { apiVersion: API, kind: 'ResourceClaim', metadata: { name: 'shared' }, spec: { devices: one(gpu()) } };
  const users = deployment('users', {
    replicas: 3,
    cpu: 2,
    spec: { resourceClaims: [{ name: 'gpu', resourceClaimName: 'shared' }] },
  });
  expect(await plan(one(gpu()), [claim, users], 0)).toEqual(['g4dn.12xlarge']);
});

it.each(['example.com/fpga', 'deviceclass.resource.kubernetes.io/cards'])(
  'serves a plain request for %s from a DeviceClass',
  async (name) => {
    const cards = { ...classOf('fpga.example.com'), metadata: { name: 'cards' } };
    const serving = { ...cards, spec: { ...cards.spec, extendedResourceName: 'example.com/fpga' } };
    const plain = deployment('plain', { requests: { [name]: 4 } });
    const claimed = (count) => plan(one({ deviceClassName: 'cards', count }), [twoBuses, serving, plain]);
    expect([await claimed(2), await claimed(3)]).toEqual([['m5.large'], ['m5.large', 'm5.large']]);
  },
);

it.each([
  [
    'partitions that draw on one counter',
    { consumesCounters: [{ counterSet: 'card', counters: { memory: { value: '6Gi' } } }] },
    1,
  ],
  ['tainted devices', { taints: [{ key: 'broken', effect: 'NoSchedule' }] }, 2],
  ['plain devices', {}, 0],
])('counts on no more of %s than can be used', async (_, facts, launches) => {
  const sharedCounters = [{ name: 'card', counters: { memory: { value: '8Gi' } } }];
  const devices = ['a', 'b'].map((name) => ({ name, ...facts }));
  const spec = { driver: NVIDIA, nodeName: 'a', pool: { name: 'a', generation: 1 }, sharedCounters, devices };
  expect(
    await plan(
      one(gpu()),
      [node('a', { instanceType: 'rack' }), { apiVersion: API, kind: 'ResourceSlice', metadata: { name: 'a' }, spec }],
      2,
    ),
  ).toHaveLength(launches);
});
