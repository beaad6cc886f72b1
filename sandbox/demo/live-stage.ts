import { z } from 'zod';
import { KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { systemClock } from '../../shared/runtime/clock.ts';
import { follow } from '../follow.ts';
import type { Cluster } from '../live/cluster.ts';
import type { Sandbox } from '../live/sandbox.ts';
import type { Patience } from '../live/until.ts';
import type { Census, Stage } from './stage.ts';

const pod = z.object({
  metadata: z.object({
    deletionTimestamp: z.string().optional(),
    ownerReferences: z.array(z.object({ kind: z.string() })).default([]),
  }),
  status: z.object({ phase: z.string() }),
});

const argsFor = ({ kind, metadata }: KubeObject): string[] => [
  `${kind}/${metadata.name}`,
  `--namespace=${metadata.namespace ?? 'default'}`,
];

/** Counts from watches, so that it can be asked as often as need be. */
export function censusOf({ transport, ec2 }: Cluster, signal: AbortSignal, claimsOn = transport): () => Census {
  const source = { transport, clock: systemClock, signal };
  const pods = follow(source, KIND.pod);
  const nodes = follow(source, KIND.node);
  const claims = follow({ ...source, transport: claimsOn }, KIND.nodeClaim);
  const phases = new WeakMap<KubeObject, string>();
  const phaseOf = (object: KubeObject): string => {
    if (!phases.has(object)) {
      const { metadata, status } = pod.parse(object);
      const counts = !metadata.deletionTimestamp && !metadata.ownerReferences.some(({ kind }) => kind === 'DaemonSet');
      phases.set(object, counts ? status.phase : '');
    }
    return phases.get(object) ?? '';
  };
  return () => {
    const all = [...pods.values()].map(phaseOf);
    return {
      running: all.filter((phase) => phase === 'Running').length,
      waiting: all.filter((phase) => phase === 'Pending').length,
      nodes: nodes.size,
      claims: claims.size,
      machines: ec2.everLaunched.filter(({ state }) => state !== 'terminated').length,
      pricePerHour: ec2.pricePerHour,
    };
  };
}

export function liveStage(sandbox: Sandbox, patience?: Patience): Stage {
  const { aws, events, hub } = sandbox;
  return {
    aws,
    events,
    now: systemClock.now,
    census: censusOf(sandbox, sandbox.stopped),
    apply: sandbox.apply,
    async patch(object, patch) {
      await sandbox.kubectl('patch', ...argsFor(object), '--type=merge', `--patch=${JSON.stringify(patch)}`);
    },
    async remove(items) {
      const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
      const { code, stderr } = await sandbox.controlPlane.kubectl(['delete', '--wait=false', '-f', '-'], list);
      if (code !== 0) throw new Error(stderr);
    },
    async until(what, check) {
      await sandbox.until(what, check, patience);
    },
    async troubles() {
      const deadLetters = await hub.waitingIn('joiner-dead-letters');
      return [...sandbox.refusals(), ...(deadLetters > 0 ? [`${deadLetters} messages became dead letters.`] : [])];
    },
  };
}
