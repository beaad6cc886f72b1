import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { deployment, node } from '../builders/index.ts';
import { UPSTREAM } from '../upstream.ts';
import { runJoiner } from './run-joiner.ts';
import { migratedUpstream } from './upstream-files.ts';

const old =
  (apiVersion: string, kind: string, defaults: object) =>
  (name: string, spec = {}) => ({ apiVersion, kind, metadata: { name }, spec: { ...defaults, ...spec } });
const selectors = { subnetSelector: { tier: 'private' }, securityGroupSelector: { role: 'node' } };
const terms = { subnetSelectorTerms: [{ id: 'subnet-1' }], securityGroupSelectorTerms: [{ id: 'sg-1' }] };
const provisioner = old('karpenter.sh/v1alpha5', 'Provisioner', { providerRef: { name: 'shared' } });
const nodeTemplate = old('karpenter.k8s.aws/v1alpha1', 'AWSNodeTemplate', selectors);
const betaClass = old('karpenter.k8s.aws/v1beta1', 'EC2NodeClass', { amiFamily: 'AL2023', role: 'own', ...terms });
const betaPool = (name: string, kubelet?: object, disruption?: object) =>
  old(
    'karpenter.sh/v1beta1',
    'NodePool',
    {},
  )(name, { template: { spec: { nodeClassRef: { name: 'shared' }, kubelet } }, disruption });

async function migrate(stdin: object[], args = ['--role', 'node-role']) {
  const result = await runJoiner(['migrate', '-f', '-', ...args], { stdin });
  const objects = parseAllDocuments(result.stdout).map((document) => document.toJS());
  return {
    ...result,
    objects,
    specOf: (kind, name) => objects.find((each) => each.kind === kind && each.metadata.name === name).spec,
  };
}

