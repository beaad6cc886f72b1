import { z } from 'zod';
import { CUSTOM_KINDS } from '../../shared/config/manifests/crds.ts';
import { openApiOf } from '../../shared/config/manifests/open-api.ts';
import type { CustomKind } from '../../shared/model/api/custom-kind.ts';
import { KIND, type Kind } from '../../shared/model/kinds.ts';
import { providerOf } from '../../shared/providers/registry.ts';
import { type Check, type DoctorContext, error, type Finding, someOf, warning } from './finding.ts';

const definition = z.object({
  spec: z.object({
    versions: z.array(
      z.object({
        name: z.string(),
        served: z.boolean(),
        schema: z.object({ openAPIV3Schema: z.unknown() }).optional(),
      }),
    ),
    conversion: z.object({ strategy: z.string() }).optional(),
  }),
});

const shape = z.object({
  properties: z.record(z.string(), z.unknown()).default({}),
  items: z.unknown().optional(),
  enum: z.array(z.unknown()).optional(),
  'x-kubernetes-preserve-unknown-fields': z.boolean().optional(),
});

/** The fields and values of `wanted` that the API server would drop or refuse under `installed`. */
function lacking(wanted: unknown, installed: unknown, path: string): string[] {
  if (installed === undefined) return [path];
  const [ours, theirs] = [shape.parse(wanted), shape.parse(installed)];
  if (theirs['x-kubernetes-preserve-unknown-fields']) return [];
  return [
    ...(ours.enum ?? []).filter((value) => theirs.enum?.includes(value) === false).map((value) => `${path}: ${value}`),
    ...(ours.items ? lacking(ours.items, theirs.items, `${path}[]`) : []),
    ...Object.entries(ours.properties).flatMap(([name, inner]) =>
      lacking(inner, theirs.properties[name], path ? `${path}.${name}` : name),
    ),
  ];
}

function isNeeded(kind: Kind, { view, config }: DoctorContext): boolean {
  const inUse = view.pools.some(({ spec }) => spec.template.spec.nodeClassRef.kind === kind.kind);
  const usual = providerOf(config?.cluster)?.classKinds[0]?.kind;
  return inUse || kind === KIND.nodePool || kind === KIND.nodeClaim || (kind === usual && view.pools.length === 0);
}

async function checkKind({ kind, schema }: CustomKind, context: DoctorContext): Promise<Finding[]> {
  const name = `${kind.plural}.${kind.group}`;
  const where = `CustomResourceDefinition/${name}`;
  const object = await context.kube.get(KIND.customResourceDefinition, { name });
  if (!object) {
    const fix = 'Deploy the stack, or run "joiner manifests | kubectl apply --server-side -f -".';
    return isNeeded(kind, context) ? [error('CrdMissing', { where, problem: 'It is not installed.', fix })] : [];
  }
  const { versions, conversion } = definition.parse(object).spec;
  const served = versions.filter((version) => version.served);
  const version = served.find((each) => each.name === kind.version);
  if (!version) {
    const problem = `It serves ${served.map((each) => each.name).join(' and ')}, and Joiner reads ${kind.version}.`;
    const fix = 'Convert the objects with "joiner migrate", then install the current CRD.';
    return [(isNeeded(kind, context) ? error : warning)('CrdTooOld', { where, problem, fix })];
  }
  const findings: Finding[] = [];
  const installed = Object(version.schema?.openAPIV3Schema).properties?.spec;
  const missing = lacking(openApiOf(schema).properties?.spec, installed, 'spec');
  if (missing.length > 0) {
    const problem = `It is older than Joiner's, so the API server drops or refuses ${someOf(missing)}.`;
    findings.push(warning('CrdLacksFields', { where, problem, fix: 'Upgrade the CRD if you need any of these.' }));
  }
  if (conversion?.strategy === 'Webhook') {
    const problem = "It converts versions through Karpenter's webhook, and reads can fail once Karpenter is stopped.";
    findings.push(
      warning('CrdNeedsWebhook', { where, problem, fix: 'Upgrade to the CRDs of Karpenter 1.1 or later first.' }),
    );
  }
  return findings;
}

export const checkCrds: Check = async (context) =>
  (await Promise.all(CUSTOM_KINDS.map((kind) => checkKind(kind, context)))).flat();
