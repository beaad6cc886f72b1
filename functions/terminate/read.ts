import { z } from 'zod';
import { findMachines } from '../../shared/claims/find-machines.ts';
import type { Leaver, TerminationInput } from '../../shared/decisions/termination/decide.ts';
import { findLeavers } from '../../shared/decisions/termination/leavers.ts';
import type { NodeClaim } from '../../shared/model/api/node-claim.ts';
import { hasMachine } from '../../shared/model/claim-records.ts';
import { isTrue } from '../../shared/model/conditions.ts';
import { groupBy } from '../../shared/model/group-by.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { readNode, readPod } from '../../shared/model/kubernetes/index.ts';
import type { Pod } from '../../shared/model/pod.ts';
import { eachAlone } from '../../shared/runtime/each-alone.ts';
import type { Pass } from '../../shared/runtime/loop.ts';

const volumeAttachment = z.object({
  spec: z.object({ nodeName: z.string(), source: z.object({ persistentVolumeName: z.string().optional() }) }),
});

async function readAttachments(pass: Pass): Promise<TerminationInput['attachments']> {
  try {
    const specs = (await pass.kube.list(KIND.volumeAttachment)).map((object) => volumeAttachment.parse(object).spec);
    const byNode = [...groupBy(specs, ({ nodeName }) => nodeName)];
    return new Map(byNode.map(([node, own]) => [node, own.flatMap(({ source }) => source.persistentVolumeName ?? [])]));
  } catch (error) {
    pass.logger.warn('VolumeAttachments could not be listed, so drained nodes wait.', { error });
    return undefined;
  }
}

async function readPods(pass: Pass, nodeName: string): Promise<Pod[] | undefined> {
  try {
    const objects = await pass.kube.list(KIND.pod, { fieldSelector: `spec.nodeName=${nodeName}` });
    return objects.map((object) => ({ ...readPod(object), uid: object.metadata.uid }));
  } catch (error) {
    pass.logger.warn('The pods of a node could not be read, so its drain waits.', { node: nodeName, error });
    return undefined;
  }
}

/** The Node comes first, so that an empty list of pods is known to be later than its taint. */
async function readNodeAndPods(
  pass: Pass,
  name: string | undefined,
  providerId: string | undefined,
): Promise<Pick<Leaver, 'node' | 'pods'>> {
  const object = name === undefined ? undefined : await pass.kube.get(KIND.node, { name });
  const node = object && readNode(object);
  // A reused address gives another machine's Node the same name.
  return node && node.providerId === providerId ? { node, pods: await readPods(pass, node.name) } : {};
}

/** A snapshot says what is leaving. All that a termination rests on is then read live. */
export async function readTermination(pass: Pass): Promise<TerminationInput> {
  const view = await pass.view();
  const found = findLeavers(view, pass.clock.now());
  const machines = await findMachines(pass, found.claims.map(({ claim }) => claim).filter(hasMachine));
  const leavers: Leaver[] = [];

  async function readClaimed(claim: NodeClaim, nodeName: string | undefined): Promise<void> {
    const machine = machines.get(claim.metadata.name);
    const onlyWaiting =
      isTrue(claim, 'InstanceTerminating') && machine !== 'absent' && machine?.state === 'terminating';
    const live = onlyWaiting ? {} : await readNodeAndPods(pass, nodeName, claim.status.providerID);
    leavers.push({ claim, machine, lagMs: pass.providers.forClaim(claim)?.lagMs ?? 0, ...live });
  }
  await eachAlone(pass, found.claims, ({ claim, nodeName }) => readClaimed(claim, nodeName));
  await eachAlone(pass, found.strays, async ({ name, providerId }) => {
    const live = await readNodeAndPods(pass, name, providerId);
    if (live.node?.deletedAt !== undefined) leavers.push({ ...live, lagMs: 0 });
  });
  const attachments = leavers.some(({ node }) => node) ? await readAttachments(pass) : new Map();
  return { view, found, leavers, attachments, paused: pass.paused };
}