describe('joiner migrate', () => {
  it.each([
    [{}, { consolidationPolicy: 'WhenEmpty', consolidateAfter: 'Never' }, 'Never'],
    [
      { ttlSecondsAfterEmpty: 90, ttlSecondsUntilExpired: 86_400 },
      { consolidationPolicy: 'WhenEmpty', consolidateAfter: '1m30s' },
      '24h',
    ],
    [
      { consolidation: { enabled: true } },
      { consolidationPolicy: 'WhenEmptyOrUnderutilized', consolidateAfter: '0s' },
      'Never',
    ],
  ])('keeps when a Provisioner of %j removes nodes', async (spec, disruption, expireAfter) => {
    const { specOf } = await migrate([provisioner('a', spec), nodeTemplate('shared')]);

    expect(specOf('NodePool', 'a')).toMatchObject({ disruption, template: { spec: { expireAfter } } });
  });

  it('writes out the old default requirements, and only those that were not set', async () => {
    const requirements = [
      { key: 'node.kubernetes.io/instance-type', operator: 'In', values: ['m6g.large'] },
      { key: 'kubernetes.io/arch', operator: 'In', values: ['arm64'] },
    ];
    const { specOf, stderr } = await migrate([provisioner('a', { requirements }), nodeTemplate('shared')]);

    expect(specOf('NodePool', 'a').template.spec.requirements.map(({ values }) => values[0])).toEqual([
      'm6g.large',
      'arm64',
      'linux',
      'on-demand',
    ]);
    expect(stderr).toContain('Provisioner/a: spec.requirements: A NodePool has no default requirements');
  });

  it('turns selectors into terms', async () => {
    const spec = {
      subnetSelector: { Name: 'a, b', tier: 'private' },
      securityGroupSelector: { 'aws-ids': 'sg-1,sg-2' },
      amiSelector: { 'aws::name': 'golden-*', 'aws::owners': 'self' },
    };

    expect((await migrate([nodeTemplate('a', spec)])).specOf('EC2NodeClass', 'a')).toMatchObject({
      subnetSelectorTerms: [{ tags: { Name: 'a', tier: 'private' } }, { tags: { Name: 'b', tier: 'private' } }],
      securityGroupSelectorTerms: [{ id: 'sg-1' }, { id: 'sg-2' }],
      amiSelectorTerms: [{ name: 'golden-*', owner: 'self' }],
      amiFamily: 'AL2',
      role: 'node-role',
    });
  });

  it('splits a class whose pools differ in their kubelet settings', async () => {
    const dense = { maxPods: 110 };
    const { objects, specOf } = await migrate([
      betaPool('b', dense),
      betaPool('a'),
      betaPool('c', dense),
      betaClass('shared'),
    ]);

    expect(['a', 'b', 'c'].map((name) => specOf('NodePool', name).template.spec.nodeClassRef.name)).toEqual([
      'shared',
      'shared-b',
      'shared-b',
    ]);
    expect(objects.filter(({ kind }) => kind === 'EC2NodeClass').map(({ spec }) => spec.kubelet)).toEqual([
      undefined,
      dense,
    ]);
  });

  it("moves a v1beta1 pool's expiry, renames its policy, and says that expiry is now forced", async () => {
    const { specOf, stderr } = await migrate([
      betaPool('a', undefined, { expireAfter: '48h', budgets: [{ nodes: '2' }] }),
      betaClass('shared'),
    ]);

    expect(specOf('NodePool', 'a')).toMatchObject({
      template: { spec: { expireAfter: '48h' } },
      disruption: { consolidationPolicy: 'WhenEmptyOrUnderutilized', budgets: [{ nodes: '2' }] },
    });
    expect(stderr).toMatch(/expired node is now drained at once[\s\S]*Delete no v1beta1/);
  });

  it("makes a class of an inline provider's launch template, which plans a node", async () => {
    const provider = { launchTemplate: 'nodes.kops', subnetSelector: selectors.subnetSelector };
    const { objects, specOf } = await migrate([provisioner('a', { providerRef: undefined, provider })], []);

    expect(specOf('LaunchTemplateNodeClass', 'a').launchTemplateSelectorTerms).toEqual([{ name: 'nodes.kops' }]);
    expect((await runJoiner(['plan', '-f', '-'], { stdin: [...objects, deployment('web')] })).code).toBe(0);
  });

  it('rewrites the old annotations and label on any object, and changes nothing else', async () => {
    const web = (annotation: string, label: string) =>
      deployment('web', { annotations: { [annotation]: 'true', note: 'on' }, nodeSelector: { [label]: 'a' } });
    const held = (annotation: string) => node('a', { annotations: { [annotation]: 'true' } });
    const { objects, stdout } = await migrate([
      web('karpenter.sh/do-not-evict', 'karpenter.sh/provisioner-name'),
      held('karpenter.sh/do-not-consolidate'),
    ]);

    expect(objects).toEqual([
      web('karpenter.sh/do-not-disrupt', 'karpenter.sh/nodepool'),
      held('karpenter.sh/do-not-disrupt'),
    ]);
    expect(stdout).toContain('note: "on"');
  });

  it('prunes Provisioners, then templates, then CRDs', async () => {
    expect((await migrate([nodeTemplate('shared'), provisioner('a')])).stderr).toMatch(
      /delete provisioner a[\s\S]*delete awsnodetemplate shared[\s\S]*delete crd/,
    );
  });

  it('says that it drops a field that it does not know', async () => {
    const { stderr } = await migrate([provisioner('a', { ttlSecondAfterEmpty: 30 })]);

    expect(stderr).toMatch(/spec.ttlSecondAfterEmpty: .*dropped. Did you mean "ttlSecondsAfterEmpty"/);
  });

  it.each([
    [[nodeTemplate('a')], /default instance profile.*--role NAME/],
    [[betaClass('a', { amiFamily: 'Ubuntu' })], /v1 has no Ubuntu family. Select/],
    [[betaPool('a', { maxPods: 9 })], /belong on the class "shared".*another -f/],
    [[{ ...provisioner('a'), kind: 'provisioner' }], /has no kind "provisioner". Did you mean "Provisioner"/],
    [[provisioner('a', { weight: 500 })], /NodePool\/a: spec.weight: 500 is out of range/],
  ])('prints nothing when an object cannot be converted (%#)', async (input, message) => {
    expect(await migrate([deployment('web'), ...input], [])).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(message),
    });
  });

  it.skipIf(!existsSync(UPSTREAM))("converts Karpenter's older examples to objects that plan a node", async () => {
    const refused = {};
    for (const { name, code, stderr, json } of await migratedUpstream()) {
      if (code !== 0) refused[name] = /no Ubuntu family|"ami456" is not an id/.exec(stderr)?.[0];
      else
        expect(
          (await runJoiner(['plan', '-f', '-'], { stdin: [...json().items, deployment('web')] })).stdout,
          name,
        ).toContain('Launch 1 node');
    }

    expect(refused).toEqual({
      'v1alpha5/al2-custom-ami.yaml': '"ami456" is not an id',
      'v1alpha5/custom-family.yaml': '"ami456" is not an id',
      'v1alpha5/ubuntu-kubelet-log-query.yaml': 'no Ubuntu family',
      'v1beta1/ubuntu-kubelet-log-query.yaml': 'no Ubuntu family',
    });
  });
});
