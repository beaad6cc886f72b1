import { describe, expect, it } from 'vitest';
import type { KubeObject } from '../../shared/model/kinds.ts';
import type { ClassOffer } from '../../shared/model/market.ts';
import { UNREGISTERED_TAINT } from '../../shared/model/taints.ts';
import type { LaunchRequest, Provider } from '../../shared/providers/provider.ts';

/** A provider and the world behind it. */
export interface ProviderRig {
  /** A fresh provider, as each pass gets. Its calls move the world's clock by themselves. */
  provider(): Provider;
  /** A class that can launch, as the API server holds it once it has been resolved. */
  nodeClass: KubeObject;
  offer: ClassOffer;
  /** Lets what was asked for happen, and show in reads. */
  settle(): Promise<void>;
  /** The machines that really exist and are not on their way out, whoever owns them. */
  aliveIds(): string[];
  /** Starts a machine that belongs to another cluster, and gives its id. */
  addStranger(): Promise<string>;
  /** From now on, reading machines fails. */
  breakReads(): void;
}

export function launchRequest({ nodeClass, offer }: ProviderRig, given: Partial<LaunchRequest> = {}): LaunchRequest {
  const choices = offer.types.flatMap(({ name, offerings }) =>
    offerings
      .filter(({ capacityType }) => capacityType === 'on-demand')
      .map(({ zone, capacityType }) => ({ instanceType: name, zone, capacityType })),
  );
  return {
    launchId: 'launch1',
    clusterUid: 'cluster-uid',
    count: 1,
    nodePool: 'general',
    nodeClass,
    choices: choices.slice(0, 6),
    labels: { 'karpenter.sh/nodepool': 'general' },
    taints: [UNREGISTERED_TAINT],
    ...given,
  };
}

const idsOf = (machines: readonly { id: string }[]) => machines.map(({ id }) => id).sort();

/** What the loops rely on, whichever provider is behind them. */
export function providerContract(name: string, setUp: () => Promise<ProviderRig>): void {
  async function launched(count: number) {
    const rig = await setUp();
    const request = launchRequest(rig, { count });
    await rig.provider().launch(request);
    await rig.settle();
    const machines = await rig.provider().list({ launchIds: [request.launchId] });
    return { rig, request, machines, ids: idsOf(machines) };
  }

  describe(`${name} keeps the provider contract`, () => {
    it('offers types that have room for pods and a price in some zone', async () => {
      const { offer } = await setUp();

      expect(offer.notReady).toBeUndefined();
      expect(offer.types.length).toBeGreaterThan(0);
      for (const { allocatable, capacity, offerings } of offer.types) {
        expect(allocatable.cpu).toBeGreaterThan(0);
        expect(allocatable.memory).toBeLessThanOrEqual(capacity.memory);
        expect(offerings.length).toBeGreaterThan(0);
      }
    });

    it('launches as many as asked, from the choices, and finds them again by launch id', async () => {
      const { rig, request, machines, ids } = await launched(3);

      expect(ids).toHaveLength(3);
      expect(rig.aliveIds().sort()).toEqual(ids);
      for (const { instanceType, zone, capacityType, launchId, clusterUid, providerId } of machines) {
        expect(request.choices).toContainEqual({ instanceType, zone, capacityType });
        expect({ launchId, clusterUid }).toEqual({ launchId: request.launchId, clusterUid: request.clusterUid });
        expect(providerId).toBeTruthy();
      }
      expect(await rig.provider().list({ launchIds: ['another'] })).toEqual([]);
    });

    it('launches a machine that has not drifted', async () => {
      const { rig, machines } = await launched(1);
      const [{ traits, instanceType }] = machines;
      const accepts = { ...rig.offer.accepts, ...rig.offer.types.find(({ name }) => name === instanceType)?.accepts };

      const compared = Object.keys(traits).filter((reason) => accepts[reason]);
      expect(compared).not.toEqual([]);
      for (const reason of compared) expect(accepts[reason]).toContain(traits[reason]);
    });

    it('starts no more when a request is repeated, at once or later', async () => {
      const rig = await setUp();
      const request = launchRequest(rig, { count: 2 });

      await rig.provider().launch(request);
      await rig.provider().launch(request);
      await rig.settle();
      await rig.provider().launch(request);
      await rig.settle();

      expect(rig.aliveIds()).toHaveLength(2);
    });

    it('starts no more when a launch id comes back with other choices', async () => {
      const { rig, request } = await launched(2);

      await rig.provider().launch({ ...request, choices: request.choices.slice(-1) });
      await rig.settle();

      expect(rig.aliveIds()).toHaveLength(2);
    });

    it('terminates the machines named and no others, however often it is asked', async () => {
      const { rig, ids } = await launched(3);

      await rig.provider().terminate([ids[1]]);
      await rig.provider().terminate([ids[1]]);
      await rig.settle();
      await rig.provider().terminate([ids[1]]);
      await rig.settle();

      expect(rig.aliveIds().sort()).toEqual([ids[0], ids[2]]);
      const listed = await rig.provider().list();
      expect(idsOf(listed.filter(({ state }) => !state.startsWith('terminat')))).toEqual([ids[0], ids[2]]);
    });

    it('takes an unknown id calmly', async () => {
      const { rig, ids } = await launched(1);
      const unknown = 'i-0123456789abcdef0';

      expect(idsOf(await rig.provider().list({ ids: [unknown, ids[0]] }))).toEqual(ids);
      expect(await rig.provider().list({ ids: [] })).toEqual([]);
      expect(await rig.provider().faults([unknown, ids[0]])).toEqual([]);
      await rig.provider().terminate([unknown, ids[0]]);
      await rig.settle();

      expect(rig.aliveIds()).toEqual([]);
    });

    it("neither lists nor terminates another cluster's machine", async () => {
      const rig = await setUp();
      const stranger = await rig.addStranger();
      await rig.settle();

      expect(await rig.provider().list()).toEqual([]);
      expect(await rig.provider().list({ ids: [stranger] })).toEqual([]);
      await rig.provider().terminate([stranger]);
      await rig.provider().sweep();
      await rig.settle();

      expect(rig.aliveIds()).toEqual([stranger]);
    });

    it('marks a machine with its claim', async () => {
      const { rig, ids } = await launched(1);

      await rig.provider().tag(ids[0], { claimName: 'general-abcde', nodeName: 'node-1' });

      expect(await rig.provider().list({ ids })).toMatchObject([{ claimName: 'general-abcde' }]);
    });

    it('throws when it cannot read, and never gives an empty list instead', async () => {
      const { rig, ids } = await launched(1);

      rig.breakReads();

      await expect(rig.provider().list()).rejects.toThrow();
      await expect(rig.provider().list({ ids })).rejects.toThrow();
    });
  });
}
