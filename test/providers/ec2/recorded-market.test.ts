import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { loadMarket } from '../../../sandbox/aws/ec2/recorded-market.ts';
import { simulate } from '../../../sandbox/memory/world.ts';
import { DAY_MS } from '../../../shared/model/time.ts';
import { ebsVolumeLimit } from '../../../shared/providers/ec2/catalog/allocatable.ts';
import { bundledCatalog } from '../../../shared/providers/ec2/catalog/bundled.ts';
import { readInstanceType } from '../../../shared/providers/ec2/read-instance-type.ts';
import { nodePool } from '../../builders/karpenter.ts';
import { deployment } from '../../builders/workloads.ts';
import { MARKET } from '../../upstream.ts';
import { choice, ec2World } from './rig.ts';

describe.skipIf(!existsSync(MARKET))("on EC2's own answers", () => {
  it("the live catalog's reader agrees with the bundled catalog on what fits", () => {
    const { descriptions } = loadMarket(MARKET, 'us-east-1');
    const read = [...descriptions.values()].flatMap((info) => readInstanceType(info) ?? []);
    const bundled = new Map(bundledCatalog().specs.map((spec) => [spec.name, spec]));
    const facts = [
      'name',
      'arch',
      'vcpus',
      'memoryMib',
      'hypervisor',
      'interfaces',
      'ipv4PerInterface',
      'efaInterfaces',
      'gpu',
      'neuron',
      'localNvmeGb',
    ];
    const factsOf = (spec) => Object.fromEntries(facts.map((fact) => [fact, spec[fact]]));
    const known = read.filter(({ name }) => bundled.has(name));

    expect(
      [...descriptions.keys()].filter((name) => !read.some((spec) => spec.name === name) && !name.startsWith('mac')),
    ).toEqual([]);
    expect(
      read.filter((spec) => !(spec.vcpus && spec.memoryMib && spec.interfaces && ebsVolumeLimit(spec, 1) > 0)),
    ).toEqual([]);
    expect(known.length).toBeGreaterThan(1300);
    expect(known.map(factsOf)).toEqual(known.map(({ name }) => factsOf(bundled.get(name))));
  });

  it('pods spread over a zone of 58 types get types that it has', async () => {
    const market = loadMarket(MARKET, 'us-east-1');
    const world = simulate(
      [nodePool('general'), deployment('web', { replicas: 6, cpu: 1, spread: ['topology.kubernetes.io/zone'] })],
      { market, instanceTypes: 'all', shortcut: true },
    );

    await world.settle();

    expect(new Set(world.everLaunched.map(({ zone }) => zone.id))).toContain('use1-az3');
    expect([...world.ec2.fleetsByToken.values()].flatMap(({ result }) => result.Errors)).toEqual([]);
  });

  it('spot is interrupted at about its recorded rate', async () => {
    const market = loadMarket(MARKET, 'us-east-1');
    const world = ec2World({ market, ec2: { rateLimits: false } });
    const rig = await world.rig();

    await rig.launch({ count: 400, choices: [choice('m5.large', 'us-east-1a', 'spot')] });
    await world.advance(15 * DAY_MS);

    expect(world.ec2.everLaunched).toHaveLength(400);
    expect(world.ec2.alive.length / 400).toBeCloseTo(Math.exp(-market.spot.get('m5.large').interruptionRate / 2), 1);
  });
});
