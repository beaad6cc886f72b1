// @module-tag slow
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { type Sandbox, startSandbox } from '../../sandbox/live/sandbox.ts';
import { clusterManifests } from '../../shared/config/manifests/cluster-manifests.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { ec2NodeClass, nodePool, pdb } from '../builders/index.ts';
import { runJoiner } from '../cli/run-joiner.ts';
import { FEW_TYPES } from './short-story.ts';

const NODE_ENTRY = 'sandbox/arn:aws:iam::111111111111:role/node-role';
const PINNED = { amiSelectorTerms: [{ alias: 'al2023@v20260701' }] };
const nodeClass = (name: string, spec = {}) => ec2NodeClass(name, { spec: { ...PINNED, ...spec } });
const pool = (name: string, options = {}) => nodePool(name, { limits: { cpu: 100 }, ...options });

let sandbox: Sandbox;

function doctor(...args: string[]) {
  const config = join(sandbox.controlPlane.directory, 'joiner.yaml');
  writeFileSync(config, JSON.stringify({ clusters: [sandbox.entry] }));
  const { region, ...aws } = sandbox.endpoint.clientConfig();
  return runJoiner(['doctor', '--config', config, '--kubeconfig', sandbox.controlPlane.kubeconfigPath, ...args], {
    env: { AWS_REGION: region },
    outside: { aws },
  });
}

const findingsOf = ({ json }) => json().checks.flatMap(({ findings }) => findings);

beforeAll(async () => {
  sandbox = await startSandbox({ instanceTypes: FEW_TYPES });
  await sandbox.apply([nodeClass('default'), pool('general')]);
  await sandbox.kubectl('wait', '--for=condition=Ready', '--timeout=2m', 'nodepool/general');
});
afterAll(() => sandbox?.stop());

describe('on a healthy cluster', () => {
  it('makes every check, and finds nothing', async () => {
    const { code, stdout, stderr } = await doctor();

    const checks = ['reach', 'crds', 'rbac', 'controller', 'iam', 'classes', 'accounts', 'risks'];
    expect(stdout).toBe(`${checks.map((name) => `ok       ${name}\n`).join('')}\n0 errors, 0 warnings.\n`);
    expect([code, stderr]).toEqual([0, '']);
  });

  it('asks before --launch', async () => {
    const { code, stderr } = await doctor('--launch');

    expect([code, sandbox.ec2.everLaunched]).toEqual([1, []]);
    expect(stderr).toContain('Add --yes to agree.');
  });

  it('starts one node, runs a pod on it, and leaves nothing', async () => {
    const { code, json } = await doctor('--launch', '--yes', '-o', 'json');

    const steps = ['claim', 'launch', 'register', 'initialize', 'run', 'remove'];
    expect(json().launch).toMatchObject(steps.map((step) => ({ step, status: 'ok' })));
    expect(code).toBe(0);
    expect(sandbox.ec2.everLaunched).toMatchObject([
      { spec: { name: 'c6i.large' }, state: expect.stringMatching(/shutting-down|terminated/) },
    ]);
    expect(await sandbox.kubectl('get', 'nodepools,nodeclaims,nodes', '-o', 'name')).toBe(
      'nodepool.karpenter.sh/general\n',
    );
    await sandbox.until('the pod to go', async () => (await sandbox.kube.list(KIND.pod)).length === 0);
  });
});

/** Plants objects, and gives a function that takes them away. */
const planted =
  (...objects) =>
  async () => {
    await sandbox.apply(objects);
    return async () => {
      for (const { kind, metadata } of objects)
        await sandbox.kubectl('delete', kind, metadata.name, `--namespace=${metadata.namespace ?? 'default'}`);
    };
  };

const lease = (name: string) => ({
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  metadata: { name, namespace: 'kube-system' },
  spec: {
    holderIdentity: 'rival',
    leaseDurationSeconds: 3600,
    renewTime: new Date().toISOString().replace('Z', '000Z'),
  },
});

const without = (map: () => Map<string, unknown>, key: string) => async () => {
  const value = map().get(key);
  map().delete(key);
  return async () => void map().set(key, value);
};

/** Changes one of Joiner's own manifests. */
const edited = (kind: string, name: string, change: (copy) => void) => async () => {
  const original = clusterManifests().find((each) => each.kind === kind && each.metadata.name === name);
  const copy = structuredClone(original);
  change(copy);
  await sandbox.apply([copy]);
  return () => sandbox.apply([original]);
};

const FAULTS = [
  [
    'SubnetsNotFound',
    'EC2NodeClass/lost',
    planted(nodeClass('lost', { subnetSelectorTerms: [{ tags: { team: 'none' } }] })),
  ],
  ['NodeClassNotFound', 'Did you mean', planted(pool('typo', { nodeClass: 'defualt' }))],
  ['NodeRoleNotGranted', 'nodeRoles', planted(nodeClass('other', { role: 'stranger' }))],
  ['NodeRoleNotAdmitted', 'create-access-entry', without(() => sandbox.aws.eks.accessEntries, NODE_ENTRY)],
  [
    'InvalidDisruptionPolicy',
    'sat,sun',
    planted(pool('weekend', { budgets: [{ nodes: '0', schedule: '0 0 * * sat-sun', duration: '24h' }] })),
  ],
  ['NoLimits', 'NodePool/boundless', planted(nodePool('boundless'))],
  ['BudgetNeverAllows', 'PodDisruptionBudget/default/web', planted(pdb('web', { maxUnavailable: 0 }))],
  ['ClusterAutoscalerRunning', 'Scale it to zero', planted(lease('cluster-autoscaler'))],
  [
    'CrdLacksFields',
    'spec.replicas',
    edited(
      'CustomResourceDefinition',
      'nodepools.karpenter.sh',
      ({
        spec: {
          versions: [version],
        },
      }) => {
        const { spec } = version.schema.openAPIV3Schema.properties;
        delete spec.properties.replicas;
        delete spec['x-kubernetes-validations'];
        delete version.subresources.scale;
      },
    ),
  ],
  [
    'PermissionMissing',
    'create pods/eviction',
    edited('ClusterRole', 'joiner-nodes', (role) => {
      role.rules = role.rules.filter(({ resources }) => !resources.includes('pods/eviction'));
    }),
  ],
  [
    'JoinerNotAdmitted',
    'joiner-cluster-sandbox',
    without(() => sandbox.aws.eks.accessEntries, 'sandbox/arn:aws:iam::111111111111:role/joiner-cluster-sandbox'),
  ],
  ['KarpenterRunning', 'joiner adopt', planted(lease('karpenter-leader-election'))],
  [
    'Unreachable',
    '--context',
    async () => {
      await sandbox.controlPlane.stopApiServer();
      return async () => {};
    },
  ],
];

it.each(FAULTS)('finds a planted %s, and says "%s"', async (code, words, plant) => {
  const undo = await plant();
  try {
    // The API server's authorizer and Joiner's own conditions each take a moment.
    const finding = await sandbox.until(
      code,
      async () => findingsOf(await doctor('-o', 'json')).find((each) => each.code === code),
      { withinMs: 60_000, everyMs: 1000 },
    );

    expect([finding.where, finding.problem, finding.fix].join(' ')).toContain(words);
    expect(finding.fix).toMatch(/^[A-Z].*[.?]$/);
  } finally {
    await undo();
  }
});
