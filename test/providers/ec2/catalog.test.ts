import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { toResourceList, toResources } from '../../../shared/model/resources.ts';
import { DEFAULT_SETTINGS } from '../../../shared/model/settings.ts';
import { sizeOf } from '../../../shared/providers/ec2/catalog/allocatable.ts';
import { bundledCatalog } from '../../../shared/providers/ec2/catalog/bundled.ts';
import { readEc2Class } from '../../../shared/providers/ec2/catalog/ec2-class.ts';
import { offlineMarket } from '../../../shared/providers/ec2/catalog/offline-market.ts';
import { typeLabels } from '../../../shared/providers/ec2/catalog/type-labels.ts';
import { ec2NodeClass } from '../../builders/index.ts';

const REFERENCE = '../shared/data/ec2-us-east-1.jsonl';

const specOf = (name: string) => bundledCatalog().specs.find((spec) => spec.name === name);
const allocatable = (type: string, spec = {}, settings = {}) =>
  toResourceList(
    sizeOf(specOf(type), readEc2Class(ec2NodeClass('default', { spec })).setup, { ...DEFAULT_SETTINGS, ...settings })
      .allocatable,
  );
const alias = (text: string) => ({ amiSelectorTerms: [{ alias: text }] });
const disk = (deviceName: string, volumeSize: string, more = {}) => ({ deviceName, ebs: { volumeSize }, ...more });

