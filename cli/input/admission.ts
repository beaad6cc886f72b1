import { z } from 'zod';
import { findByName, stringMap } from '../../shared/model/api/metadata.ts';
import { KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { isRecord, parseObject, valueAt } from '../../shared/model/kubernetes/parse.ts';
import { amounts, podSpec } from '../../shared/model/kubernetes/pod-spec.ts';
import { readLimitRange } from '../../shared/model/kubernetes/policies.ts';
import { fromNodeTerm } from '../../shared/model/kubernetes/selectors.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { type Requirement, selectorOf } from '../../shared/model/requirements.ts';
import { toResourceList } from '../../shared/model/resources.ts';
import { WINDOWS_ADDRESS } from '../../shared/providers/ec2/catalog/allocatable.ts';
import { modernKey } from '../../shared/scheduling/snapshot/node-like.ts';

const named = z.object({ name: z.string() });

export const priorityClass = z.object({ metadata: named, value: z.int(), globalDefault: z.boolean().optional() });

export const runtimeClass = z.object({
  metadata: named,
  overhead: z.object({ podFixed: amounts }).optional(),
  scheduling: z.object({ nodeSelector: stringMap.optional(), tolerations: z.array(z.unknown()).optional() }).optional(),
});

type Spec = Record<string, unknown>;

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

function withPriority(spec: Spec, classes: readonly z.infer<typeof priorityClass>[]): Spec {
  const name = spec.priorityClassName;
  const found = classes.find((each) => (name ? each.metadata.name === name : each.globalDefault));
  return found ? { ...spec, priorityClassName: found.metadata.name, priority: found.value } : spec;
}

function withRuntime(spec: Spec, { overhead, scheduling }: z.infer<typeof runtimeClass>): Spec {
  const nodeSelector = { ...Object(spec.nodeSelector), ...scheduling?.nodeSelector };
  const tolerations = [...listOf(spec.tolerations), ...(scheduling?.tolerations ?? [])];
  return { ...spec, overhead: overhead?.podFixed, nodeSelector, tolerations };
}

function withDefaultRequests(spec: Spec, defaults: Record<string, string>): Spec {
  const fill = (container: unknown): unknown => {
    const resources: Spec = Object(valueAt(container, ['resources']));
    const requests = { ...defaults, ...Object(resources.limits), ...Object(resources.requests) };
    return { ...Object(container), resources: { ...resources, requests } };
  };
  const initContainers = listOf(spec.initContainers).map(fill);
  return { ...spec, containers: listOf(spec.containers).map(fill), initContainers };
}

/** EKS adds this request to each Windows pod, for the address that it gives the pod. */
function withWindowsAddress(spec: Spec): Spec {
  const { hostNetwork, containers = [], nodeSelector, affinity } = podSpec.safeParse(spec).data ?? {};
  const terms =
    affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms.map(fromNodeTerm) ?? [];
  const isWindows = ({ key, operator, values }: Requirement) =>
    modernKey(key) === LABEL.os && operator === 'In' && `${values}` === 'windows';
  if (hostNetwork || ![...selectorOf(nodeSelector ?? {}), ...terms.flat()].some(isWindows)) return spec;
  const [first, ...rest] = containers;
  const requests = { ...first?.resources?.requests, [WINDOWS_ADDRESS]: 1 };
  return { ...spec, containers: [{ ...first, resources: { ...first?.resources, requests } }, ...rest] };
}

/** Does to each pod and template what the API server would on creating the pod. The objects are known to be valid. */
export function admit(objects: readonly KubeObject[], warn: (sentence: string) => void): KubeObject[] {
  const ofKind = (kind: string): KubeObject[] => objects.filter((object) => object.kind === kind);
  const priorities = ofKind('PriorityClass').map((each) => parseObject(priorityClass, each));
  const runtimes = ofKind('RuntimeClass').map((each) => parseObject(runtimeClass, each));
  const limitRanges = ofKind(KIND.limitRange.kind).map(readLimitRange);

  function admitted(spec: Spec): Spec {
    const runtime = findByName(runtimes, String(spec.runtimeClassName));
    if (spec.runtimeClassName && !runtime) {
      warn(
        `RuntimeClass "${spec.runtimeClassName}" is not in the input, so its overhead and node selector are not counted.`,
      );
    }
    if (spec.schedulerName && spec.schedulerName !== 'default-scheduler') {
      warn(`Pods with schedulerName "${spec.schedulerName}" are planned for as if kube-scheduler placed them.`);
    }
    return withWindowsAddress(withPriority(runtime ? withRuntime(spec, runtime) : spec, priorities));
  }

  return objects.map((object) => {
    const { spec, metadata } = object;
    if (!isRecord(spec)) return object;
    if (object.kind === KIND.pod.kind) {
      // One that has a uid has been through admission. A template's defaults are filled in where its pods are made.
      if (metadata.uid) return object;
      const ranges = limitRanges.filter(({ namespace }) => namespace === metadata.namespace);
      return {
        ...object,
        spec: ranges.reduce(
          (each, range) => withDefaultRequests(each, toResourceList(range.defaultRequests)),
          admitted(spec),
        ),
      };
    }
    const { template } = spec;
    if (!isRecord(template) || !isRecord(template.spec) || !template.spec.containers) return object;
    return { ...object, spec: { ...spec, template: { ...template, spec: admitted(template.spec) } } };
  });
}
