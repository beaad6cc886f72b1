import { deployment } from './workloads.ts';

/** A fail-closed webhook for new pods, with its Service and its Deployment in the namespace `policy`. */
export function webhook({ spares = ['policy', 'kube-system'], service = {}, clientConfig = {}, port = 443 } = {}) {
  const namespaceSelector = {
    matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: spares }],
  };
  const metadata = { name: 'policy', namespace: 'policy' };
  return [
    deployment('policy', { namespace: 'policy', graceSeconds: 1 }),
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: { selector: { app: 'policy' }, ports: [{ port }], ...service },
    },
    {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'policy' },
      webhooks: [
        {
          name: 'pods.policy.example.com',
          failurePolicy: 'Fail',
          sideEffects: 'None',
          admissionReviewVersions: ['v1'],
          clientConfig: { service: { ...metadata, port }, ...clientConfig },
          rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
          namespaceSelector,
        },
      ],
    },
  ];
}
