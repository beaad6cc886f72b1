import { KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { systemClock } from '../../shared/platform/clock.ts';
import { follow } from '../follow.ts';
import type { Cluster } from '../live/cluster.ts';
import { asList, mustRun } from '../live/kubectl.ts';
import type { Sandbox } from '../live/sandbox.ts';
import type { Patience } from '../live/until.ts';
import { type Census, ec2Fleet, type Lister, takeCensus } from './census.ts';
import type { Stage } from './stage.ts';

const argsFor = ({ kind, metadata }: KubeObject): string[] => [
  `${kind}/${metadata.name}`,
  `--namespace=${metadata.namespace ?? 'default'}`,
];

/** Lists from watches, so that it can be asked as often as need be. `pools` reaches the pools and claims. */
export function listerOf({ transport }: Pick<Cluster, 'transport'>, signal: AbortSignal, pools = transport): Lister {
  const kinds = [KIND.pod, KIND.node, KIND.nodeClaim, KIND.nodePool];
  const mirrors = new Map(
    kinds.map((kind) => [
      kind.kind,
      follow({ transport: kind.group ? pools : transport, clock: systemClock, signal }, kind),
    ]),
  );
  return (kind) => [...(mirrors.get(kind)?.values() ?? [])];
}

export function censusOf(cluster: Cluster, signal: AbortSignal): () => Census {
  const list = listerOf(cluster, signal);
  return () => takeCensus(list, ec2Fleet(cluster.ec2));
}

export function liveStage(sandbox: Sandbox, options: Patience & { census?: () => Census } = {}): Stage {
  const { aws, events, hub } = sandbox;
  return {
    aws,
    events,
    now: systemClock.now,
    census: options.census ?? censusOf(sandbox, sandbox.stopped),
    apply: sandbox.apply,
    async patch(object, patch) {
      await sandbox.kubectl('patch', ...argsFor(object), '--type=merge', `--patch=${JSON.stringify(patch)}`);
    },
    async remove(items) {
      await mustRun(sandbox.controlPlane, ['delete', '--wait=false', '-f', '-'], asList(items));
    },
    async until(what, check) {
      await sandbox.until(what, check, options);
    },
    async troubles() {
      const deadLetters = await hub.waitingIn('joiner-dead-letters');
      return [...sandbox.refusals(), ...(deadLetters > 0 ? [`${deadLetters} messages became dead letters.`] : [])];
    },
  };
}
