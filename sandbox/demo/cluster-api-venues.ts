import { clusterManifests } from '../../shared/config/manifests/cluster-manifests.ts';
import { applyManifests } from '../../shared/config/manifests/installation.ts';
import { JOINER_GROUP, type ServerContents } from '../../shared/deployment/manifest.ts';
import { createKube } from '../../shared/kube/client.ts';
import { connect } from '../../shared/kube/connect.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { valueAt } from '../../shared/model/kubernetes/parse.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { systemClock as clock } from '../../shared/platform/clock.ts';
import { clusterApiKind } from '../../shared/providers/cluster-api/api.ts';
import { startClusterApi } from '../cluster-api/controllers.ts';
import { disagreements } from '../cluster-api/disagreements.ts';
import { LAYOUTS, type Layout, outsideHub } from '../cluster-api/layouts.ts';
import { clusterApiCrds, machineGroup } from '../cluster-api/manifests.ts';
import { follow } from '../follow.ts';
import { type ControlPlane, startControlPlane } from '../live/control-plane.ts';
import { asList, mustRun } from '../live/kubectl.ts';
import { type Census, type Lister, takeCensus } from './census.ts';
import { listerOf, liveStage } from './live-stage.ts';
import { memoryStage } from './memory-stage.ts';
import { dollars } from './narrator.ts';
import type { Stage } from './stage.ts';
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

const WHERE: Readonly<Record<Layout, string>> = {
  single: 'One cluster holds every object.',
  hub: "A management cluster holds Cluster API's objects.",
  'hub-with-pools': "A management cluster holds Cluster API's objects, and the pools and claims.",
};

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

/** The stage, with pools and classes sent to the management cluster and labelled as the workload cluster's. */
function withPoolsIn(management: ControlPlane, stage: Stage): Stage {
  const isKarpenters = ({ apiVersion = '' }: KubeObject) => apiVersion.startsWith('karpenter.');
  const labelled = ({ metadata, ...rest }: KubeObject) => ({
    ...rest,
    metadata: { ...metadata, labels: { ...Object(metadata.labels), [LABEL.cluster]: 'sandbox' } },
  });
  return {
    ...stage,
    async apply(objects) {
      const [pools, others] = [objects.filter(isKarpenters), objects.filter((each) => !isKarpenters(each))];
      if (pools.length > 0) await mustRun(management, ['create', '-f', '-'], asList(pools.map(labelled)));
      if (others.length > 0) await stage.apply(others);
    },
    async patch(object, patch) {
      if (!isKarpenters(object)) return stage.patch(object, patch);
      const target = `${object.kind}/${object.metadata.name}`;
      await mustRun(management, ['patch', target, '--type=merge', `--patch=${JSON.stringify(patch)}`]);
    },
  };
}

export const clusterApiLive: Opener = async ({ options: { crds, layout }, write, onEnd }) => {
  const inHub: readonly ServerContents[] = LAYOUTS[layout];
  const [hasHub, hubHasPools] = [inHub.length > 0, inHub.includes('pools')];
  write(
    `Starting ${hasHub ? 'two real control planes' : 'a real control plane'}. Cluster API's controllers and the kubelets are simulated.`,
  );
  const { startWorld } = await import('../live/sandbox.ts');
  const kubeconfig = hasHub ? { secretId: SECRET } : undefined;
  const entry = {
    poolsKubeconfig: hubHasPools ? kubeconfig : undefined,
    clusterApi: { namespace: NAMESPACE, kubeconfig },
  };
  const [hub, world] = await Promise.all([
    hasHub ? onEnd(startControlPlane({ scheduler: false, controllers: false })) : undefined,
    onEnd(startWorld({ clusters: [{ name: 'sandbox', selfManaged: true, install: false, ...entry }] })),
  ]);
  const management = hub ?? world.controlPlane;
  const transport = connect({ text: management.kubeconfig });
  if (crds) for (const each of new Set([management, world.controlPlane])) await mustRun(each, ['create', '-f', crds]);
  const manifestsFor = (holds: readonly ServerContents[]) =>
    clusterManifests({ holds, clusterApiNamespace: NAMESPACE });
  await applyManifests(createKube(transport), [...clusterApiCrds(), ...(hub ? manifestsFor(inHub) : [])], clock);
  await applyManifests(world.kube, manifestsFor(outsideHub(inHub)), clock);
  await mustRun(management, ['create', '-f', '-'], asList(GROUPS));
  world.aws.secrets.secrets.set(SECRET, management.kubeconfigFor({ username: 'joiner', groups: [JOINER_GROUP] }));
  write(`${WHERE[layout]} ${INTRODUCTION}`);

  const { machines } = await onEnd(startClusterApi({ clock, management: transport, workload: world.transport }));
  const groups = follow({ transport, clock, signal: world.stopped }, clusterApiKind('MachineDeployment', 'v1beta2'));
  const list = listerOf(world, world.stopped, hubHasPools ? transport : world.transport);
  const census = () => censusOf(list, [...groups.values()], [...machines.values()]);
  const stage = liveStage({ ...world, hub: await world.deploy() }, { census });
  return {
    stage: hubHasPools ? withPoolsIn(management, stage) : stage,
    directions: [
      ...directionsTo(world, hubHasPools),
      `kubectl --kubeconfig ${management.kubeconfigPath} get ${hubHasPools ? 'nodepools,nodeclaims,' : ''}machinedeployments,machines`,
    ],
  };
};

export const clusterApiInMemory: Opener = async ({ options: { layout }, write }) => {
  write(`${WHERE[layout]} ${INTRODUCTION}`);
  const { simulateClusterApi } = await import('../cluster-api/in-memory.ts');
  const { world, management } = simulateClusterApi(GROUPS, { layout });
  const census = () =>
    censusOf((kind) => world.list(kind), management.list('MachineDeployment'), management.list('Machine'));
  return { stage: { ...memoryStage(world), census }, directions: [] };
};
