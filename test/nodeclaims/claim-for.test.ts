import { describe, expect, it } from 'vitest';
import { poolHash } from '../../shared/model/records/pool-hash.ts';
import { claimFor } from '../../shared/nodeclaims/decide/claim-for.ts';
import { nodePool as poolSchema } from '../../shared/view/karpenter.ts';
import { nodePool } from '../builders/index.ts';

const GENERATION = 'karpenter.k8s.aws/instance-generation';
const TYPE = 'node.kubernetes.io/instance-type';
const poolOf = (options = {}) => poolSchema.parse(nodePool('general', options));

function requirementsFor(ofPool, ofPods = []) {
  const launch = {
    instanceType: 'c6i.large',
    alternatives: ['m6i.large'],
    requirements: [...ofPool, ...ofPods],
    labels: {},
    requests: {},
  };
  return claimFor(launch, poolOf({ requirements: ofPool }), { name: 'general-abcde' }).spec.requirements;
}

describe("a claim is valid on every release of Karpenter's CRD", () => {
  // https://github.com/aws/karpenter-provider-aws/issues/8951
  it.each([
    [['Gt', '2'], { operator: 'Gt', values: ['2'] }],
    [['Gte', '3'], { operator: 'Gt', values: ['2'] }],
    [['Lte', '6'], { operator: 'Lt', values: ['7'] }],
    [['Gte', '0'], { operator: 'Exists' }],
  ])('with %s written as Gt, Lt or Exists', ([operator, bound], written) => {
    expect(requirementsFor([{ key: GENERATION, operator, values: [bound] }]).at(-1)).toEqual({
      key: GENERATION,
      ...written,
    });
  });

  it("without the restricted keys that only a pod's affinity named", () => {
    const ofPods = [
      'kubernetes.io/hostname',
      'karpenter.sh/initialized',
      'karpenter.k8s.aws/made-up',
      'topology.ebs.csi.aws.com/zone',
      'team',
    ];
    const keys = requirementsFor(
      [],
      ofPods.map((key) => ({ key, operator: 'Exists' })),
    ).map(({ key }) => key);
    expect(keys).toEqual(['karpenter.sh/nodepool', TYPE, 'topology.kubernetes.io/zone', 'team']);
  });

  it('with a minValues that its list of types can meet', () => {
    expect(requirementsFor([{ key: TYPE, operator: 'Exists', minValues: 5 }])[1]).toEqual({
      key: TYPE,
      operator: 'In',
      values: ['c6i.large', 'm6i.large'],
      minValues: 2,
    });
  });
});

describe('the pool hash', () => {
  const taints = [
    { key: 'a', effect: 'NoSchedule' },
    { key: 'b', value: '1', effect: 'NoExecute' },
  ];

  it('is the same in every release, or an upgrade would drift every node', () => {
    expect(poolHash(poolOf({ taints, nodeLabels: { team: 'shop' } }))).toMatchInlineSnapshot(`"v1:b1ffac9274bb76a9"`);
  });

  it('ignores order, spelling, and what a running node can take on', () => {
    const respelt = {
      taints: taints.toReversed(),
      startupTaints: [],
      expireAfter: '43200m',
      weight: 5,
      zones: ['us-east-1a'],
    };
    expect(poolHash(poolOf(respelt))).toBe(poolHash(poolOf({ taints })));
  });

  it.each([
    { taints },
    { startupTaints: taints },
    { nodeLabels: { a: 'b' } },
    { nodeAnnotations: { a: 'b' } },
    { nodeClass: 'other' },
    { expireAfter: 'Never' },
    { terminationGracePeriod: '1h' },
  ])('changes with %o', (change) => expect(poolHash(poolOf(change))).not.toBe(poolHash(poolOf())));
});
