import { defineKind, type Kind } from '../kinds.ts';

export const WEBHOOK_KINDS: readonly Kind[] = ['Mutating', 'Validating'].map((sort) =>
  defineKind(
    'admissionregistration.k8s.io/v1',
    `${sort}WebhookConfiguration`,
    `${sort.toLowerCase()}webhookconfigurations`,
    'Cluster',
  ),
);

export const SERVICE_KIND: Kind = defineKind('v1', 'Service', 'services', 'Namespaced');
