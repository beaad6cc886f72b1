import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import type { Host } from '../../cli/host.ts';
import { complain } from '../../cli/host.ts';
import { recognise } from '../../cli/input/known-kinds.ts';
import { applyFiles } from '../../cli/input/manifests.ts';
import { readObjects } from '../../cli/input/objects.ts';
import { InputError } from '../../shared/model/input-error.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { withWorkloadPods } from '../../shared/model/kubernetes/workload-pods.ts';
import { CLASS_KINDS } from '../../shared/providers/registry.ts';
import { viewOf } from '../../shared/view/reader.ts';

/** The manifests that a story applies. */
export interface Script {
  /** Pools, classes, namespaces, daemons and the like, which stay. */
  readonly settings: readonly KubeObject[];
  /** What makes pods, and is deleted at the end. */
  readonly workloads: readonly KubeObject[];
  /** How many pods the workloads ask for. */
  readonly pods: number;
  readonly hasOwnPools?: boolean;
}

const WORKLOADS = ['Deployment', 'ReplicaSet', 'ReplicationController', 'StatefulSet', 'Job', 'Pod', 'CapacityBuffer'];
/** The first two need what the sandbox lacks: metrics, and time. The rest describe another cluster's machines. */
const LEFT_OUT = ['HorizontalPodAutoscaler', 'CronJob', 'Node', 'NodeClaim', 'CSINode', 'ClusterSnapshot'];

const isClass = ({ kind }: KubeObject): boolean => CLASS_KINDS.some((each) => each.kind === kind);
const isPool = ({ kind }: KubeObject): boolean => kind === 'NodePool';

/** Only the kinds that bear on scheduling, after the checks that `joiner plan` makes. */
async function readManifests(host: Host, filename: readonly string[]) {
  const warn = (sentence: string) => complain(host, 'Warning', sentence);
  const piped = filename.includes('-') ? await buffer(host.stdin) : Buffer.alloc(0);
  const { stdout, stderr, env } = host;
  const reader = (): Host => ({ stdin: Readable.from([piped]), stdout, stderr, env });
  await applyFiles(reader(), { filename }, [], { warn, assume() {} });
  const objects: KubeObject[] = [];
  for await (const found of readObjects(reader(), { filename }, () => {})) {
    const object = recognise(found, () => {});
    if (object && LEFT_OUT.includes(object.kind))
      warn(`${object.kind}/${object.metadata.name} is left out of the sandbox.`);
    else if (object) objects.push(object);
  }
  return objects;
}

/** Files with no pool, class or workload borrow those of the `usual` file. */
export async function readScript(host: Host, files: readonly string[], usual: URL): Promise<Script> {
  const isWorkload = ({ kind = '' }: KubeObject) => WORKLOADS.includes(kind);
  const own = files.length > 0 ? await readManifests(host, files) : [];
  const spare = await readManifests(host, [fileURLToPath(usual)]);
  const borrowed = [isPool, isClass, isWorkload].flatMap((is) => (own.some(is) ? [] : spare.filter(is)));
  const objects = [...borrowed, ...own];

  const placed = objects.map((object) => ({ ...object, metadata: { namespace: 'default', ...object.metadata } }));
  const pods = withWorkloadPods(viewOf(placed, 0)).pods.length;
  if (pods === 0) {
    const fix = 'Give a workload at least one replica.';
    throw new InputError({ where: files.join(', '), problem: 'Nothing in it asks for a pod.', fix });
  }
  const namespaces = [...new Set(objects.flatMap(({ metadata }) => metadata.namespace ?? []))];
  const settings = [
    ...namespaces.map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
    ...objects.filter((object) => !isWorkload(object)),
  ];
  return { settings, workloads: objects.filter(isWorkload), pods, hasOwnPools: own.some(isPool) };
}
