import { listIfServed } from '../../kube/client.ts';
import type { Kube } from '../../kube/kube.ts';
import { hasStatus } from '../../kube/kube.ts';
import { InputError } from '../../model/input-error.ts';
import type { Kind, KubeObject } from '../../model/kinds.ts';
import { type Group, groupOf } from './group.ts';
import {
  CAPI,
  clusterObject,
  type GroupObject,
  groupObject,
  type Infrastructure,
  infrastructureObject,
  type MachineObject,
  machineObject,
  type Reference,
} from './objects.ts';

const VERSIONS = ['v1beta2', 'v1beta1'];
/** Finding a version by discovery would take rights over the whole management cluster. */
const INFRASTRUCTURE_VERSIONS = [...VERSIONS, 'v1', 'v1alpha4', 'v1alpha3', 'v1alpha2', 'v1alpha1'];
const MAX_RACES = 5;

export const clusterApiKind = (kind: string, version: string, group = 'cluster.x-k8s.io'): Kind => ({
  group,
  version,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced: true,
});

export interface MetadataChange {
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
}

/** One cluster's Cluster API objects, in whichever version the server has. */
export interface Api {
  /** Each group is read before its Machines, so that a write guarded by its version rests on Machines no older. */
  groups(): Promise<Group[]>;
  machines(): Promise<MachineObject[]>;
  /** Undefined only if the server says that it does not exist. */
  machine(name: string): Promise<MachineObject | undefined>;
  infrastructure(reference: Reference): Promise<Infrastructure | undefined>;
  /** The group as written, or undefined if it has changed since it was read. */
  patchGroup(group: GroupObject, patch: object): Promise<GroupObject | undefined>;
  /** Controllers write to a new Machine all the time, so this tries again. Undefined if it has gone, or has one of the labels with another value. */
  markMachine(machine: MachineObject, change: MetadataChange): Promise<MachineObject | undefined>;
  deleteMachine(machine: MachineObject): Promise<void>;
}

/** The answer for the first version that is served. */
async function inServedVersion<Answer>(
  versions: readonly string[],
  read: (version: string) => Promise<Answer>,
): Promise<{ version: string; answer: Answer } | undefined> {
  for (const version of versions) {
    try {
      return { version, answer: await read(version) };
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }
  return undefined;
}

export function createApi(kube: Kube, { namespace, clusterName }: { namespace: string; clusterName: string }): Api {
  let known: string | undefined;
  const kindOf = (kind: string): Kind => clusterApiKind(kind, known ?? VERSIONS[0] ?? '');

  async function list(kind: string, labelSelector?: string): Promise<KubeObject[]> {
    const read = (version: string) => kube.list(clusterApiKind(kind, version), { namespace, labelSelector });
    const served = await inServedVersion(known ? [known] : VERSIONS, read);
    known = served?.version;
    if (served) return served.answer;
    const problem = `The API server has no ${kind} in cluster.x-k8s.io ${VERSIONS.join(' or ')}.`;
    const fix = "Point the cluster's clusterApi connection at its management cluster.";
    throw new InputError({ where: `Cluster ${clusterName}: clusterApi`, problem, fix });
  }

  const machines = async () =>
    (await list('Machine', `${CAPI.clusterName}=${clusterName}`)).map((each) => machineObject.parse(each));

  async function machine(name: string): Promise<MachineObject | undefined> {
    const object = await kube.get(kindOf('Machine'), { namespace, name });
    const found = object && machineObject.parse(object);
    return found?.metadata.labels[CAPI.clusterName] === clusterName ? found : undefined;
  }

  return {
    machines,
    machine,

    async groups() {
      const deployments = await list('MachineDeployment');
      const [pools, cluster] = await Promise.all([
        listIfServed(kube, kindOf('MachinePool'), { namespace }),
        listIfServed(kube, kindOf('Cluster'), { namespace, fieldSelector: `metadata.name=${clusterName}` }),
      ]);
      const all = await machines();
      return [...deployments, ...pools]
        .flatMap((object) => groupObject.safeParse(object).data ?? [])
        .filter(({ spec }) => spec.clusterName === clusterName)
        .map((object) => groupOf(object, all, clusterObject.parse(cluster[0] ?? {})));
    },

    async infrastructure({ apiVersion = '', apiGroup, kind, name }) {
      const [group = '', version] = apiGroup ? [apiGroup] : apiVersion.split('/');
      const read = (each: string) => kube.get(clusterApiKind(kind, each, group), { namespace, name });
      const served = await inServedVersion(version ? [version] : INFRASTRUCTURE_VERSIONS, read);
      return served?.answer && infrastructureObject.parse(served.answer).status;
    },

    async patchGroup({ kind, metadata }, patch) {
      const written = await kube.patch(kindOf(kind), metadata, patch);
      return written.outcome === 'written' ? groupObject.parse(written.object) : undefined;
    },

    async markMachine(first, metadata) {
      let current: MachineObject | undefined = first;
      for (let races = 0; current?.metadata.uid === first.metadata.uid; races++) {
        if (races === MAX_RACES) throw new Error(`Machine ${first.metadata.name} keeps changing.`);
        // A launch and an adoption may both want a new Machine, and the first keeps it.
        const labels = current.metadata.labels;
        if (Object.entries(metadata.labels ?? {}).some(([key, value]) => (labels[key] ?? value) !== value)) break;
        const written = await kube.patch(kindOf('Machine'), current.metadata, { metadata });
        if (written.outcome === 'written') return machineObject.parse(written.object);
        current = await machine(first.metadata.name);
      }
      return undefined;
    },

    async deleteMachine({ metadata }) {
      await kube.delete(kindOf('Machine'), metadata, { uid: metadata.uid });
    },
  };
}
