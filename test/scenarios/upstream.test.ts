import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { furnish } from '../../sandbox/aws/furnish.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, ec2NodeClass, nodePool } from '../builders/index.ts';
import { upstreamFiles } from '../cli/upstream-files.ts';
import { objectsIn } from '../providers/ec2/examples.ts';
import { UPSTREAM } from '../upstream.ts';

const ORDINARY = [
  'c5.large',
  'c6i.large',
  'm5.large',
  'm6i.xlarge',
  'r6i.large',
  'm6id.2xlarge',
  'c6g.large',
  'm6g.xlarge',
];
const filesIn = (folder: string) => (existsSync(UPSTREAM) ? upstreamFiles(folder) : []);

describe.skipIf(!existsSync(UPSTREAM))("Karpenter's own files", () => {
  // Karpenter's CRD refuses this one too. The tests of `joiner plan` hold its error.
  const examples = filesIn('examples').filter(({ name }) => name !== 'examples/windows-custom-userdata.yaml');

  it.each(examples)('$name launches a node from each of its pools', async ({ path }) => {
    const objects = objectsIn(readFileSync(path, 'utf8').replace(/\$\{CLUSTER_NAME\}|my-cluster/g, 'sandbox'));
    const pools = objects.filter(({ kind }) => kind === 'NodePool').map(({ metadata }) => metadata.name);
    const world = simulate([], { instanceTypes: ORDINARY });
    furnish(world.aws, objects);

    world.apply(
      ...objects,
      ...pools.map((name) => deployment(name, { nodeSelector: { 'karpenter.sh/nodepool': name } })),
    );
    await world.settle({ quietSeconds: 2, withinMinutes: 3 });

    expect(world.pods).toHaveLength(pools.length);
    expect(world.everLaunched.map(({ tags }) => tags['karpenter.sh/nodepool']).sort()).toEqual(pools.sort());
    expect(world.errors).toEqual([]);
  });

  it.each(filesIn('workloads'))('$name runs at least three replicas', async ({ name, path }) => {
    const objects = objectsIn(readFileSync(path, 'utf8'));
    const { spec } = objects.find(({ kind }) => kind === 'Deployment');
    spec.replicas = Math.min(6, Math.max(3, spec.replicas ?? 0));
    // EKS has no image with AMD's drivers.
    const ownImage = name.includes('amd') && { amiFamily: 'AL2023', amiSelectorTerms: [{ name: 'with-drivers' }] };
    const nodeClass = ec2NodeClass('default', { discovery: 'sandbox', spec: ownImage || {} });
    const world = simulate([], { instanceTypes: [...ORDINARY, 'g4dn.xlarge', 'g4ad.xlarge', 'inf2.xlarge'] });
    furnish(world.aws, [nodeClass]);

    world.apply(nodeClass, nodePool('default', { capacityTypes: ['spot', 'on-demand'] }), ...objects);
    await world.settle({ quietSeconds: 2, withinMinutes: 3 });

    expect(world.pods.map(({ status }) => status.phase)).toEqual(Array(spec.replicas).fill('Running'));
  });
});
