import type { PodShape } from '../../model/pod.ts';
import type { Refusal } from '../schedule.ts';
import type { NodeLike } from '../snapshot/node-like.ts';
import { portsClash } from '../snapshot/pod-index.ts';
import type { Filter, RefusalSubject } from './filter.ts';

function refusal(daemon: PodShape | undefined, { shape, title }: RefusalSubject): Refusal {
  const port = shape.hostPorts.find((own) => daemon?.hostPorts.some((each) => portsClash(each, own)));
  const reason = port
    ? `It needs host port ${port.port}/${port.protocol}, which a daemon holds on every node of ${title}.`
    : `Pod anti-affinity keeps it from a daemon that runs on every node of ${title}.`;
  return { code: port ? 'HostPortConflict' : 'PodAntiAffinityUnmet', reason };
}

/** Host ports and anti-affinity, against the daemons that a node will run. */
export const daemonConflicts: Filter = {
  stage: 'node',
  checks({ conflicts }) {
    const conflictOn = (node?: NodeLike) => conflicts.find((daemon) => node?.daemons.includes(daemon));
    return [
      { passes: (node) => !conflictOn(node), refusal: ([offer], subject) => refusal(conflictOn(offer), subject) },
    ];
  },
};
