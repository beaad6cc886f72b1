import { type Manifest, manifest, type Subject } from '../../deployment/manifest.ts';
import { LABEL, TERMINATION_FINALIZER } from '../../model/labels.ts';

const API_VERSION = 'admissionregistration.k8s.io/v1';
const NAME = 'joiner-node-deletion';

/** The garbage collector, the node controllers and the kubelet, none of whom reads a warning. */
const SYSTEM: readonly Subject[] = [
  { kind: 'Group', name: 'system:serviceaccounts:kube-system' },
  { kind: 'Group', name: 'system:nodes' },
  { kind: 'User', name: 'system:kube-controller-manager' },
];

export function isNot(subject: Subject): string {
  if (subject.kind === 'Group') return `!(${JSON.stringify(subject.name)} in request.userInfo.groups)`;
  const username =
    subject.kind === 'ServiceAccount' ? `system:serviceaccount:${subject.namespace}:${subject.name}` : subject.name;
  return `request.userInfo.username != ${JSON.stringify(username)}`;
}

/** Lets the deletion through, and tells the person who asked what it will do. */
export const nodeDeletionPolicy = (joiner: readonly Subject[]): Manifest[] => [
  manifest(
    API_VERSION,
    'ValidatingAdmissionPolicy',
    { name: NAME },
    {
      spec: {
        failurePolicy: 'Ignore',
        matchConstraints: {
          objectSelector: { matchExpressions: [{ key: LABEL.nodePool, operator: 'Exists' }] },
          resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['nodes'], operations: ['DELETE'] }],
        },
        matchConditions: [{ name: 'by-a-user', expression: [...joiner, ...SYSTEM].map(isNot).join(' && ') }],
        validations: [
          {
            expression: `!('${TERMINATION_FINALIZER}' in oldObject.metadata.?finalizers.orValue([]))`,
            messageExpression:
              "'Joiner will drain this Node and terminate its machine. Next time, delete its NodeClaim instead: kubectl delete nodeclaim ' + " +
              "(oldObject.metadata.?ownerReferences.orValue([]).filter(o, o.kind == 'NodeClaim').map(o, string(o.name)) + ['NAME'])[0]",
          },
        ],
      },
    },
  ),
  manifest(
    API_VERSION,
    'ValidatingAdmissionPolicyBinding',
    { name: NAME },
    { spec: { policyName: NAME, validationActions: ['Warn'] } },
  ),
];
