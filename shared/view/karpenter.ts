import { z } from 'zod';
import { type CapacityBuffer, capacityBuffer } from '../model/api/capacity-buffer.ts';
import { conditions, type ObjectMeta, objectMeta } from '../model/api/metadata.ts';
import { type NodeClaim, nodeClaimSchema } from '../model/api/node-claim.ts';
import { type NodeOverlay, nodeOverlaySchema } from '../model/api/node-overlay.ts';
import { type NodePool, nodePoolSchema } from '../model/api/node-pool.ts';
import { type ProvisioningRequest, provisioningRequest } from '../model/api/provisioning-request.ts';
import type { NodeClassSummary } from '../model/cluster-view.ts';
import { statedDevices } from '../model/devices/stated.ts';
import type { Problem } from '../model/input-error.ts';
import type { KubeObject } from '../model/kinds.ts';
import { InvalidObject, parseObject } from '../model/kubernetes/parse.ts';
import { recordProblems } from '../model/records/unreadable-claims.ts';
import { PROVIDERS } from '../providers/registry.ts';

const LABEL_DOMAINS = PROVIDERS.flatMap(({ labelDomain }) => labelDomain ?? []);

export const nodePool = nodePoolSchema(LABEL_DOMAINS);
export const nodeClaim = nodeClaimSchema(LABEL_DOMAINS);
export const nodeOverlay = nodeOverlaySchema(LABEL_DOMAINS);

/** kubectl keeps a whole copy of the object here, user data included. */
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

function read<Value extends { metadata: ObjectMeta }>(schema: z.ZodType<Value>, object: KubeObject): Value {
  const value = parseObject(schema, object);
  const { [LAST_APPLIED]: _, ...annotations } = value.metadata.annotations;
  return { ...value, metadata: { ...value.metadata, annotations } };
}

export const readPool = (object: KubeObject): NodePool => read(nodePool, object);

export function readOverlay(object: KubeObject): NodeOverlay {
  statedDevices(object);
  return read(nodeOverlay, object);
}

export class UnreadableRecord extends InvalidObject {
  readonly claim: NodeClaim;

  constructor(claim: NodeClaim, problems: readonly [Problem, ...Problem[]]) {
    super(problems);
    this.claim = claim;
  }
}

/** A record that cannot be read may say that a machine exists or is leaving, so it fails the whole claim. */
export function readClaim(object: KubeObject): NodeClaim {
  const claim = read(nodeClaim, object);
  const [first, ...rest] = recordProblems(claim);
  if (first) throw new UnreadableRecord(claim, [first, ...rest]);
  return claim;
}

export const readCapacityBuffer = (object: KubeObject): CapacityBuffer =>
  read(capacityBuffer, { ...object, metadata: { namespace: 'default', ...object.metadata } });

export const readProvisioningRequest = (object: KubeObject): ProvisioningRequest =>
  read(provisioningRequest, { ...object, metadata: { namespace: 'default', ...object.metadata } });

const anyClass = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: objectMeta,
  status: z.object({ conditions }).prefault({}),
});

export function readClassSummary(object: KubeObject): NodeClassSummary {
  const { apiVersion, kind, metadata, status } = read(anyClass, object);
  return { ref: { group: apiVersion.split('/')[0] ?? '', kind, name: metadata.name }, metadata, status };
}