it.skipIf(!existsSync(REFERENCE))('computes the reference allocatable, labels and price for every type', () => {
  const reference = readFileSync(REFERENCE, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const { setup } = readEc2Class(ec2NodeClass());
  const { specs, onDemandPrices } = bundledCatalog();

  const computed = specs.map((spec) => ({
    price: onDemandPrices[spec.name],
    allocatable: sizeOf(spec, setup, DEFAULT_SETTINGS).allocatable,
    labels: {
      ...Object.fromEntries(Object.entries(typeLabels(spec)).filter(([key]) => !key.startsWith('joiner.sh/'))),
      'kubernetes.io/os': 'linux',
    },
  }));

  expect(reference).toHaveLength(1345);
  expect(computed).toEqual(
    reference.map((type) => ({
      price: type.onDemandPrice,
      // Karpenter gives a type with a fraction of a GPU none, and its node reports one.
      allocatable: toResources({
        ...type.allocatable,
        ...(type.labels['karpenter.k8s.aws/instance-gpu-count'] === '0' && { 'nvidia.com/gpu': 1 }),
      }),
      labels: type.labels,
    })),
  );
});

describe('allocatable', () => {
  it('is what an m5.large has on AL2023', () => {
    expect(allocatable('m5.large')).toMatchObject({
      cpu: '1930m',
      memory: '6903Mi',
      pods: '29',
      'ephemeral-storage': '17Gi',
    });
  });

  it.each([
    [
      'maxPods, without changing what Amazon Linux reserves',
      { kubelet: { maxPods: 110 } },
      { pods: '110', memory: '6903Mi' },
    ],
    ['maxPods on Bottlerocket', { ...alias('bottlerocket@latest'), kubelet: { maxPods: 110 } }, { memory: '6012Mi' }],
    ['maxPods in CEL', { kubelet: { maxPods: '(default_enis - 1) * (ips_per_eni - 1) + 2' } }, { pods: '20' }],
    ['maxPods as text', { kubelet: { maxPods: '17' } }, { pods: '17' }],
    [
      'reservations in CEL, rounded up',
      {
        kubelet: {
          maxPods: 'min(max_pods, vcpus * 8)',
          kubeReserved: { cpu: 'max(61, double(vcpus) * 0.5)', memory: '11 * max_pods + 255' },
        },
      },
      { pods: '16', cpu: '1930m', memory: '7045Mi' },
    ],
    ['podsPerCore', { kubelet: { podsPerCore: 4 } }, { pods: '8' }],
    [
      'no podsPerCore on Bottlerocket',
      { ...alias('bottlerocket@latest'), kubelet: { podsPerCore: 4 } },
      { pods: '29' },
    ],
    ['one reserved resource', { kubelet: { kubeReserved: { cpu: '500m' } } }, { cpu: '1500m', memory: '6903Mi' }],
    ['systemReserved', { kubelet: { systemReserved: { memory: '1Gi', pid: 100 } } }, { memory: '5879Mi' }],
    ['a hard threshold', { kubelet: { evictionHard: { 'memory.available': '500Mi' } } }, { memory: '6503Mi' }],
    [
      'a threshold that is off',
      { kubelet: { evictionHard: { 'nodefs.available': '100%' } } },
      { 'ephemeral-storage': '19Gi' },
    ],
    [
      'the root disk',
      { blockDeviceMappings: [disk('/dev/xvda', '100Gi'), disk('/dev/xvdb', '500Gi')] },
      { 'ephemeral-storage': '89Gi' },
    ],
    [
      'a marked disk',
      { blockDeviceMappings: [disk('/dev/xvda', '100Gi'), disk('/dev/xvdb', '500Gi', { rootVolume: true })] },
      { 'ephemeral-storage': '449Gi' },
    ],
    [
      "Bottlerocket's data disk",
      { ...alias('bottlerocket@latest'), blockDeviceMappings: [disk('/dev/xvda', '4Gi'), disk('/dev/xvdb', '50Gi')] },
      { 'ephemeral-storage': '44Gi' },
    ],
    [
      'Windows',
      alias('windows2022@latest'),
      { pods: '110', 'ephemeral-storage': '44Gi', 'vpc.amazonaws.com/PrivateIPv4Address': '9' },
    ],
  ])('follows %s', (_, spec, expected) => {
    expect(allocatable('m5.large', spec)).toMatchObject(expected);
  });

  it('counts local disks under RAID0, on the types that have them', () => {
    const storage = (type: string) =>
      toResources(allocatable(type, { instanceStorePolicy: 'RAID0' }))['ephemeral-storage'];

    expect(storage('m5d.large')).toBe(75e9 * 0.9 - 2 ** 30);
    expect(storage('m5.large')).toBe(17 * 2 ** 30);
  });

  it.each([
    [{ reservedEnis: 1 }, 'm5.large', '20'],
    [{ podNetworking: 'overlay' }, 't3.micro', '110'],
    [{ podNetworking: 'prefix-delegation' }, 't3.micro', '34'],
    [{ podNetworking: 'prefix-delegation' }, 'm5.large', '110'],
    [{ podNetworking: 'prefix-delegation' }, 'm5.8xlarge', '250'],
    [{ podNetworking: 'prefix-delegation' }, 'm4.large', '20'],
  ])('with %j gives %s %s pods', (settings, type, pods) => {
    expect(allocatable(type, {}, settings).pods).toBe(pods);
  });
});

const offerOf = (spec = {}, options = {}) =>
  [...offlineMarket([ec2NodeClass('default', { spec, ...options })], DEFAULT_SETTINGS).market.values()][0];

describe('the offline market', () => {
  it('says what it assumed', () => {
    expect(offlineMarket([ec2NodeClass()], DEFAULT_SETTINGS).assumptions.join(' ')).toMatch(
      /2026-07-20.*Spot Instance Advisor.*Every zone.*us-east-1a, us-east-1b, us-east-1c/,
    );
  });

  it('puts neutral labels beside the AWS ones', () => {
    expect(offerOf().types.find(({ name }) => name === 'g5.12xlarge').labels).toMatchObject({
      'joiner.sh/instance-cpu': '48',
      'joiner.sh/instance-memory': '196608',
      'joiner.sh/instance-family': 'g5',
      'joiner.sh/instance-gpu-count': '4',
    });
  });

  it('offers only types that the alias has an image for', () => {
    const arches = (spec) => new Set(offerOf(spec).types.map(({ labels }) => labels['kubernetes.io/arch']));

    expect(arches(alias('windows2022@latest'))).toEqual(new Set(['amd64']));
    expect(offerOf().types.filter(({ name }) => name.startsWith('a1.'))).toEqual([]);
  });

  it.each([
    [{ kubelet: { maxPods: 'cores * 10' } }, /spec.kubelet.maxPods.*Unknown variable: cores/],
    [{ kubelet: { maxPods: 'vcpus > 2' } }, /spec.kubelet.maxPods.*It gives a bool/],
    [{ kubelet: { kubeReserved: { cpu: 'min(110,' } } }, /kubeReserved.cpu.*neither a number nor a CEL/],
    [{ kubelet: { kubeReserved: { memory: '2GB' } } }, /kubeReserved.memory: "2GB" is not a quantity/],
    [{ kubelet: { kubeReserved: { memroy: '1Gi' } } }, /Did you mean "memory"/],
    [{ kubelet: { evictionHard: { 'memory.available': '150%' } } }, /is no threshold/],
    [{ kubelet: { evictionSoft: { 'memory.available': '5%' } } }, /evictionSoftGracePeriod.memory.available.*pair/],
    [{ kubelet: { imageGCHighThresholdPercent: 70 } }, /70, is not above the low one, 80/],
    [{ kubelet: { registerWithTaints: [] } }, /Move them to the NodePool/],
    [{ ...alias('bottlerocket@latest'), kubelet: { maxpods: 9 } }, /Only AL2023.*Did you mean "maxPods"/],
    [{ tags: { 'aws:cost': 'x' } }, /spec.tags\["aws:cost"\].*reserved/],
    [{ userData: `#!/bin/sh\n${'#'.repeat(15_000)}` }, /spec.userData.*EC2 takes 16384/],
  ])('launches nothing from a class with %j, and says why', (spec, message) => {
    expect(offerOf(spec)).toMatchObject({ types: [], notReady: expect.stringMatching(message) });
  });
});

describe("a class's hash", () => {
  const hashOf = (spec = {}) => {
    const [offer] = offlineMarket([ec2NodeClass('default', { spec })], DEFAULT_SETTINGS, {
      catalog: { ...bundledCatalog(), specs: [] },
    }).market.values();
    expect(offer.notReady).toBeUndefined();
    return offer.accepts.NodeClassDrift[0];
  };
  const disks = [disk('/dev/xvda', '1024Gi'), disk('/dev/xvdb', '20Gi')];

  it('stays what it was in the first release, so that an upgrade drifts no node', () => {
    const full = {
      tags: { team: 'shop' },
      userData: 'echo hi',
      kubelet: { maxPods: 50, kubeReserved: { cpu: '1' } },
      blockDeviceMappings: disks,
      instanceStorePolicy: 'RAID0',
      detailedMonitoring: true,
      associatePublicIPAddress: false,
      networkInterfaces: [{ networkCardIndex: 0, deviceIndex: 0, interfaceType: 'interface' }],
      connectionTracking: { udpTimeout: 30 },
      cpuOptions: { nestedVirtualization: 'disabled' },
      context: 'c',
    };

    expect([hashOf(), hashOf(full)]).toEqual(['v1:28569b60dac1e650', 'v1:765803b94a233b9f']);
  });

  it.each([
    ['empty maps and lists', {}, { tags: {}, kubelet: {}, blockDeviceMappings: [], userData: '' }],
    [
      'defaults that are spelt out',
      {},
      { amiFamily: 'AL2023', detailedMonitoring: false, metadataOptions: { httpTokens: 'required' } },
    ],
    ['selectors', {}, { ...alias('al2023@v20260101'), subnetSelectorTerms: [{ id: 'subnet-1' }], ipPrefixCount: 1 }],
    ['the order of keys', { tags: { a: '1', b: '2' } }, { tags: { b: '2', a: '1' } }],
    [
      'the order and units of disks',
      { blockDeviceMappings: disks },
      { blockDeviceMappings: [disks[1], disk('/dev/xvda', '1Ti')] },
    ],
  ])('ignores %s', (_, one, other) => {
    expect(hashOf(one)).toBe(hashOf(other));
  });

  // https://github.com/aws/karpenter-provider-aws/issues/5874
  it('changes with every value that a node is launched with', () => {
    const withEbs = (ebs) => ({
      blockDeviceMappings: [{ deviceName: '/dev/xvda', ebs: { volumeSize: '100Gi', ...ebs } }],
    });
    const variants = [
      {},
      ...[
        {},
        { volumeSize: '200Gi' },
        { iops: 4000 },
        { throughput: 250 },
        { encrypted: false },
        { kmsKeyID: 'k' },
      ].map(withEbs),
      { role: 'other' },
      { role: undefined, instanceProfile: 'node-role' },
      alias('bottlerocket@latest'),
      { tags: { a: '1' } },
      { tags: { a: '' } },
      { userData: 'echo' },
      { kubelet: { maxPods: 0 } },
      { kubelet: { cpuCFSQuota: false } },
      { kubelet: { serializeImagePulls: false } },
      { instanceStorePolicy: 'RAID0' },
      { metadataOptions: { httpPutResponseHopLimit: 2 } },
      { detailedMonitoring: true },
      { associatePublicIPAddress: false },
      { connectionTracking: { udpTimeout: 30 } },
      { cpuOptions: { nestedVirtualization: 'enabled' } },
      { context: 'c' },
    ];

    expect(new Set(variants.map(hashOf)).size).toBe(variants.length);
  });
});

it.each([
  [
    'g5.xlarge',
    {
      size: 'xlarge',
      hypervisor: 'nitro',
      'cpu-manufacturer': 'amd',
      'cpu-sustained-clock-speed-mhz': '3300',
      'network-bandwidth': '2500',
      'ebs-bandwidth': '3500',
      'encryption-in-transit-supported': 'true',
      'gpu-manufacturer': 'nvidia',
      'gpu-memory': '22888',
    },
  ],
  ['inf2.xlarge', { 'accelerator-name': 'inferentia2', 'accelerator-manufacturer': 'aws', 'accelerator-count': '1' }],
  ['m7i-flex.large', { 'capability-flex': 'true' }],
])("a %s has Karpenter's labels", (name, labels) => {
  const prefixed = Object.entries(labels).map(([key, value]) => [`karpenter.k8s.aws/instance-${key}`, value]);

  expect(offerOf().types.find((type) => type.name === name).labels).toMatchObject(Object.fromEntries(prefixed));
});

it('a Windows type has the build of its release', () => {
  expect(offerOf(alias('windows2022@latest')).types[0].labels['node.kubernetes.io/windows-build']).toBe('10.0.20348');
});
