import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { readRunConfig } from '../../cli/run/run-config.ts';
import { type ControlPlane, startControlPlane } from '../../sandbox/live/control-plane.ts';
import { mustRun } from '../../sandbox/live/kubectl.ts';
import { locate } from '../../sandbox/live/programs.ts';
import { runJoiner } from '../cli/run-joiner.ts';

const EXAMPLE = 'examples/run/management.yaml';
const IMAGE = '--set=image.repository=images.example/joiner';

describe.skipIf(!locate('helm'))('the chart, on a real API server', () => {
  let plane: ControlPlane;
  const path = (name: string) => join(plane.directory, name);
  const kubectl = (line: string, stdin?: string) => mustRun(plane, line.split(' '), stdin);
  const helm = (...args: string[]) =>
    promisify(execFile)('helm', [...args, '--namespace=joiner'], {
      env: { PATH: process.env.PATH, HOME: plane.directory, KUBECONFIG: plane.kubeconfigPath },
      maxBuffer: 2 ** 26,
    });
  const may = async (what: string) =>
    (await plane.kubectl(`auth can-i ${what} --as=system:serviceaccount:joiner:scaler`.split(' '))).code === 0;

  beforeAll(async () => {
    plane = await startControlPlane({ scheduler: false, controllers: false });
    for (const name of ['joiner', 'edge']) await kubectl(`create namespace ${name}`);
    await kubectl('label namespace joiner pod-security.kubernetes.io/warn=restricted');
  });
  afterAll(() => plane?.stop());

  it('passes helm lint, and installs with the config and the rights of its example', async () => {
    await runJoiner(['chart', path('chart'), '--config', EXAMPLE]);
    expect((await helm('lint', '--strict', path('chart'), IMAGE)).stdout).toContain('0 chart(s) failed');
    await expect(helm('template', path('chart'))).rejects.toThrow('Set image.repository');

    expect((await helm('install', 'scaler', path('chart'), IMAGE)).stderr).not.toMatch(/PodSecurity|unknown field/);

    const { data } = JSON.parse(await kubectl('get configmap scaler-config -n joiner -o json'));
    writeFileSync(path('mounted.yaml'), data['joiner.yaml']);
    expect(readRunConfig(path('mounted.yaml'), {})).toMatchObject({
      warnings: [],
      clusters: [{ cluster: { name: 'edge' } }],
    });
    const asked = [
      'create nodeclaims.karpenter.sh',
      'get secret/edge-kubeconfig -n edge',
      'get secret/other -n edge',
      'delete nodes',
    ];
    expect(await Promise.all(asked.map(may))).toEqual([true, true, false, false]);
  });

  it('upgrades to scale its own cluster and one from a file, and keeps text that looks like a template', async () => {
    const text = [
      '# {{ fail "this is a comment" }} <é>',
      'clusters:',
      '  - { name: here, kubeconfig: { inCluster: true }, clusterApi: { namespace: edge } }',
      '  - { name: there, kubeconfig: { file: ./there.yaml }, clusterApi: { namespace: there } }',
    ].join('\n');
    const digest = () => kubectl('get deployment scaler -n joiner -o jsonpath={.spec.template.metadata.annotations}');
    const before = await digest();
    writeFileSync(path('joiner.yaml'), `\ufeff${text}`);
    await runJoiner(['chart', path('chart'), '--config', path('joiner.yaml')]);
    await expect(helm('upgrade', 'scaler', path('chart'), IMAGE)).rejects.toThrow('a Secret with the keys there.yaml');

    await kubectl(`apply --server-side --force-conflicts -f ${path('chart/crds')}`);
    await helm('upgrade', 'scaler', path('chart'), IMAGE, '--set=kubeconfigSecret=kubeconfigs');

    expect(JSON.parse(await kubectl('get configmap scaler-config -n joiner -o json')).data['joiner.yaml']).toBe(text);
    expect(await digest()).not.toBe(before);
    expect(await Promise.all(['delete nodes', 'get secret/edge-kubeconfig -n edge'].map(may))).toEqual([true, false]);
    expect(readFileSync(path('chart/files/access.yaml'), 'utf8')).not.toContain('there');
  });

  it("leaves the CRDs and Joiner's namespace when it is uninstalled", async () => {
    await helm('uninstall', 'scaler');

    expect(await may('delete nodes')).toBe(false);
    expect(await kubectl('get crd nodeclaims.karpenter.sh -o name')).toContain('nodeclaims');
    expect(await kubectl('get namespace joiner-system -o jsonpath={.status.phase}')).toBe('Active');
  });
});
