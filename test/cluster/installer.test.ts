import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { createHandler } from '../../functions/install/handler.ts';
import { serve } from '../../sandbox/live/loopback.ts';
import { startWorld, type World } from '../../sandbox/live/sandbox.ts';
import { crds } from '../../shared/config/manifests/crds.ts';
import { toMicroTime } from '../../shared/kube/lease.ts';
import { createBasePorts } from '../../shared/runtime/ports.ts';
import { runJoiner } from '../cli/run-joiner.ts';

let world: World;
beforeAll(async () => {
  world = await startWorld({ clusters: [{ name: 'sandbox', selfManaged: true }] });
});
afterAll(() => world?.stop());

/** Sends the handler what CloudFormation would, and gives what it answers. */
async function ask(RequestType, installation, { remainingMs = 120_000, ...request } = {}) {
  const answers = [];
  const listener = await serve((_, body) => {
    answers.push(JSON.parse(body.toString()));
    return { status: 200, headers: {}, body: '' };
  });
  const outside = { aws: world.endpoint.clientConfig(), logWriter: () => {} };
  const handler = createHandler(createBasePorts({ functionName: 'install', region: 'us-east-1' }, outside));
  const ResourceProperties = { Installation: JSON.stringify({ version: 1, ...installation }) };
  const event = {
    RequestType,
    ResponseURL: listener.url,
    StackId: 'joiner',
    RequestId: '1',
    LogicalResourceId: 'Manifests',
  };
  await handler({ ...event, ResourceProperties, ...request }, { getRemainingTimeInMillis: () => remainingMs });
  await listener.close();
  expect(answers).toHaveLength(1);
  return answers[0];
}

const manifests = (options = {}, secretId = 'sandbox-admin') => ({
  step: 'manifests',
  connection: { secretId },
  options,
  revision: '1',
});
const joinerMay = async (...what) =>
  (await world.controlPlane.kubectl(['auth', 'can-i', ...what, '--as=joiner', '--as-group=joiner'])).code === 0;
const installed = async (kinds) =>
  (await world.kubectl('get', kinds, '-A', '-l', 'app.kubernetes.io/managed-by=joiner', '-o', 'name'))
    .split('\n')
    .filter(Boolean);
const GRANTS =
  'clusterroles,clusterrolebindings,roles,rolebindings,flowschemas,validatingadmissionpolicies,validatingadmissionpolicybindings';

