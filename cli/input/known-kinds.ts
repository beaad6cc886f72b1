import { isDeviceObject } from '../../shared/model/devices/objects.ts';
import { describeProblem, InputError, nearest } from '../../shared/model/input-error.ts';
import { apiVersionOf, type KubeObject } from '../../shared/model/kinds.ts';
import { describeObject, isRecord } from '../../shared/model/kubernetes/parse.ts';
import { isPodGroup } from '../../shared/model/kubernetes/pod-group.ts';
import { VIEWED_KINDS } from '../../shared/view/reader.ts';
import type { FileObject } from './objects.ts';
import { OPERATOR_KINDS } from './operator-kinds.ts';
import { SNAPSHOT } from './snapshot-file.ts';

const API_VERSIONS = new Map([
  ...VIEWED_KINDS.map((kind) => [kind.kind, apiVersionOf(kind)] as const),
  ['CronJob', 'batch/v1'],
  ['ReplicationController', 'v1'],
  ['PriorityClass', 'scheduling.k8s.io/v1'],
  ['RuntimeClass', 'node.k8s.io/v1'],
  ['HorizontalPodAutoscaler', 'autoscaling/v2'],
  [SNAPSHOT.kind, SNAPSHOT.apiVersion],
]);

const LEGACY_KINDS = ['Provisioner', 'AWSNodeTemplate', 'Machine', 'NodePool', 'NodeClaim', 'EC2NodeClass'];

const groupOf = (apiVersion: string): string => (apiVersion.includes('/') ? (apiVersion.split('/')[0] ?? '') : '');

/** Another project may use one of these kinds' names, but only in a group of its own. */
const isOurGroup = (group: string): boolean =>
  !group.includes('.') || /(^karpenter\.|\.k8s\.io$|^joiner\.sh$|^autoscaling\.)/.test(group);

export const groupKindOf = ({ apiVersion = '', kind }: KubeObject): string => `${groupOf(apiVersion)}/${kind}`;

/** Groups and kinds that are known to make no pods. Any other kind of an operator's may. */
const MAKES_NO_PODS = [
  /^[^./]*\/|^(?!sparkoperator)[^/]*(?<!x-)\.k8s\.io\/|\bcluster\.x-k8s\.io\/|^secrets-store\./,
  /(cert-manager|external-secrets|cilium|kyverno|traefik|linkerd|(networking|security|telemetry)\.istio)\.io\//,
  /(bitnami\.com|gatekeeper\.sh|k8s\.aws|k8s\.amazonaws\.com|projectcalico\.org|konghq\.com)\//,
  /(Monitor|Rule|Probe|Config|Configuration|Authentication|Policy|Route|Secret|Template|Binding|Class|Repository)$/,
];

/** The object under the version that Joiner reads, or undefined for a kind that has no bearing on a plan. */
export function recognise(
  { file, object }: FileObject,
  warn: (sentence: string) => void,
): FileObject['object'] | undefined {
  const { apiVersion, kind } = object;
  const current = API_VERSIONS.get(kind);
  if (
    current === apiVersion ||
    isPodGroup(object) ||
    isDeviceObject(object) ||
    OPERATOR_KINDS.has(groupKindOf(object)) ||
    groupKindOf(object) === 'keda.sh/ScaledObject'
  )
    return object;
  const where = `${file}: ${describeObject(object)}`;
  if (/^karpenter\.(sh|k8s\.aws)\/v1(alpha|beta)\d$/.test(apiVersion) && LEGACY_KINDS.includes(kind)) {
    throw new InputError({
      where: `${where}: apiVersion`,
      problem: `${apiVersion} is older than Karpenter's v1 API.`,
      fix: 'Convert the file with "joiner migrate -f".',
    });
  }
  const ours = isOurGroup(groupOf(apiVersion));
  if (ours && kind === 'HorizontalPodAutoscaler') return object;
  if (ours && current && kind !== SNAPSHOT.kind) {
    const problem = `${kind} is not served as ${apiVersion}.`;
    const effect = `It was read as ${current}.`;
    warn(
      describeProblem({
        where: `${where}: apiVersion`,
        problem,
        effect,
        fix: 'Write that.',
      }),
    );
    return { ...object, apiVersion: current };
  }
  if (kind === SNAPSHOT.kind && groupOf(apiVersion) === groupOf(SNAPSHOT.apiVersion)) {
    const fix = 'Upgrade Joiner.';
    throw new InputError({ where, problem: `This Joiner cannot read a ${apiVersion} snapshot.`, fix });
  }
  const siblings = [...API_VERSIONS].flatMap(([name, version]) => (version === apiVersion ? name : []));
  const meant = nearest(kind, siblings);
  if (meant)
    throw new InputError({
      where: `${where}: kind`,
      problem: `${apiVersion} has no kind "${kind}".`,
      fix: `Did you mean "${meant}"?`,
    });
  if (kind === 'ResourceQuota')
    warn(`${where}: A plan does not apply quotas, so it may hold pods that this one would refuse.`);
  if (isRecord(object.spec) && !MAKES_NO_PODS.some((pattern) => pattern.test(groupKindOf(object)))) {
    warn(
      `${where}: Joiner does not know what pods a ${kind} makes, so they are not in this plan. Give them as a Deployment.`,
    );
  }
  return undefined;
}
