import { startControlPlane } from '../../sandbox/live/control-plane.ts';
import { until } from '../../sandbox/live/until.ts';
import { connect } from '../../shared/kube/connect.ts';
import { apiServerContract } from '../contracts/api-server.ts';
import { controllersContract } from '../contracts/controllers.ts';
import { useCluster } from '../contracts/kubernetes.ts';

const cluster = useCluster(async () => {
  const { kubeconfig, stop } = await startControlPlane();
  return {
    transport: connect({ text: kubeconfig }),
    until: (what, check) => until(what, check, { withinMs: 30000 }),
    stop,
  };
});

apiServerContract(cluster);
controllersContract(cluster);
