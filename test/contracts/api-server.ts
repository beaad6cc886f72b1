import { describe, expect, it } from 'vitest';
import { createExchange } from '../../shared/kube/exchange.ts';
import { listPages } from '../../shared/kube/pages.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { systemClock } from '../../shared/platform/clock.ts';
import { limitRange, pod } from '../builders/index.ts';
import { WIDGET } from './kubernetes.ts';

const widget = (name, metadata = {}, spec = {}) => ({ metadata: { name, ...metadata }, spec });
const names = (objects) => objects.map(({ metadata }) => metadata.name);

/** What Joiner relies on an API server for. The real one and the in-memory one both pass. */
export function apiServerContract(cluster) {
  const { create, get, list, patch, path, send } = cluster;

  async function watch(kind, query) {
    const stop = new AbortController();
    const request = { method: 'GET', path: `${path(kind)}?watch=true&${query}`, headers: {}, signal: stop.signal };
    const response = await cluster.until('the watch', async () => {
      const attempt = await cluster.transport(request);
      return attempt.status === 200 && attempt;
    });
    const seen = { text: '', ended: false };
    const reading = async () => {
      for await (const piece of response.body) seen.text += piece;
      seen.ended = true;
    };
    reading().catch(() => {});
    const events = () =>
      seen.text
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    return async (count?) => {
      await cluster.until('events', () => (count ? events().length >= count : seen.ended));
      stop.abort();
      return events();
    };
  }

  describe('writes', () => {
    it('give a new object an identity, and refuse its name to another', async () => {
      const { metadata } = await create(WIDGET, widget('a'));
      expect(metadata).toMatchObject({ generation: 1, creationTimestamp: expect.stringMatching(/:\d\dZ$/) });
      const again = await send('POST', path(WIDGET), {
        apiVersion: 'test.joiner.sh/v1',
        kind: 'Widget',
        ...widget('a'),
      });
      expect(again).toMatchObject({ code: 409, body: { reason: 'AlreadyExists' } });
      expect((await create(WIDGET, { metadata: { generateName: 'a-' } })).metadata.name).toMatch(/^a-\w{5}$/);
    });

    it('conflict when made from an old version', async () => {
      const { metadata } = await create(WIDGET, widget('a'));
      expect((await cluster.kube.patch(WIDGET, metadata, { spec: { replicas: 1 } })).outcome).toBe('written');
      expect((await cluster.kube.patch(WIDGET, metadata, { spec: { replicas: 2 } })).outcome).toBe('conflict');
      expect((await cluster.kube.patch(WIDGET, metadata, { status: {} }, 'status')).outcome).toBe('conflict');
      expect((await cluster.kube.patch(WIDGET, metadata, { spec: { replicas: 3 } }, 'scale')).outcome).toBe('conflict');
    });

    it('keep the version when they change nothing, and the generation unless they change the spec', async () => {
      const { metadata } = await create(WIDGET, widget('a', {}, { replicas: 1 }));
      expect((await patch(WIDGET, 'a', { spec: { replicas: 1 } })).metadata.resourceVersion).toBe(
        metadata.resourceVersion,
      );
      expect((await patch(WIDGET, 'a', { metadata: { labels: { a: 'b' } } })).metadata.generation).toBe(1);
      expect((await patch(WIDGET, 'a', { status: { replicas: 1 } }, 'status')).metadata.generation).toBe(1);
      expect((await patch(WIDGET, 'a', { spec: { replicas: 2 } })).metadata.generation).toBe(2);
    });

    it('merge maps, replace lists and remove nulls', async () => {
      await create(WIDGET, widget('a', { labels: { a: '1', b: '2' } }, { parts: [1, 2] }));
      const { metadata, spec } = await patch(WIDGET, 'a', {
        metadata: { labels: { a: null, c: '3' } },
        spec: { parts: [3] },
      });
      expect([metadata.labels, spec.parts]).toEqual([{ b: '2', c: '3' }, [3]]);
    });

    it('reach the status only through its subresource, and nothing else through it', async () => {
      expect((await create(WIDGET, { ...widget('a'), status: { replicas: 1 } })).status).toBeUndefined();
      expect((await patch(WIDGET, 'a', { status: { replicas: 2 } })).status).toBeUndefined();
      const all = { metadata: { labels: { a: 'b' } }, spec: { replicas: 3 }, status: { replicas: 3 } };
      const { metadata, spec, status } = await patch(WIDGET, 'a', all, 'status');
      expect([metadata.labels, spec.replicas, status.replicas]).toEqual([undefined, undefined, 3]);
    });

    it('scale through the subresource', async () => {
      await create(WIDGET, widget('a', {}, { replicas: 1 }));
      expect(await patch(WIDGET, 'a', { spec: { replicas: 4 } }, 'scale')).toMatchObject({
        kind: 'Scale',
        spec: { replicas: 4 },
      });
      expect((await get(WIDGET, 'a')).spec.replicas).toBe(4);
    });

    it('are pruned, defaulted and checked by the schema', async () => {
      expect((await create(WIDGET, widget('a', {}, { unknown: 1 }))).spec).toEqual({ size: 'small' });
      expect((await patch(WIDGET, 'a', { spec: { size: 'huge' } })).code).toBe(422);
      expect((await patch(WIDGET, 'a', { spec: { replicas: 'two' } })).code).toBe(422);
    });

    it('by apply remove what the same manager gave before, and leave what others did', async () => {
      const apply = (data) =>
        cluster.kube.apply(KIND.configMap, { metadata: { name: 'a', namespace: cluster.namespace }, data });
      await apply({ old: '1', kept: '1' });
      await patch(KIND.configMap, 'a', { data: { theirs: '1' } });
      expect((await apply({ kept: '2' })).data).toEqual({ kept: '2', theirs: '1' });
    });

    it('give a pod the defaults of admission', async () => {
      await create(KIND.limitRange, limitRange('defaults', { cpu: '1' }));
      const { spec, status } = await create(
        KIND.pod,
        pod('a', { spec: { containers: [{ name: 'a', image: 'pause' }] } }),
      );
      expect(spec.containers[0].resources.requests).toEqual({ cpu: '1' });
      expect(spec.tolerations.map(({ tolerationSeconds }) => tolerationSeconds)).toEqual([300, 300]);
      expect([spec.terminationGracePeriodSeconds, spec.priority, status.phase]).toEqual([30, 0, 'Pending']);
    });
  });

  describe('reads', () => {
    it('tell a missing object from a missing kind', async () => {
      expect(await get(WIDGET, 'a')).toBeUndefined();
      await expect(get({ ...WIDGET, plural: 'gadgets' }, 'a')).rejects.toMatchObject({ status: 404 });
    });

    it('select by label and by field', async () => {
      await create(KIND.pod, pod('a', { labels: { tier: 'web' }, nodeName: 'elsewhere' }));
      await create(KIND.pod, pod('b', { labels: { tier: 'db' } }));
      await create(KIND.pod, pod('c'));
      const select = async (options) => names(await list(KIND.pod, options)).join('');
      const labelSelectors = ['tier=web', 'tier!=web', 'tier', '!tier', 'tier in (web,db),app=b', 'tier notin (db)'];
      expect(await Promise.all(labelSelectors.map((labelSelector) => select({ labelSelector })))).toEqual([
        'a',
        'bc',
        'ab',
        'c',
        'b',
        'ac',
      ]);
      expect(await select({ fieldSelector: 'spec.nodeName=elsewhere' })).toBe('a');
      expect(await select({ fieldSelector: 'spec.nodeName=,status.phase!=Failed' })).toBe('bc');
      await expect(list(WIDGET, { fieldSelector: 'spec.size=small' })).rejects.toMatchObject({ status: 400 });
    });

    it('page through one moment, in order of name', async () => {
      for (const name of ['c', 'a', 'b']) await create(WIDGET, widget(name));
      const { body: first } = await send('GET', `${path(WIDGET)}?limit=2`);
      await send('DELETE', path(WIDGET, 'c'));
      await create(WIDGET, widget('d'));
      const { body: second } = await send('GET', `${path(WIDGET)}?limit=2&continue=${first.metadata.continue}`);
      expect([names(first.items), names(second.items)]).toEqual([['a', 'b'], ['c']]);
      expect(second.metadata.resourceVersion).toBe(first.metadata.resourceVersion);
      expect(second.metadata.continue).toBeFalsy();
    });

    it('give metadata alone, with the same versions, when asked to', async () => {
      const { metadata } = await create(WIDGET, widget('a', { labels: { team: 'web' } }, { replicas: 1 }));
      const exchange = createExchange(cluster.transport, { clock: systemClock });
      const options = { namespace: metadata.namespace, labelSelector: 'team=web', metadataOnly: true };
      const [{ items }] = await Array.fromAsync(listPages(exchange, WIDGET, options));
      expect(items).toEqual([
        { apiVersion: 'test.joiner.sh/v1', kind: 'Widget', metadata: { ...metadata, managedFields: undefined } },
      ]);
    });

    it('are read whole but for managed fields, whatever their text holds', async () => {
      const annotations = { quoted: JSON.stringify({ name: 'a', managedFields: [{ manager: '\\"]' }] }) };
      const containers = [{ name: 'main', image: 'pause', env: [{ name: 'A', value: ',"managedFields":[]' }] }];
      const spec = { containers, nodeName: 'absent' };
      const { metadata } = await create(KIND.pod, { metadata: { name: 'a', annotations }, spec });
      const [listed] = await list(KIND.pod);
      expect(listed.metadata).toEqual({ ...metadata, managedFields: undefined });
      expect(listed.spec).toMatchObject(spec);
    });

    it('name the kind on listed items only for a custom resource', async () => {
      await create(WIDGET, widget('a'));
      await create(KIND.pod, pod('a'));
      const kindIn = async (kind) => (await send('GET', path(kind))).body.items[0].kind;
      expect([await kindIn(WIDGET), await kindIn(KIND.pod)]).toEqual(['Widget', undefined]);
    });
  });

  describe('deletion', () => {
    it('heeds its preconditions', async () => {
      const { metadata } = await create(WIDGET, widget('a'));
      await patch(WIDGET, 'a', { spec: { replicas: 1 } });
      const remove = (options) => cluster.kube.delete(WIDGET, metadata, options);
      expect([await remove({ uid: 'another' }), await remove(metadata)]).toEqual(['conflict', 'conflict']);
      expect([await remove({ uid: metadata.uid }), await remove({ uid: metadata.uid })]).toEqual(['deleted', 'gone']);
    });

    it('waits for finalizers, and takes no new one', async () => {
      await create(WIDGET, widget('a', { finalizers: ['joiner.sh/test'] }));
      await send('DELETE', path(WIDGET, 'a'));
      expect((await get(WIDGET, 'a')).metadata).toMatchObject({ deletionTimestamp: expect.any(String), generation: 2 });
      expect((await patch(WIDGET, 'a', { metadata: { finalizers: ['joiner.sh/test', 'joiner.sh/late'] } })).code).toBe(
        422,
      );
      expect((await patch(WIDGET, 'a', { metadata: { finalizers: [] } })).kind).toBe('Widget');
      expect(await get(WIDGET, 'a')).toBeUndefined();
    });

    it('gives a bound pod its grace period, which can only be shortened', async () => {
      await create(KIND.pod, pod('bound', { nodeName: 'elsewhere', graceSeconds: 600 }));
      await create(KIND.pod, pod('unbound'));
      const remove = async (name, gracePeriodSeconds?) => {
        await send('DELETE', path(KIND.pod, name), { gracePeriodSeconds });
        return (await get(KIND.pod, name))?.metadata;
      };
      expect(await remove('unbound')).toBeUndefined();
      const [first, longer, shorter] = [await remove('bound'), await remove('bound', 900), await remove('bound', 500)];
      expect([first, longer, shorter].map((m) => m.deletionGracePeriodSeconds)).toEqual([600, 600, 500]);
      expect(Date.parse(first.deletionTimestamp) - Date.parse(shorter.deletionTimestamp)).toBe(100_000);
      expect(await remove('bound', 0)).toBeUndefined();
    });
  });

  describe('watches', () => {
    const story = (events) => events.map(({ type, object }) => `${type} ${object.metadata.name}`);

    it('resume from a version, and see an object leave the selector as a deletion', async () => {
      const { metadata } = await create(WIDGET, widget('a', { labels: { on: 'yes' } }));
      await patch(WIDGET, 'a', { spec: { replicas: 1 } });
      const events = await watch(WIDGET, `labelSelector=on&resourceVersion=${metadata.resourceVersion}`);
      await create(WIDGET, widget('b'));
      await patch(WIDGET, 'a', { metadata: { labels: null } });
      await patch(WIDGET, 'b', { metadata: { labels: { on: 'yes' } } });
      await send('DELETE', path(WIDGET, 'b'));
      const seen = await events(4);
      expect(story(seen)).toEqual(['MODIFIED a', 'DELETED a', 'ADDED b', 'DELETED b']);
      const versions = seen.map(({ object }) => Number(object.metadata.resourceVersion));
      expect([...new Set(versions)].sort((a, b) => a - b)).toEqual(versions);
    });

    it('start with what there is when given no version', async () => {
      await create(WIDGET, widget('a'));
      expect(story(await (await watch(WIDGET, 'labelSelector='))(1))).toEqual(['ADDED a']);
    });

    it('give a bookmark before they time out', async () => {
      const { metadata } = await create(WIDGET, widget('a'));
      const events = await watch(
        WIDGET,
        `allowWatchBookmarks=true&timeoutSeconds=5&resourceVersion=${metadata.resourceVersion}`,
      );
      await create(WIDGET, widget('b'));
      await cluster.kube.create(WIDGET, { metadata: { generateName: 'unwatched-', namespace: 'default' } });
      expect((await events()).at(-1)).toMatchObject({ type: 'BOOKMARK', object: { kind: 'Widget' } });
    });

    it('answer a version that is too old with a 410 inside a 200', async () => {
      const [event] = await (await watch(WIDGET, 'resourceVersion=1'))();
      expect(event).toMatchObject({ type: 'ERROR', object: { code: 410 } });
    });
  });
}
