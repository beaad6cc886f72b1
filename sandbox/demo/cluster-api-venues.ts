import { createKube } from '../../shared/cluster/client.ts';
import { connect } from '../../shared/cluster/connect.ts';
import { applyManifests } from '../../shared/cluster/installation.ts';
import { clusterManifests } from '../../shared/manifests/cluster-manifests.ts';
import { JOINER_GROUP } from '../../shared/manifests/manifest.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { valueAt } from '../../shared/model/kubernetes/parse.ts';
import { clusterApiKind } from '../../shared/providers/cluster-api/api.ts';
import { systemClock as clock } from '../../shared/runtime/clock.ts';
import { startClusterApi } from '../cluster-api/controllers.ts';
import { disagreements } from '../cluster-api/disagreements.ts';
import { clusterApiCrds, machineGroup } from '../cluster-api/manifests.ts';
import { follow } from '../follow.ts';
import { startControlPlane } from '../live/control-plane.ts';
import { asList, mustRun } from '../live/kubectl.ts';
import { type Census, type Lister, takeCensus } from './census.ts';
import { listerOf, liveStage } from './live-stage.ts';
import { memoryStage } from './memory-stage.ts';
import { dollars } from './narrator.ts';
import { directionsTo, type Opener } from './venue.ts';

const NAMESPACE = 'default';
const SECRET = 'management-joiner';

/** The large one is the cheaper for five of the demo's pods, and the small one for two. */
const SIZES = {
  small: { cpu: 4, memoryGib: 16, pricePerHour: 0.2 },
  large: { cpu: 16, memoryGib: 64, pricePerHour: 0.6 },
};
const GROUPS = Object.entries(SIZES).flatMap(([name, size]) => machineGroup(name, size));
const INTRODUCTION = `Its MachineDeployments start at zero: ${Object.entries(SIZES)
  .map(([name, { cpu, pricePerHour }]) => `${name} (${cpu} cores, ${dollars(pricePerHour)})`)
  .join(' and ')}.`;

function censusOf(list: Lister, groups: readonly KubeObject[], machines: readonly KubeObject[]): Census {
  const priceOf = ([name, { pricePerHour }]: [string, { pricePerHour: number }]) =>
    pricePerHour * machines.filter((each) => valueAt(each, ['spec', 'infrastructureRef', 'name']) === name).length;
  const typed = groups.map((group) => ({ ...group, kind: 'MachineDeployment' }));
  return takeCensus(list, {
    machines: machines.length,
    pricePerHour: Object.entries(SIZES).reduce((sum, size) => sum + priceOf(size), 0),
    outOfStep: disagreements({ groups: typed, machines, claims: list('NodeClaim'), nodes: list('Node') }).length > 0,
  });
}

export const clusterApiLive: Opener = async ({ options: { crds }, write, onEnd }) => {
  write("Starting two real control planes. Cluster API's controllers and the kubelets are simulated.");
  const { startWorld } = await import('../live/sandbox.ts');
  const clusterApi = { namespace: NAMESPACE, kubeconfig: { secretId: SECRET } };
  const [management, world] = await Promise.all([
    onEnd(startControlPlane({ scheduler: false, controllers: false })),
    onEnd(startWorld({ clusters: [{ name: 'sandbox', selfManaged: true, install: false, clusterApi }] })),
  ]);
  const transport = connect({ text: management.kubeconfig });
  if (crds) await Promise.all([management, world.controlPlane].map((each) => mustRun(each, ['create', '-f', crds])));
  const managing = clusterManifests({ holds: ['clusterApi'], clusterApiNamespace: NAMESPACE });
  await applyManifests(createKube(transport), [...clusterApiCrds(), ...managing], clock);
  await applyManifests(world.kube, clusterManifests({ holds: ['nodes', 'pools'] }), clock);
  await mustRun(management, ['create', '-f', '-'], asList(GROUPS));
  world.aws.secrets.secrets.set(SECRET, management.kubeconfigFor({ username: 'joiner', groups: [JOINER_GROUP] }));
  write(`One is the management cluster. ${INTRODUCTION}`);

  const { machines } = await onEnd(startClusterApi({ clock, management: transport, workload: world.transport }));
  const groups = follow({ transport, clock, signal: world.stopped }, clusterApiKind('MachineDeployment', 'v1beta2'));
  const list = listerOf(world, world.stopped);
  const census = () => censusOf(list, [...groups.values()], [...machines.values()]);
  return {
    stage: liveStage({ ...world, hub: await world.deploy() }, { census }),
    directions: [
      ...directionsTo(world),
      `kubectl --kubeconfig ${management.kubeconfigPath} get machinedeployments,machines`,
    ],
  };
};

export const clusterApiInMemory: Opener = async ({ write }) => {
  write(`Cluster API's objects are in a management cluster. ${INTRODUCTION}`);
  const { simulateClusterApi } = await import('../cluster-api/in-memory.ts');
  const { world, management } = simulateClusterApi(GROUPS, { layout: "Cluster API's objects in a hub" });
  const census = () =>
    censusOf((kind) => world.list(kind), management.list('MachineDeployment'), management.list('Machine'));
  return { stage: { ...memoryStage(world), census }, directions: [] };
};
