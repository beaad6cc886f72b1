import { type Manifest, manifest, type Subject } from '../../deployment/manifest.ts';
import { celList } from '../../model/api/rule.ts';
import { RELEASED_FROM } from '../../model/labels.ts';
import { DELETION_COST, DELETION_MARKS } from '../../model/pod.ts';
import { isNot } from './node-deletion-policy.ts';

const API_VERSION = 'admissionregistration.k8s.io/v1';
const NAME = 'joiner-pod-writes';

const isSame = (field: string, empty: string): string =>
  `object.metadata.?${field}.orValue(${empty}) == oldObject.metadata.?${field}.orValue(${empty})`;

/** RBAC can grant only the whole of a pod. This leaves Joiner its own values of one annotation, and with surge the pod's labels and owner. */
export function podWritePolicy(joiner: readonly Subject[], surge: boolean): Manifest[] {
  const own = celList(surge ? [DELETION_COST, RELEASED_FROM] : [DELETION_COST]);
  const isKept = (from: string, to: string) =>
    `variables.${from}.all(key, key in ${own} || (key in variables.${to} && variables.${to}[key] == variables.${from}[key]))`;
  const costIn = (side: string) => `variables.${side}[?'${DELETION_COST}'].orValue('${DELETION_MARKS[0]}')`;
  const isJoiners = (side: string) => `${costIn(side)} in ${celList(DELETION_MARKS)}`;
  const rules = [
    'object.spec == oldObject.spec',
    isSame('finalizers', '[]'),
    ...(surge ? [] : [isSame('labels', '{}'), isSame('ownerReferences', '[]')]),
    isKept('before', 'after'),
    isKept('after', 'before'),
    `${costIn('before')} == ${costIn('after')} || (${isJoiners('before')} && ${isJoiners('after')})`,
  ];
  const spec = {
    failurePolicy: 'Fail',
    matchConstraints: {
      resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['UPDATE'] }],
    },
    matchConditions: [{ name: 'by-joiner', expression: `!(${joiner.map(isNot).join(' && ')})` }],
    variables: [
      { name: 'before', expression: 'oldObject.metadata.?annotations.orValue({})' },
      { name: 'after', expression: 'object.metadata.?annotations.orValue({})' },
    ],
    validations: rules.map((expression) => ({
      expression,
      reason: 'Forbidden',
      message: 'Joiner may not change that of a pod.',
    })),
  };
  return [
    manifest(API_VERSION, 'ValidatingAdmissionPolicy', { name: NAME }, { spec }),
    manifest(
      API_VERSION,
      'ValidatingAdmissionPolicyBinding',
      { name: NAME },
      { spec: { policyName: NAME, validationActions: ['Deny'] } },
    ),
  ];
}
