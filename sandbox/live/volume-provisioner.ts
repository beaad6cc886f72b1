import { z } from 'zod';
import { createKube } from '../../shared/kube/client.ts';
import type { KubeTransport } from '../../shared/kube/kube.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { readNode } from '../../shared/model/kubernetes/node.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { systemClock } from '../../shared/platform/clock.ts';
import { follow } from '../follow.ts';
import type { Timers } from '../timers.ts';
import { workQueue } from '../work-queue.ts';

const SELECTED_NODE = 'volume.kubernetes.io/selected-node';
const PROVISIONER = 'volume.kubernetes.io/storage-provisioner';

const waitingClaim = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: z.string(),
    uid: z.string(),
    annotations: z.object({ [SELECTED_NODE]: z.string(), [PROVISIONER]: z.string() }),
  }),
  spec: z.object({
    accessModes: z.array(z.string()),
    storageClassName: z.string(),
    resources: z.object({ requests: z.unknown() }),
  }),
  status: z.object({ phase: z.literal('Pending') }),
});

/** Stands in for any CSI driver: makes a zonal volume for the node that kube-scheduler chose. Nothing is attached. */
export function provisionVolumes(transport: KubeTransport, timers: Timers): void {
  const kube = createKube(transport);
  const look = workQueue(timers, async (key) => {
    const claim = waitingClaim.safeParse(claims.get(key)).data;
    const node = claim && (await kube.get(KIND.node, { name: claim.metadata.annotations[SELECTED_NODE] }));
    if (!claim || !node) return;
    const { annotations, ...claimRef } = claim.metadata;
    const { accessModes, storageClassName, resources } = claim.spec;
    const name = `pvc-${claimRef.uid}`;
    const matchExpressions = [{ key: LABEL.zone, operator: 'In', values: [readNode(node).labels[LABEL.zone]] }];
    const spec = {
      accessModes,
      storageClassName,
      claimRef,
      capacity: resources.requests,
      csi: { driver: annotations[PROVISIONER], volumeHandle: name },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } },
    };
    await kube.create(KIND.volume, { metadata: { name }, spec });
  });
  const claims = follow({ transport, clock: systemClock, signal: timers.signal }, KIND.volumeClaim, (key) => look(key));
}