describe("the stack's installer", () => {
  const theirs = 'nodepools.karpenter.sh';
  const theirVersion = () =>
    world.kubectl('get', 'crd', theirs, '-o', 'jsonpath={.metadata.generation} {.metadata.labels}');
  let PhysicalResourceId = '';

  it("fails with the fix when its kubeconfig is not an administrator's", async () => {
    const answer = await ask('Create', manifests({}, 'sandbox-joiner'), { remainingMs: 20_000 });
    expect(answer).toMatchObject({ Status: 'FAILED', Reason: expect.stringContaining('set install: { secretId }') });
    expect(await ask('Delete', manifests(), answer)).toMatchObject({ Status: 'SUCCESS' });
  });

  it("installs on create, and leaves another's CRD as it is", async () => {
    const crd = structuredClone(crds().find(({ metadata }) => metadata.name === theirs));
    crd.spec.names.shortNames = ['theirs'];
    await world.apply([{ ...crd, metadata: { name: theirs } }]);
    const before = await theirVersion();

    const answer = await ask('Create', manifests());

    expect(answer).toMatchObject({
      Status: 'SUCCESS',
      StackId: 'joiner',
      RequestId: '1',
      LogicalResourceId: 'Manifests',
    });
    ({ PhysicalResourceId } = answer);
    expect(await theirVersion()).toBe(before);
    expect(await installed('crds')).toHaveLength(crds().length - 1);
    expect(await joinerMay('create', 'nodeclaims')).toBe(true);
    expect(await joinerMay('patch', 'deployments')).toBe(false);
  });

  it('installs what "joiner manifests" prints', async () => {
    const { stdout } = await runJoiner(['manifests', '--kubeconfig', world.controlPlane.kubeconfigPath]);
    expect(stdout).toContain('name: nodeclaims.karpenter.sh');
    expect(stdout).not.toContain('singular: nodepool\n');
    const diff = await world.controlPlane.kubectl(
      ['diff', '--server-side', '--field-manager=joiner', '-f', '-'],
      stdout,
    );
    expect(diff).toMatchObject({ code: 0, stdout: '' });
  });

  it('grants and revokes rights on update, under the same id', async () => {
    expect(await ask('Update', manifests({ surge: true }), { PhysicalResourceId })).toMatchObject({
      Status: 'SUCCESS',
      PhysicalResourceId,
    });
    const guardsLabels = async () =>
      (
        await world.kubectl(
          'get',
          'validatingadmissionpolicy',
          'joiner-pod-writes',
          '-o',
          'jsonpath={.spec.validations}',
        )
      ).includes('labels');
    expect(await guardsLabels()).toBe(false);
    await ask('Update', manifests(), { PhysicalResourceId });
    expect(await guardsLabels()).toBe(true);
  });

  it('removes nothing while another resource relies on it, or from a cluster that it did not install to', async () => {
    const before = await installed(GRANTS);
    await ask('Create', manifests(), { LogicalResourceId: 'Renamed' });
    await ask('Delete', manifests(), { LogicalResourceId: 'Renamed', PhysicalResourceId });
    await ask('Delete', manifests(), { PhysicalResourceId: 'another-cluster' });
    expect(before).toHaveLength(11);
    expect(await installed(GRANTS)).toEqual(before);
  });

  it('keeps its rights on delete while a deployment still serves the cluster, as after install: false', async () => {
    const spec = { holderIdentity: 'joiner', leaseDurationSeconds: 600, renewTime: toMicroTime(Date.now()) };
    await world.apply([
      {
        apiVersion: 'coordination.k8s.io/v1',
        kind: 'Lease',
        metadata: { name: 'joiner', namespace: 'joiner-system' },
        spec,
      },
    ]);

    await ask('Delete', manifests(), { PhysicalResourceId });

    expect(await installed(GRANTS)).toHaveLength(11);
    await world.kubectl('delete', 'lease', '-n', 'joiner-system', 'joiner');
  });

  it('takes away its rights on delete, and keeps the CRDs that claims live in', async () => {
    expect(await ask('Delete', manifests(), { PhysicalResourceId })).toMatchObject({ Status: 'SUCCESS' });
    expect(await installed(GRANTS)).toEqual([]);
    expect(await installed('crds')).toHaveLength(crds().length - 1);
  });

  it('lets the stack go when the cluster already has', async () => {
    expect(
      await ask('Delete', manifests({}, 'deleted-secret'), { PhysicalResourceId, remainingMs: 18_000 }),
    ).toMatchObject({
      Status: 'SUCCESS',
    });
  });
});

describe('the check before a first deploy', () => {
  const preflight = (cluster, inVpc = false) => {
    world.aws.eks.clusters.clear();
    if (cluster)
      world.aws.eks.clusters.set('main', { endpoint: '', caBundle: '', version: '1.34', serviceCidr: '', ...cluster });
    return ask('Create', { step: 'preflight', clusterName: 'main', inVpc });
  };

  it.each([
    ['does not exist', undefined, "Correct the cluster's name, account or region"],
    [
      'is in CONFIG_MAP mode',
      { authenticationMode: 'CONFIG_MAP' },
      'update-cluster-config --name main --access-config authenticationMode=API_AND_CONFIG_MAP',
    ],
    ['admits only some addresses', { publicAccessCidrs: ['192.0.2.0/24'] }, 'Set network, and privateEndpoint'],
  ])('names the fix for a cluster that %s', async (_, cluster, fix) => {
    expect(await preflight(cluster)).toMatchObject({ Status: 'FAILED', Reason: expect.stringContaining(fix) });
  });

  it('passes a cluster that the functions can reach', async () => {
    expect(await preflight({})).toMatchObject({ Status: 'SUCCESS' });
    expect(await preflight({ publicAccessCidrs: ['192.0.2.0/24'] }, true)).toMatchObject({ Status: 'SUCCESS' });
  });
});
