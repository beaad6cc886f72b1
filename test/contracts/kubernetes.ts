import { beforeAll, beforeEach } from 'vitest';
import { createKube } from '../../shared/kube/client.ts';
import { collectionPath } from '../../shared/kube/paths.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { namespace } from '../builders/index.ts';

export const WIDGET = { group: 'test.joiner.sh', version: 'v1', kind: 'Widget', plural: 'widgets', namespaced: true };

const integer = { type: 'integer' };
const widgets = {
  metadata: { name: 'widgets.test.joiner.sh' },
  spec: {
    group: WIDGET.group,
    scope: 'Namespaced',
    names: { kind: 'Widget', plural: 'widgets' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        subresources: {
          status: {},
          scale: { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.replicas' },
        },
        schema: {
          openAPIV3Schema: {
            type: 'object',
            properties: {
              spec: {
                type: 'object',
                properties: {
                  replicas: integer,
                  size: { type: 'string', enum: ['small', 'large'], default: 'small' },
                  parts: { type: 'array', items: integer },
                },
              },
              status: { type: 'object', properties: { replicas: integer } },
            },
          },
        },
      },
    ],
  },
};

/** What the contracts drive. `start` gives a transport, and an `until` that lets that world's time pass. */
export function useCluster(start) {
  let count = 0;
  const cluster = {
    async send(method, path, body?, type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json') {
      const request = { method, path, headers: { 'content-type': type }, body: body && JSON.stringify(body) };
      const response = await cluster.transport(request);
      let text = '';
      for await (const piece of response.body) text += piece;
      return { code: response.status, body: text.startsWith('{') ? JSON.parse(text) : text };
    },
    path: (kind, ...rest) => [collectionPath(kind, kind.namespaced ? cluster.namespace : undefined), ...rest].join('/'),
    async create(kind, object) {
      const metadata = { ...object.metadata, namespace: kind.namespaced ? cluster.namespace : undefined };
      return (await cluster.kube.create(kind, { ...object, metadata })).object;
    },
    get: (kind, name) => cluster.kube.get(kind, { name, namespace: kind.namespaced ? cluster.namespace : undefined }),
    list: (kind, options?) => cluster.kube.list(kind, { namespace: cluster.namespace, ...options }),
    patch: async (kind, name, patch, ...part) =>
      (await cluster.send('PATCH', cluster.path(kind, name, ...part), patch)).body,
    /** Does the kubelet's part. */
    run: (name) =>
      cluster.patch(
        KIND.pod,
        name,
        { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } },
        'status',
      ),
  };

  beforeAll(async () => {
    const { stop, ...world } = await start();
    Object.assign(cluster, world, { kube: createKube(world.transport), namespace: 'default' });
    await cluster.create(KIND.customResourceDefinition, widgets);
    await cluster.until('widgets', async () => (await cluster.send('GET', cluster.path(WIDGET))).code === 200);
    return stop;
  });

  beforeEach(async () => {
    cluster.namespace = `case-${++count}`;
    await cluster.create(KIND.namespace, namespace(cluster.namespace));
    const account = { group: '', version: 'v1', plural: 'serviceaccounts', namespaced: true };
    await cluster.send('POST', cluster.path(account), { metadata: { name: 'default' } });
  });
  return cluster;
}
