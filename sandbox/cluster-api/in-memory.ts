import { clusterManifests } from '../../shared/config/manifests/cluster-manifests.ts';
import type { ServerContents } from '../../shared/deployment/manifest.ts';
import type { Cluster } from '../memory/cluster.ts';
import type { Manifest } from '../memory/kube/store.ts';
import { simulate, type World, type WorldOptions } from '../memory/world.ts';
import { type ClusterApi, type ClusterApiOptions, startClusterApi } from './controllers.ts';
import { disagreements } from './disagreements.ts';
import { LAYOUTS, type Layout, outsideHub } from './layouts.ts';
import { type ApiVersion, clusterApiCrds } from './manifests.ts';

export interface ClusterApiWorldOptions extends WorldOptions, Pick<ClusterApiOptions, 'bootMs' | 'reactMs'> {
  /** @default 'single' */
  readonly layout?: Layout;
  readonly version?: ApiVersion;
  /** In place of the stand-ins. */
  readonly crds?: readonly Manifest[];
}

export interface ClusterApiWorld {
  /** Also the workload cluster. */
  readonly world: World;
  readonly management: Cluster;
  readonly controllers: ClusterApi;
  /** Sends each object to the server that holds its kind. */
  apply(...objects: readonly Manifest[]): void;
  disagreements(): string[];
}

/** An in-memory workload cluster named `sandbox` that Cluster API runs, with no EC2 behind it. */
export function simulateClusterApi(
  objects: readonly Manifest[],
  options: ClusterApiWorldOptions = {},
): ClusterApiWorld {
  const {
    layout = 'single',
    version,
    crds = clusterApiCrds(version),
    bootMs = 20_000,
    reactMs = 500,
    ...rest
  } = options;
  const inHub: readonly ServerContents[] = LAYOUTS[layout];
  const manifestsFor = (holds: readonly ServerContents[]) => [
    ...clusterManifests({ holds }),
    ...(holds.includes('clusterApi') ? crds : []),
  ];
  const connections = { nodes: { eks: 'sandbox' }, ...(inHub[0] && { [inHub[0]]: { eks: 'hub' } }) };
  const world = simulate([], {
    ...rest,
    manifests: manifestsFor(outsideHub(inHub)),
    config: rest.config ?? {
      connections,
      ec2: undefined,
      clusterApi: { namespace: 'default', clusterName: 'sandbox' },
    },
  });
  const management =
    inHub.length > 0 ? world.addCluster('hub', [], { config: false, manifests: manifestsFor(inHub) }) : world;
  if (inHub.includes('pools')) world.pools = management.store;

  function apply(...all: readonly Manifest[]): void {
    for (const object of all) {
      const isClusterApis = /^(infrastructure\.)?cluster\.x-k8s\.io\//.test(object.apiVersion ?? '');
      (isClusterApis ? management : world).apply(object);
    }
  }
  apply(...objects);

  const transports = { management: management.endpoint.inside, workload: world.endpoint.inside };
  return {
    ...{ world, management, apply },
    controllers: startClusterApi({ ...transports, clock: world.hub.clock, version, bootMs, reactMs }),
    disagreements: () =>
      disagreements({
        groups: ['MachineDeployment', 'MachinePool'].flatMap((kind) =>
          management.list(kind).map((group) => ({ ...group, kind })),
        ),
        machines: management.list('Machine'),
        claims: world.claims,
        nodes: world.nodes,
      }),
  };
}
