import { startClusterApi } from '../../../sandbox/cluster-api/controllers.ts';
import { clusterApiClass, clusterApiCrds, machineGroup } from '../../../sandbox/cluster-api/manifests.ts';
import { simulate } from '../../../sandbox/memory/world.ts';
import { createKube } from '../../../shared/kube/client.ts';
import { DEFAULT_SETTINGS } from '../../../shared/model/settings.ts';
import { createClusterApiProvider } from '../../../shared/providers/cluster-api/provider.ts';
import { launchRequest, providerContract } from '../contract.ts';

/** The provider against the simulated controllers, in a world where Joiner's loops serve no cluster. */
async function rigFor(shape) {
  const world = simulate([], { config: false, relay: false, manifests: clusterApiCrds(shape.version) });
  const { clock } = world.hub;
  const { inside } = world.endpoint;
  let broken = false;
  const kube = createKube((request) => (broken ? Promise.reject(new Error('down')) : inside(request)), { clock });
  for (const [name, clusterName] of [
    ['small', 'sandbox'],
    ['large', 'sandbox'],
    ['theirs', 'other'],
  ]) {
    world.apply(...machineGroup(name, { ...shape, clusterName, cpu: name === 'large' ? 8 : 2, memoryGib: 8 }));
  }
  startClusterApi({ clock, management: inside, workload: inside, version: shape.version });

  async function run(work) {
    let done = false;
    const result = work().finally(() => {
      done = true;
    });
    result.catch(() => {});
    await world.until(() => done);
    return result;
  }
  function provider(clusterName = 'sandbox') {
    const bare = createClusterApiProvider(kube, { namespace: 'default', clusterName }, DEFAULT_SETTINGS);
    return new Proxy(bare, {
      get: (_, key) => (typeof bare[key] === 'function' ? (...args) => run(() => bare[key](...args)) : bare[key]),
    });
  }
  const nodeClass = clusterApiClass();
  const settle = () => world.advance({ seconds: 5 });
  await settle();
  const aliveIds = () =>
    world
      .list('Machine')
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .map(({ metadata }) => metadata.name);
  const rig = {
    ...{ provider, nodeClass, settle, aliveIds },
    offer: (await provider().resolve(nodeClass)).offer,
    breakReads() {
      broken = true;
    },
    async addStranger() {
      startClusterApi({ clock, management: inside, workload: inside, version: shape.version, clusterName: 'other' });
      await settle();
      const choices = [{ instanceType: 'theirs', zone: '', capacityType: 'on-demand' }];
      await provider('other').launch(launchRequest(rig, { choices }));
      await settle();
      return (await provider('other').list({ launchIds: ['launch1'] }))[0].id;
    },
  };
  return rig;
}

providerContract('Cluster API v1beta2 with MachineDeployments', () => rigFor({ version: 'v1beta2' }));
providerContract('Cluster API v1beta1 with MachinePools', () =>
  rigFor({ version: 'v1beta1', kind: 'MachinePool', sizeInTemplate: true }),
);
