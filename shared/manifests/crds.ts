import type { z } from 'zod';
import { capacityBuffer } from '../model/api/capacity-buffer.ts';
import { clusterApiNodeClass } from '../model/api/cluster-api-node-class.ts';
import { ec2NodeClass } from '../model/api/ec2-node-class.ts';
import { launchTemplateNodeClass } from '../model/api/launch-template-node-class.ts';
import { nodeClaim } from '../model/api/node-claim.ts';
import { nodeOverlay } from '../model/api/node-overlay.ts';
import { nodePool } from '../model/api/node-pool.ts';
import { apiVersionOf, KIND, type Kind } from '../model/kinds.ts';
import { LABEL } from '../model/labels.ts';
import { type Manifest, manifest } from './manifest.ts';
import { openApiOf } from './open-api.ts';

interface Column {
  readonly name: string;
  readonly jsonPath: string;
  readonly type: string;
  readonly priority?: number;
}

const column = (name: string, jsonPath: string, type = 'string'): Column => ({ name, jsonPath, type });
const label = (name: string, key: string): Column => column(name, `.metadata.labels.${key.replaceAll('.', '\\.')}`);
const condition = (type: string, name = type, field = 'status'): Column =>
  column(name, `.status.conditions[?(@.type=="${type}")].${field}`);
const wide = (...columns: Column[]): Column[] => columns.map((each) => ({ ...each, priority: 1 }));

const READY_AND_AGE = [condition('Ready'), column('Age', '.metadata.creationTimestamp', 'date')];
const WHY = condition('Ready', 'Message', 'message');

export interface CustomKind {
  readonly kind: Kind;
  readonly schema: z.ZodObject;
  readonly columns: readonly Column[];
  readonly shortNames?: readonly string[];
  readonly category?: string;
  readonly scale?: object;
}

export const CUSTOM_KINDS: readonly CustomKind[] = [
  {
    kind: KIND.nodePool,
    schema: nodePool,
    scale: { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.nodes' },
    columns: [
      column('NodeClass', '.spec.template.spec.nodeClassRef.name'),
      column('Nodes', '.status.nodes', 'integer'),
      condition('Ready'),
      column('CPU', '.status.resources.cpu'),
      column('CPU-Limit', '.spec.limits.cpu'),
      column('Memory', '.status.resources.memory'),
      column('Memory-Limit', '.spec.limits.memory'),
      column('Age', '.metadata.creationTimestamp', 'date'),
      ...wide(column('Node-Limit', '.spec.limits.nodes'), column('Weight', '.spec.weight', 'integer'), WHY),
    ],
  },
  {
    kind: KIND.nodeClaim,
    schema: nodeClaim,
    columns: [
      label('Type', LABEL.instanceType),
      label('Capacity', LABEL.capacityType),
      label('Zone', LABEL.zone),
      column('Node', '.status.nodeName'),
      ...READY_AND_AGE,
      ...wide(
        label('NodePool', LABEL.nodePool),
        column('ID', '.status.providerID'),
        column('ImageID', '.status.imageID'),
        condition('Drifted'),
      ),
    ],
  },
  {
    kind: KIND.ec2NodeClass,
    schema: ec2NodeClass,
    shortNames: ['ec2nc', 'ec2ncs'],
    columns: [...READY_AND_AGE, ...wide(column('Role', '.spec.role'), WHY)],
  },
  {
    kind: KIND.launchTemplateNodeClass,
    schema: launchTemplateNodeClass,
    shortNames: ['ltnc', 'ltncs'],
    columns: [...READY_AND_AGE, ...wide(column('Templates', '.status.launchTemplates[*].name'), WHY)],
  },
  {
    kind: KIND.clusterApiNodeClass,
    schema: clusterApiNodeClass,
    shortNames: ['capinc', 'capincs'],
    columns: [...READY_AND_AGE, ...wide(WHY)],
  },
  {
    kind: KIND.nodeOverlay,
    schema: nodeOverlay,
    shortNames: ['overlays'],
    columns: [...READY_AND_AGE, ...wide(column('Weight', '.spec.weight', 'integer'), WHY)],
  },
  {
    kind: KIND.capacityBuffer,
    schema: capacityBuffer,
    shortNames: ['cb'],
    category: 'autoscaling',
    columns: [
      column('Replicas', '.status.replicas', 'integer'),
      condition('ReadyForProvisioning', 'Ready'),
      condition('Provisioning', 'Room', 'reason'),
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
