import { createControlPlane } from '../../../sandbox/memory/control-plane.ts';
import { Random } from '../../../sandbox/memory/random.ts';
import { VirtualClock } from '../../../sandbox/memory/virtual-clock.ts';
import { apiServerContract } from '../../contracts/api-server.ts';
import { controllersContract } from '../../contracts/controllers.ts';
import { useCluster } from '../../contracts/kubernetes.ts';

const cluster = useCluster(() => {
  const clock = new VirtualClock(Date.UTC(2026, 0, 5));
  const { server, store } = createControlPlane(clock, new Random(1));
  store.tableFor({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: 'default' } });
  async function until(what, check) {
    for (let tries = 0; tries < 100; tries++) {
      await clock.runUntil(clock.now() + 100);
      const value = await check();
      if (value) return value;
    }
    throw new Error(`Gave up waiting for ${what}.`);
  }
  return { transport: server.admin, until };
});

apiServerContract(cluster);
controllersContract(cluster);
