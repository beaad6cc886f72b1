import { findByName } from '../../shared/model/api/metadata.ts';
import type { NodePool } from '../../shared/model/api/node-pool.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { isTrue } from '../../shared/model/conditions.ts';
import { didYouMean, InputError } from '../../shared/model/input-error.ts';
import { apiVersionOf, KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { isServed } from '../../shared/providers/registry.ts';

const TRIAL_TAINT = 'joiner.sh/doctor';
/** If doctor is killed, the pod ends by itself after this long, and Joiner removes the empty node. */
const POD_LIFE_SECONDS = 1800;

/** The pool that was named, or else a ready one with the fewest taints, which is seldom a costly special one. */
export function poolToCopy({ pools }: ClusterView, name: string | undefined): NodePool {
  const served = pools.filter(isServed);
  const taints = ({ spec }: NodePool): number => spec.template.spec.taints?.length ?? 0;
  const pool = name
    ? findByName(served, name)
    : served.filter((each) => isTrue(each, 'Ready')).sort((a, b) => taints(a) - taints(b))[0];
  if (pool) return pool;
  const names = served.map(({ metadata }) => metadata.name);
  throw new InputError({
    where: '--nodepool',
    problem: name
      ? `Joiner serves no NodePool "${name}".${didYouMean(name, names)}`
      : 'No NodePool is ready to launch from.',
    fix: 'Run doctor without --launch, and put right what it finds.',
  });
}

/** A copy of `source` that holds one node, which only the trial's pod may use. */
export function trialPool(name: string, source: NodePool): KubeObject {
  const { metadata, spec } = source.spec.template;
  return {
    apiVersion: apiVersionOf(KIND.nodePool),
    kind: KIND.nodePool.kind,
    metadata: { name },
    spec: {
      template: {
        metadata: { labels: metadata?.labels },
        spec: {
          ...spec,
          taints: [...(spec.taints ?? []), { key: TRIAL_TAINT, value: name, effect: 'NoSchedule' }],
          expireAfter: '1h',
          terminationGracePeriod: '5m',
        },
      },
      limits: { nodes: '1' },
      disruption: { consolidationPolicy: 'WhenEmpty', consolidateAfter: '1m', budgets: [{ nodes: '1' }] },
    },
  };
}

/** It meets the restricted Pod Security Standard. */
export function trialPod(
  name: string,
  source: NodePool,
  { namespace, image }: { namespace: string; image: string },
): KubeObject {
  const resources = { cpu: '50m', memory: '32Mi' };
  // Bare "Exists" would also tolerate the taints that keep pods off a node until it is ready.
  const keys = [TRIAL_TAINT, ...(source.spec.template.spec.taints ?? []).map(({ key }) => key)];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace },
    spec: {
      nodeSelector: { [LABEL.nodePool]: name },
      tolerations: keys.map((key) => ({ key, operator: 'Exists' })),
      restartPolicy: 'Never',
      automountServiceAccountToken: false,
      terminationGracePeriodSeconds: 1,
      activeDeadlineSeconds: POD_LIFE_SECONDS,
      securityContext: { runAsNonRoot: true, runAsUser: 65534, seccompProfile: { type: 'RuntimeDefault' } },
      containers: [
        {
          name: 'trial',
          image,
          command: ['sleep', String(POD_LIFE_SECONDS)],
          resources: { requests: resources, limits: resources },
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
        },
      ],
    },
  };
}
