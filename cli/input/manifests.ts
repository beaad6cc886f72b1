import { describeProblem, InputError, type Problem } from '../../shared/model/input-error.ts';
import { KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { essentialsOf } from '../../shared/model/kubernetes/essentials.ts';
import { describeObject, InvalidObject, parseObject, valueAt } from '../../shared/model/kubernetes/parse.ts';
import { NODE_CLASSES } from '../../shared/providers/registry.ts';
import { createReader, objectKey, VIEWED_KINDS } from '../../shared/view/reader.ts';
import type { Host } from '../host.ts';
import { priorityClass, runtimeClass } from './admission.ts';
import { withChangesPlayed } from './changes.ts';
import { groupKindOf, recognise } from './known-kinds.ts';
import { LIMITS } from './limits.ts';
import { checkNames } from './names.ts';
import { type FileObject, type FileOptions, readObjects } from './objects.ts';
import { OPERATOR_KINDS } from './operator-kinds.ts';
import { unknownFields } from './unknown-fields.ts';
import { type Floor, floorOf, jobOf } from './workload-kinds.ts';

const MOST_ERRORS = 20;

const CLUSTER_SCOPED = new Set([
  ...VIEWED_KINDS.filter(({ namespaced }) => !namespaced).map(({ kind }) => kind),
  'PriorityClass',
  'RuntimeClass',
]);

/** Kinds that a view does not read in full. */
const SCHEMAS = new Map([
  ...NODE_CLASSES.map(({ kind, schema }) => [kind.kind, schema] as const),
  ['PriorityClass', priorityClass],
  ['RuntimeClass', runtimeClass],
]);

export interface Remarks {
  warn(sentence: string): void;
  assume(sentence: string): void;
}

function placed(object: FileObject['object'], defaultNamespace: string): FileObject['object'] {
  const { name, generateName, namespace, ...rest } = object.metadata;
  const metadata = {
    ...rest,
    name: name ?? (typeof generateName === 'string' ? generateName.replace(/-$/, '') : undefined),
    ...(!CLUSTER_SCOPED.has(object.kind) && { namespace: namespace || defaultNamespace }),
  };
  return { ...object, metadata };
}

/** As `kubectl apply` would leave it: the new spec, on the identity and status of the one that is there. */
function laidOver(before: KubeObject, change: KubeObject): KubeObject {
  const replicas = valueAt(change, ['spec', 'replicas']) ?? valueAt(before, ['spec', 'replicas']);
  const merged = (field: string) => ({
    [field]: { ...Object(before.metadata[field]), ...Object(change.metadata[field]) },
  });
  // A PodDisruptionBudget's status says what its old spec allowed.
  const status = change.status ?? (change.kind === KIND.podDisruptionBudget.kind ? undefined : before.status);
  return {
    ...change,
    metadata: { ...before.metadata, ...change.metadata, ...merged('labels'), ...merged('annotations') },
    ...(replicas !== undefined && { spec: { ...Object(change.spec), replicas } }),
    status,
  };
}

function problemsOf(object: KubeObject, read: ReturnType<typeof createReader>): readonly Problem[] {
  const schema = SCHEMAS.get(object.kind ?? '');
  if (schema) parseObject(schema, object);
  const entry = read(object);
  if (entry?.list === 'rejected') return entry.item.problems;
  if (entry?.list !== 'workloads' || entry.item.replicas <= LIMITS.pods) return [];
  const where = `${describeObject(object)}: spec.${object.kind === KIND.job.kind ? 'parallelism' : 'replicas'}`;
  const problem = `${entry.item.replicas} is past the limit of ${LIMITS.pods} pods in a plan.`;
  return [
    {
      where,
      problem,
      fix: 'Plan for fewer.',
    },
  ];
}

/**
 * `base` with the files applied to it, checked and cut down to what planning reads.
 * Throws an AggregateError that holds every fault, up to a screenful.
 */
export async function applyFiles(
  host: Host,
  options: FileOptions & { readonly namespace?: string },
  base: readonly KubeObject[],
  remarks: Remarks,
): Promise<KubeObject[]> {
  const objects = new Map(base.map((object) => [objectKey(object), object]));
  const floors: Floor[] = [];
  const replaced = new Map<string, KubeObject>();
  const errors: InputError[] = [];
  const read = createReader();

  function add(object: KubeObject, file: string): void {
    const problems = problemsOf(object, read);
    if (problems[0]) throw new InvalidObject([problems[0], ...problems.slice(1)]);
    const [key, kept] = [objectKey(object), essentialsOf(object)];
    const before = objects.get(key);
    const exists = Boolean(before?.metadata.uid);
    if (before && !exists) remarks.warn(`${file}: ${describeObject(object)}: It is given twice. The last one counts.`);
    objects.set(key, before && exists ? laidOver(before, kept) : kept);
    if (before && !replaced.has(key)) replaced.set(key, before);
  }

  function take(found: FileObject): void {
    const known = recognise(found, remarks.warn);
    if (!known) return;
    const object = placed(known, options.namespace ?? 'default');
    for (const { where, ...rest } of unknownFields(object)) {
      remarks.warn(describeProblem({ where: `${found.file}: ${describeObject(object)}: ${where}`, ...rest }));
    }
    checkNames(object);
    const workloadsOf = OPERATOR_KINDS.get(groupKindOf(object));
    if (workloadsOf) {
      for (const workload of workloadsOf(object)) add(workload, found.file);
      remarks.assume(`Each ${object.kind} runs the pods that its operator makes by default.`);
    } else if (object.kind === 'HorizontalPodAutoscaler' || object.kind === 'ScaledObject')
      floors.push(floorOf(object));
    else if (object.kind === 'CronJob') {
      const job = jobOf(object);
      if (job) add(job, found.file);
      if (job) remarks.assume('Each CronJob that is not suspended has one Job running.');
    } else add(object, found.file);
  }

  for await (const found of readObjects(host, options, remarks.warn)) {
    try {
      take(found);
    } catch (error) {
      if (error instanceof InvalidObject)
        errors.push(
          ...error.problems.map((each) => new InputError({ ...each, where: `${found.file}: ${each.where}` })),
        );
      else if (error instanceof InputError) errors.push(error);
      else throw error;
    }
    if (errors.length >= MOST_ERRORS) break;
  }
  if (errors.length > 0) throw new AggregateError(errors.slice(0, MOST_ERRORS));

  for (const { kind, target, minReplicas } of floors) {
    const workload = objects.get(target);
    if (!workload || Number(valueAt(workload, ['spec', 'replicas']) ?? 1) >= minReplicas) continue;
    // Zero replicas turn a HorizontalPodAutoscaler off.
    if (kind !== 'ScaledObject' && valueAt(workload, ['spec', 'replicas']) === 0) continue;
    objects.set(target, { ...workload, spec: { ...Object(workload.spec), replicas: minReplicas } });
    remarks.assume(
      `A workload with a ${kind} runs at least that autoscaler's ${kind === 'ScaledObject' ? 'minReplicaCount' : 'minReplicas'}.`,
    );
  }
  return withChangesPlayed(objects, replaced, remarks);
}
