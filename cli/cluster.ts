import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { objectsNamedIn } from '../shared/cluster/named-objects.ts';
import { withRequestedPods } from '../shared/demand/gangs/requests.ts';
import { createKube, listIfServed } from '../shared/kube/client.ts';
import { connect } from '../shared/kube/connect.ts';
import type { Kube } from '../shared/kube/kube.ts';
import { hasStatus } from '../shared/kube/kube.ts';
import { InputError } from '../shared/model/input-error.ts';
import { KIND, type Kind, type KubeObject } from '../shared/model/kinds.ts';
import { systemClock } from '../shared/platform/clock.ts';
import { OPTIONAL_KINDS, VIEWED_KINDS, viewOf } from '../shared/view/reader.ts';
import type { Host } from './host.ts';
import { progress } from './host.ts';
import type { ClusterOptions } from './options.ts';

/** Connects as kubectl would, with the user's own credentials. */
export function connectCluster(host: Host, { context, kubeconfig }: ClusterOptions): Kube {
  const { connect: open = connect, clock = systemClock } = host.outside ?? {};
  const found = kubeconfig || host.env.KUBECONFIG || host.env.KUBERNETES_SERVICE_HOST || host.outside?.connect;
  // With nothing to go on, the client library would try localhost:8080.
  if (!found && !existsSync(join(host.env.HOME ?? homedir(), '.kube', 'config'))) {
    const fix = 'Give --kubeconfig, or set KUBECONFIG.';
    throw new InputError({ where: 'kubeconfig', problem: 'None was found.', fix });
  }
  return createKube(open({ file: kubeconfig, context }), { clock });
}

/** The command line also looks at clusters where nothing is installed yet. */
const MAY_BE_ABSENT: readonly Kind[] = [KIND.nodePool, KIND.nodeClaim, ...OPTIONAL_KINDS];

export interface Listing {
  readonly objects: KubeObject[];
  /** Kinds that the user may not list, as sentences. Never Nodes or Pods: without those, it throws. */
  readonly warnings: string[];
}

/** Reads, and only reads, every object that a view is made from. */
export async function listCluster(host: Host, kube: Kube, kinds: readonly Kind[] = VIEWED_KINDS): Promise<Listing> {
  const lists: KubeObject[][] = [];
  const warnings: string[] = [];
  for (const kind of kinds) {
    progress(host, `Reading ${kind.plural}...`);
    try {
      lists.push(await (MAY_BE_ABSENT.includes(kind) ? listIfServed(kube, kind) : kube.list(kind)));
    } catch (error) {
      if (!hasStatus(error, 403) || kind === KIND.node || kind === KIND.pod) throw error;
      warnings.push(`You may not list ${kind.plural}, so any that exist are left out of this answer.`);
    }
  }
  progress(host, '');
  const objects = lists.flat();
  return { objects: [...objects, ...(await objectsNamedIn(kube, withRequestedPods(viewOf(objects, 0), 0)))], warnings };
}
