import { ACTIVE_CAPACITY, type CapacityBuffer } from '../model/api/capacity-buffer.ts';
import type { ClusterView, PodTemplate } from '../model/cluster-view.ts';
import { identify } from '../model/kubernetes/shape.ts';
import { admittedShape } from '../model/kubernetes/workload-pods.ts';
import type { Pod } from '../model/pod.ts';
import { type Resources, toResources } from '../model/resources.ts';

const KIND = 'CapacityBuffer';
const SCALABLE_KINDS = ['Deployment', 'StatefulSet', 'ReplicaSet'];
/** Guards against a slip such as a limit in the wrong unit. */
const MOST_PLACES = 10_000;

/** A CapacityBuffer as pods that exist only in Joiner's plans, or the reason that it has none. */
export interface Reserve {
  readonly buffer: CapacityBuffer;
  readonly pods: readonly Pod[];
  readonly templateGeneration?: number;
  readonly fault?: Fault;
}

interface Fault {
  readonly reason: 'PodTemplateNotFound' | 'ScalableRefNotFound' | 'ResolutionFailed';
  readonly message: string;
}

interface Source {
  readonly template: PodTemplate;
  readonly replicas?: number;
  readonly generation?: number;
}

export const isBufferPod = ({ owner }: Pod): boolean => owner?.kind === KIND;

export const reservesOf = (view: ClusterView): Reserve[] =>
  view.capacityBuffers.filter(({ metadata }) => !metadata.deletionTimestamp).map((buffer) => reserveOf(buffer, view));

function reserveOf(buffer: CapacityBuffer, view: ClusterView): Reserve {
  const source = sourceOf(buffer, view);
  if ('reason' in source) return { buffer, pods: [], fault: source };
  const { id, ...fields } = admittedShape(source.template, view.limitRanges);
  // A shape of its own keeps what was bought for the buffer apart from what was bought for the workload.
  const shape = identify({ ...fields, labels: { ...fields.labels, 'joiner.sh/capacity-buffer': id } });
  const count = countOf(buffer, source, shape.requests);
  if (count > MOST_PLACES) {
    const fault = failed(`It asks for room for more than ${MOST_PLACES} pods. Set replicas lower.`);
    return {
      buffer,
      pods: [],
      fault,
    };
  }
  const { name, namespace = 'default' } = buffer.metadata;
  const pods = Array.from(
    { length: count },
    (_, index): Pod => ({
      namespace,
      name: `${name}-buffer-${index}`,
      shape,
      owner: { kind: KIND, name },
      phase: 'Pending',
      ready: false,
      createdAt: 0,
      graceSeconds: 0,
    }),
  );
  return { buffer, pods, templateGeneration: source.generation };
}

const failed = (message: string): Fault => ({ reason: 'ResolutionFailed', message });

function sourceOf({ metadata: { namespace = 'default' }, spec }: CapacityBuffer, view: ClusterView): Source | Fault {
  const { podTemplateRef, scalableRef, provisioningStrategy } = spec;
  if (provisioningStrategy !== ACTIVE_CAPACITY) {
    return failed(`spec.provisioningStrategy "${provisioningStrategy}" is not supported. Write "${ACTIVE_CAPACITY}".`);
  }
  if (podTemplateRef) {
    const { name } = podTemplateRef;
    const found = view.podTemplates.find((each) => each.namespace === namespace && each.name === name);
    return found ?? { reason: 'PodTemplateNotFound', message: `There is no PodTemplate ${namespace}/${name}.` };
  }
  if (!scalableRef) return failed('It names no pods to keep room for. Add spec.podTemplateRef or spec.scalableRef.');
  const { kind, name } = scalableRef;
  if (!SCALABLE_KINDS.includes(kind)) {
    return failed(`spec.scalableRef.kind "${kind}" is not supported. Use one of ${SCALABLE_KINDS.join(', ')}.`);
  }
  const found = view.workloads.find((each) => each.kind === kind && each.namespace === namespace && each.name === name);
  return found ?? { reason: 'ScalableRefNotFound', message: `There is no ${kind} ${namespace}/${name}.` };
}

/** The larger of `replicas` and `percentage`, capped by `limits`. Limits alone give as many as fit. */
function countOf({ spec }: CapacityBuffer, source: Source, requests: Resources): number {
  const share = spec.percentage === undefined ? undefined : Math.ceil(((source.replicas ?? 0) * spec.percentage) / 100);
  const asked = [spec.replicas, share].filter((count) => count !== undefined);
  const caps = Object.entries(toResources(spec.limits)).flatMap(([name, limit]) => {
    const each = requests[name];
    return each ? Math.floor(limit / each) : [];
  });
  if (asked.length === 0) return caps.length === 0 ? 0 : Math.min(...caps);
  return Math.min(Math.max(...asked), ...caps);
}
