import { type Manifest, manifest } from '../../deployment/manifest.ts';
import { capacityBuffer } from '../../model/api/capacity-buffer.ts';
import type { CustomKind } from '../../model/api/custom-kind.ts';
import {
  annotationColumn,
  column,
  conditionColumn,
  labelColumn,
  MESSAGE_COLUMN,
  READY_AND_AGE,
  wide,
} from '../../model/api/custom-kind.ts';
import { apiVersionOf, KIND } from '../../model/kinds.ts';
import { LABEL } from '../../model/labels.ts';
import { CLAIM_ANNOTATION } from '../../model/records/claims.ts';
import { NODE_CLASSES } from '../../providers/registry.ts';
import { nodeClaim, nodeOverlay, nodePool } from '../../view/karpenter.ts';
import { openApiOf } from './open-api.ts';

export const CUSTOM_KINDS: readonly CustomKind[] = [
  {
    kind: KIND.nodePool,
    schema: nodePool,
    scale: { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.nodes' },
    columns: [
      column('NodeClass', '.spec.template.spec.nodeClassRef.name'),
      column('Nodes', '.status.nodes', 'integer'),
      conditionColumn('Ready'),
      column('CPU', '.status.resources.cpu'),
      column('CPU-Limit', '.spec.limits.cpu'),
      column('Memory', '.status.resources.memory'),
      column('Memory-Limit', '.spec.limits.memory'),
      column('Age', '.metadata.creationTimestamp', 'date'),
      ...wide(column('Node-Limit', '.spec.limits.nodes'), column('Weight', '.spec.weight', 'integer'), MESSAGE_COLUMN),
    ],
  },
  {
    kind: KIND.nodeClaim,
    schema: nodeClaim,
    columns: [
      labelColumn('Type', LABEL.instanceType),
      labelColumn('Capacity', LABEL.capacityType),
      labelColumn('Zone', LABEL.zone),
      column('Node', '.status.nodeName'),
      ...READY_AND_AGE,
      ...wide(
        labelColumn('NodePool', LABEL.nodePool),
        column('ID', '.status.providerID'),
        column('ImageID', '.status.imageID'),
        conditionColumn('Drifted'),
        annotationColumn('Price', CLAIM_ANNOTATION.price),
        annotationColumn('Origin', CLAIM_ANNOTATION.origin),
      ),
    ],
  },
  ...NODE_CLASSES,
  {
    kind: KIND.nodeOverlay,
    schema: nodeOverlay,
    shortNames: ['overlays'],
    columns: [...READY_AND_AGE, ...wide(column('Weight', '.spec.weight', 'integer'), MESSAGE_COLUMN)],
  },
  {
    kind: KIND.capacityBuffer,
    schema: capacityBuffer,
    shortNames: ['cb'],
    category: 'autoscaling',
    columns: [
      column('Replicas', '.status.replicas', 'integer'),
      conditionColumn('ReadyForProvisioning', 'Ready'),
      conditionColumn('Provisioning', 'Room', 'reason'),
      column('Age', '.metadata.creationTimestamp', 'date'),
    ],
  },
];

function crdOf({ kind, schema, columns, shortNames, category = 'karpenter', scale }: CustomKind): Manifest {
  const { group, plural, version } = kind;
  const crd = KIND.customResourceDefinition;
  return manifest(
    apiVersionOf(crd),
    crd.kind,
    { name: `${plural}.${group}` },
    {
      spec: {
        group,
        scope: kind.namespaced ? 'Namespaced' : 'Cluster',
        names: {
          kind: kind.kind,
          plural,
          singular: kind.kind.toLowerCase(),
          categories: [category],
          ...(shortNames && { shortNames }),
        },
        versions: [
          {
            name: version,
            served: true,
            storage: true,
            subresources: { status: {}, ...(scale && { scale }) },
            additionalPrinterColumns: columns,
            schema: { openAPIV3Schema: openApiOf(schema) },
          },
        ],
      },
    },
  );
}

/** Made from the schemas that Joiner reads these kinds with, so the two cannot fall out of step. */
export const crds = (): Manifest[] => CUSTOM_KINDS.map(crdOf);
