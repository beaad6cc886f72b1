import type { Outgoing } from '../../events/outgoing.ts';
import type { Regarding } from '../../events/report.ts';
import type { Kube } from '../kube/kube.ts';
import { apiVersionOf, KIND, type Kind } from '../model/kinds.ts';
import { toTimestamp } from '../model/time.ts';
import { CLASS_KINDS } from '../providers/registry.ts';
import { roleOf, type Servers } from './servers.ts';

/** On an Event: the `code` among its facts, so that no reader has to parse the message. */
export const EVENT_CODE = 'joiner.sh/code';

const MAX_MESSAGE_LENGTH = 1024;
const MAX_NAME_LENGTH = 230;

const KINDS = [...Object.values(KIND), ...CLASS_KINDS];

const kindNamed = (name: string): Kind | undefined => KINDS.find(({ kind }) => kind === name);

/** Writes an Event on the server that holds the object, where `kubectl describe` will find it. */
export async function recordEvent(
  servers: Servers<Kube>,
  about: Regarding,
  event: Outgoing,
  id: string,
): Promise<void> {
  const kind = kindNamed(about.kind);
  const time = toTimestamp(Date.parse(event.time));
  const stem = about.name.slice(0, MAX_NAME_LENGTH).replace(/[.-]+$/, '');
  const { code } = Object(event.facts);
  const annotations = code && { [EVENT_CODE]: code };
  await servers[kind ? roleOf(kind) : 'clusterApi'].create(KIND.event, {
    metadata: { name: `${stem}.${id}`, namespace: about.namespace ?? 'default', annotations },
    involvedObject: { ...about, apiVersion: kind && apiVersionOf(kind) },
    type: event.severity,
    reason: event.reason,
    message: event.message.slice(0, MAX_MESSAGE_LENGTH),
    source: { component: 'joiner' },
    reportingComponent: 'joiner',
    reportingInstance: event.function,
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
  });
}
