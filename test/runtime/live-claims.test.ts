import { describe, expect, it } from 'vitest';
import { createControlPlane } from '../../sandbox/memory/control-plane.ts';
import { Random } from '../../sandbox/memory/random.ts';
import { VirtualClock } from '../../sandbox/memory/virtual-clock.ts';
import { liveClaims } from '../../shared/cluster/live-claims.ts';
import { crds } from '../../shared/config/manifests/crds.ts';
import { createKube } from '../../shared/kube/client.ts';
import { viewOfEntries } from '../../shared/model/cluster-view.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { createBasePorts } from '../../shared/runtime/ports.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { nodeClaim } from '../builders/index.ts';

/** A function that has already read a cluster's claims once. */
async function warmOn(count) {
  const { server } = createControlPlane(new VirtualClock(Date.UTC(2026, 0, 5)), new Random(1));
  const kube = createKube(server.admin);
  for (const crd of crds()) await kube.create(KIND.customResourceDefinition, crd);
  const add = (name) => kube.create(KIND.nodeClaim, nodeClaim(name, { stage: 'new' }));
  const metadataOf = async (name) => (await kube.get(KIND.nodeClaim, { name })).metadata;
  const label = async (name) =>
    kube.patch(KIND.nodeClaim, await metadataOf(name), { metadata: { labels: { a: 'b' } } });
  const remove = async (name) => kube.delete(KIND.nodeClaim, { name }, { uid: (await metadataOf(name)).uid });
  for (let index = 0; index < count; index++) await add(`claim-${index}`);
  const ports = createBasePorts({ functionName: 'provision', region: 'us-east-1' }, {});

  /** Reads them again, checks the answer against a plain list, and gives the requests that it took. */
  async function read(afterMetadata = () => {}) {
    const requests = [];
    async function pools(request) {
      const asked = request.headers.accept ? 'metadata' : (/nodeclaims\/(.+)/.exec(request.path)?.[1] ?? 'list');
      requests.push(asked);
      const response = await server.admin(request);
      if (asked === 'metadata') await afterMetadata();
      return response;
    }
    const entries = await liveClaims(ports, { cluster: { name: 'one', connections: {} }, transports: { pools } });
    expect(viewOfEntries(entries, 0).claims).toEqual(viewOf(await kube.list(KIND.nodeClaim), 0).claims);
    expect(entries.length).toBeGreaterThan(0);
    return requests;
  }
  expect(await read()).toEqual(['list']);
  return { read, add, label, remove };
}

describe("a warm function's claims", () => {
  it('are listed whole while they are few', async () => {
    const { read, label } = await warmOn(9);
    await label('claim-7');
    expect(await read()).toEqual(['list']);
  });

  it('are read only where they are new, changed, or another of the same name', async () => {
    const { read, add, label, remove } = await warmOn(100);
    await Promise.all([add('new'), label('claim-7'), remove('claim-8'), remove('claim-9')]);
    await add('claim-9');
    expect(await read()).toEqual(['metadata', 'claim-7', 'claim-9', 'new']);
    expect(await read()).toEqual(['metadata']);
  });

  it('are listed whole when many have changed', async () => {
    const { read, label } = await warmOn(100);
    for (let index = 0; index < 21; index++) await label(`claim-${index}`);
    expect(await read()).toEqual(['metadata', 'list']);
  });

  it('are listed whole when one is replaced just before it is read', async () => {
    const { read, add, label, remove } = await warmOn(100);
    await label('claim-7');
    const replace = () => Promise.all([remove('claim-7'), add('successor')]);
    expect(await read(replace)).toEqual(['metadata', 'claim-7', 'list']);
  });
});
