// @module-tag slow
import { describe, expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { clusterManifests } from '../../shared/config/manifests/cluster-manifests.ts';
import { deployment, nodePool } from '../builders/index.ts';

function labelled(object, cluster) {
  const { name } = object.metadata;
  return { ...object, metadata: { name: `${cluster}-${name}`, labels: { 'joiner.sh/cluster': cluster } } };
}

/** Spokes that hold only Nodes and Pods, each server with no more RBAC than its part needs. */
function hubWithSpokes(hubOptions = { config: false, manifests: clusterManifests({ holds: ['pools'] }) }) {
  const hub = simulate([nodePool('unlabelled')], hubOptions);
  const { apiVersion, kind, spec } = hub.get('EC2NodeClass', 'default');
  const spokes = ['east', 'west'].map((name) => {
    const pool = labelled(nodePool('general'), name);
    pool.spec.template.spec.nodeClassRef.name = `${name}-default`;
    hub.apply(pool, labelled({ apiVersion, kind, spec, metadata: { name: 'default' } }, name));
    return hub.addCluster(name, [], {
      manifests: clusterManifests({ holds: ['nodes'] }),
      config: { connections: { nodes: { eks: name }, pools: { eks: 'sandbox' } } },
    });
  });
  return { hub, east: spokes[0], west: spokes[1] };
}

const isRunning = (cluster, count) => cluster.pods.length === count && cluster.pendingPods.length === 0;
const poolsOf = ({ nodes }) => nodes.map(({ metadata }) => metadata.labels['karpenter.sh/nodepool']);

describe('spokes whose pools share a hub', () => {
  it("each scale from their own pools, and never see or end the other's claims", async () => {
    const { hub, east, west } = hubWithSpokes();
    east.apply(deployment('web', { replicas: 1 }));
    west.apply(
      deployment('web', { replicas: 1 }),
      deployment('trespasser', { replicas: 1, nodeSelector: { 'karpenter.sh/nodepool': 'east-general' } }),
    );
    await hub.until(() => isRunning(east, 1) && west.pods.length - west.pendingPods.length === 1);
    await hub.advance({ minutes: 10 });

    expect([poolsOf(east), poolsOf(west)]).toEqual([['east-general'], ['west-general']]);
    expect(west.pendingPods).toEqual([expect.stringContaining('trespasser')]);
    expect(hub.claims.map(({ metadata }) => metadata.labels['joiner.sh/cluster']).sort()).toEqual(['east', 'west']);

    east.scale('web', 0);
    await hub.until(() => east.instances.length === 0 && hub.claims.length === 1);
    expect(west.everLaunched).toEqual(west.instances);
    expect(hub.errors).toEqual([]);
  });

  it('have no owner reference from one cluster to another, and get each Event where its object is', async () => {
    const { hub, east } = hubWithSpokes();
    east.apply(deployment('web', { replicas: 1 }));
    await hub.until(() => isRunning(east, 1));
    await hub.advance({ seconds: 30 });

    expect(east.nodes[0].metadata.ownerReferences ?? []).toEqual([]);
    expect(hub.claims[0].metadata.ownerReferences).toMatchObject([{ kind: 'NodePool', name: 'east-general' }]);
    const kinds = (cluster) => new Set(cluster.list('Event').map(({ involvedObject }) => involvedObject.kind));
    expect(kinds(hub)).toContain('NodeClaim');
    expect(kinds(hub)).not.toContain('Pod');
    expect(kinds(east)).toContain('Pod');
    expect(kinds(east)).not.toContain('NodeClaim');
  });

  it('are left alone by a hub that is scaled too', async () => {
    const { hub, east } = hubWithSpokes({});
    east.apply(deployment('web', { replicas: 1 }));
    hub.apply(deployment('web', { replicas: 1 }));
    await hub.until(() => isRunning(east, 1) && isRunning(hub, 1));
    await hub.advance({ minutes: 20 });

    expect([poolsOf(hub), poolsOf(east)]).toEqual([['unlabelled'], ['east-general']]);
    expect([hub.everLaunched.length, east.everLaunched.length]).toEqual([1, 1]);
  });

  it('lose no node while the hub is down', async () => {
    const { hub, east } = hubWithSpokes();
    east.apply(deployment('web', { replicas: 1 }));
    await hub.until(() => isRunning(east, 1));
    hub.apiOutage({ seconds: 600 });
    east.scale('web', 40);
    await hub.advance({ seconds: 600 });
    expect(east.instances).toHaveLength(1);

    await hub.until(() => isRunning(east, 40), { withinMinutes: 2 });
  });
});
