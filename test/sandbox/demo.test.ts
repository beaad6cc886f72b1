import { describe, expect, it } from 'vitest';
import { deployment, ec2NodeClass, nodePool } from '../builders/index.ts';
import { runDemo } from './run-demo.ts';

const inMemory = (...items) =>
  runDemo(['--world=memory', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));

describe('npm start, with no control plane', () => {
  it('says which world it is in, and tells the whole story there', async () => {
    const demo = runDemo(['--world=memory']);

    expect(await demo.code, demo.output).toBe(0);
    expect(demo.output).toMatch(/in-memory world.*SpotInterrupted.*That saves \$.*0 nodes on 0 machines/s);
  });

  it("makes room for a user's own role, subnets, namespace, startup taint and patient pool", {
    tags: 'slow',
  }, async () => {
    const demo = inMemory(
      ec2NodeClass('prod', { discovery: 'prod', spec: { role: 'KarpenterNodeRole-prod' } }),
      nodePool('prod', {
        nodeClass: 'prod',
        consolidateAfter: 'Never',
        startupTaints: [{ key: 'cni', effect: 'NoSchedule' }],
      }),
      deployment('shop', { namespace: 'shop', replicas: 2 }),
    );

    expect(await demo.code, demo.output).toBe(0);
  });

  it('exits 1, and says why, when a pod never runs', async () => {
    const demo = inMemory(deployment('huge', { cpu: '5000' }));

    expect(await demo.code).toBe(1);
    expect(demo.output).toMatch(/Error: 0 pods running, 1 waiting.*5000/);
  });

  it('refuses a bad manifest before it starts anything', async () => {
    const demo = inMemory(deployment('web', { memory: '2GB' }));

    expect(await demo.code).toBe(1);
    expect(demo.output).toMatch(/^Error: .*Deployment.*web.*memory.*2GB[^\n]*\n$/);
  });
});
