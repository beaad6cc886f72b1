import { LABEL } from '../../../shared/model/labels.ts';
import { classRefOf, generationOf } from '../../../shared/model/market.ts';

const size = { cpu: 4000, memory: 2 ** 34, pods: 20 };
const labels = { [LABEL.zone]: 'attic', [LABEL.capacityType]: 'on-demand' };
export const BOX = {
  name: 'box',
  labels: { [LABEL.instanceType]: 'box', [LABEL.arch]: 'amd64', [LABEL.os]: 'linux' },
  capacity: size,
  allocatable: size,
  volumeLimits: {},
  offerings: [{ zone: 'attic', capacityType: 'on-demand', pricePerHour: 0.1, labels }],
};

/** The whole cloud. */
export const machines = new Map();

export const connect = ({ clock }) => [
  {
    scope: 'toy',
    lagMs: 0,
    resolve: async (nodeClass) => ({
      offer: { ref: classRefOf(nodeClass), generation: generationOf(nodeClass), types: [BOX], accepts: {} },
      status: {},
      conditions: [],
    }),
    async launch({ launchId, clusterUid, count, choices: [choice], taints }) {
      const ids = Array.from({ length: count }, (_, index) => `${launchId}-${index}`);
      const common = { ...choice, launchId, clusterUid, taints, state: 'running', launchedAt: clock.now(), traits: {} };
      for (const id of ids) machines.set(id, { ...common, id, providerId: `toy://${id}` });
      return { machines: ids.map((id) => machines.get(id)), failures: [], spent: true };
    },
    list: async ({ ids, launchIds } = {}) =>
      [...machines.values()].filter(({ id, launchId }) => ids?.includes(id) ?? launchIds?.includes(launchId) ?? true),
    machineIdOf: ({ status }) => status.providerID?.slice('toy://'.length),
    async terminate(ids) {
      for (const id of ids) machines.delete(id);
      return [];
    },
    tag: async () => {},
    release: async () => {},
    faults: async () => [],
    sweep: async () => [],
  },
];
