import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, it } from 'vitest';
import { until } from '../../sandbox/live/until.ts';
import { runDemo } from '../sandbox/run-demo.ts';
import { UPSTREAM } from '../upstream.ts';

const BOUTIQUE = ['-f', `${UPSTREAM}/online-boutique.yaml`];

describe('npm start', () => {
  it('tells of a scale-up, a spot warning, a saving and a return to zero', async () => {
    const demo = runDemo();

    expect(await demo.code, demo.output).toBe(0);
    expect(demo.output).toMatch(
      /Nominated.*8 pods running.*SpotInterrupted.*Draining.*That saves \$.*0 nodes on 0 machines/s,
    );
  });

  it.skipIf(!existsSync(UPSTREAM))("runs Online Boutique on Karpenter's own CRDs", async () => {
    const demo = runDemo([...BOUTIQUE, '--crds', `${UPSTREAM}/karpenter/crds`]);

    expect(await demo.code, demo.output).toBe(0);
    expect(demo.output).toContain('12 pods running, 0 waiting');
  });

  it('takes pods that claim GPUs from no nodes to the cheapest type that meets their selector, and back', async () => {
    const demo = runDemo(['-f', 'examples/gpu-claims.yaml']);

    expect(await demo.code, demo.output).toBe(0);
    expect(demo.output.match(/(?<=Launched i-\w+ \()[\w.]+/g)).toEqual(['g6.xlarge', 'g6.xlarge']);
    expect(demo.output).toMatch(/2 pods running, 0 waiting.*0 nodes on 0 machines/s);
  });

  it('runs a gang in one zone', { tags: 'slow' }, async () => {
    const demo = runDemo(['-f', 'examples/gang.yaml']);

    expect(await demo.code, demo.output).toBe(0);
    expect(new Set(demo.output.match(/us-east-1[a-z](?=\) for NodeClaim)/g)).size).toBe(1);
    expect(demo.output).toMatch(/4 pods running, 0 waiting.*0 nodes on 0 machines/s);
  });

  it('scales through Cluster API on two control planes, on its own CRDs where they are to hand', {
    tags: 'slow',
  }, async () => {
    const crds = existsSync(UPSTREAM) ? ['--crds', `${UPSTREAM}/cluster-api`] : [];
    const demo = runDemo(['--provider', 'cluster-api', '--layout', 'hub-with-pools', ...crds]);

    expect(await demo.code, demo.output).toBe(0);
    expect(demo.output).toMatch(/1 node on 1 machine, at \$0.600.*2 nodes on 2 machines, at \$0.400.*0 nodes/s);
  });

  it('keeps a cluster up for kubectl, and leaves nothing behind after Ctrl-C', { tags: 'slow' }, async () => {
    const pod = 'apiVersion: v1\nkind: Pod\nmetadata: { name: mine }\nspec: { containers: [{ name: a, image: a }] }\n';
    const demo = runDemo(['--keep', '-f', '-'], pod);
    const [, kubeconfig] = await until('the kubeconfig', () => /KUBECONFIG=(\S+)/.exec(demo.output), {
      withinMs: 200_000,
    });
    const run = (command, ...args) => execFileSync(command, args, { encoding: 'utf8' });
    const directory = dirname(kubeconfig);

    expect(run('kubectl', `--kubeconfig=${kubeconfig}`, `--cache-dir=${directory}`, 'get', 'pods')).toMatch(
      /mine .* Running/,
    );
    expect(run('ps', '-Aww', '-o', 'args')).toContain(directory);
    demo.child.kill('SIGINT');

    expect(await demo.code).toBe(130);
    expect(existsSync(directory)).toBe(false);
    await until('its programs to end', () => !run('ps', '-Aww', '-o', 'args').includes(directory));
  });
});
