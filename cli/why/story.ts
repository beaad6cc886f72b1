import { z } from 'zod';
import type { Regarding } from '../../events/report.ts';
import { CONTROL, HISTORY_PLACE } from '../../shared/cluster/control.ts';
import { EVENT_CODE } from '../../shared/cluster/events.ts';
import { decisionsIn } from '../../shared/history/decisions.ts';
import type { Kube } from '../../shared/kube/kube.ts';
import { getLease } from '../../shared/kube/lease.ts';
import { stringMap } from '../../shared/model/api/metadata.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { MINUTE_MS } from '../../shared/model/time.ts';
import type { Archive } from '../../shared/state/backends/backends.ts';
import { warnOfDamage } from '../history/damage.ts';
import { type HistorySearch, matcherOf, namingFactsOf } from '../history/decide/search.ts';
import { clockOf, type Host } from '../host.ts';
import { spanOf } from '../span.ts';
import type { Recorded } from './decide/answer.ts';
import { isEnd } from './decide/gone.ts';
import type { WhySubject } from './subject.ts';

const event = z.object({
  metadata: z.object({ annotations: stringMap.default({}) }),
  involvedObject: z.object({ kind: z.string() }),
  source: z.object({ component: z.literal('joiner') }),
  lastTimestamp: z.string(),
  reason: z.string(),
  message: z.string(),
});

/** Joiner's own, oldest first. */
export async function eventsOf(kube: Kube, { kind, namespace = 'default', name }: Regarding): Promise<Recorded[]> {
  const listed = await kube.list(KIND.event, { namespace, fieldSelector: `involvedObject.name=${name}` });
  return listed
    .flatMap((each) => event.safeParse(each).data ?? [])
    .filter(({ involvedObject }) => involvedObject.kind === kind)
    .map(({ metadata, lastTimestamp, reason, message }) => ({
      at: Date.parse(lastTimestamp),
      reason,
      message,
      code: metadata.annotations[EVENT_CODE],
    }))
    .sort((a, b) => a.at - b.at);
}

export interface StoryOptions {
  readonly from?: string;
  readonly cluster?: string;
  readonly since: string;
}

/** The folder that was given, or else the bucket that the deployment has named on its Lease. */
async function historyOf(
  host: Host,
  kube: Kube | undefined,
  { from, cluster }: StoryOptions,
): Promise<{ archive: Archive; cluster?: string } | undefined> {
  const lease = from === undefined && kube ? await getLease(kube, CONTROL) : undefined;
  const place = lease && HISTORY_PLACE.read(lease);
  // The AWS clients are loaded only if they are needed.
  if (from !== undefined) return { archive: (await import('../archive.ts')).openFolder(from), cluster };
  return (
    place && {
      archive: await (await import('../archive.ts')).openBucket(host, place),
      cluster: cluster ?? place.cluster,
    }
  );
}

function searchFor({ kind, namespace, name }: WhySubject): HistorySearch {
  if (kind === 'Node' || kind === 'NodeClaim') return { node: name };
  return kind === 'NodePool' ? { pool: name } : { namespace, [kind === 'Pod' ? 'pod' : 'workload']: name };
}

const MOST_RECORDS = 50;
/** How long before a node's launch, or a pod's eviction, the decisions that led to it may lie. */
const LEAD_MS = 20 * MINUTE_MS;

/** The latest object of this name, since names are used again. Oldest first, or undefined with no history to ask. */
export async function storyOf(
  host: Host,
  kube: Kube | undefined,
  subject: WhySubject,
  options: StoryOptions,
): Promise<Recorded[] | undefined> {
  const history = await historyOf(host, kube, options);
  if (!history) return undefined;
  const search = searchFor(subject);
  const matches = matcherOf(search);
  const span = { ...spanOf(options, clockOf(host).now()), cluster: history.cluster };
  const story: Recorded[] = [];
  let enoughAt = -Infinity;
  let ownClaim: string | undefined;
  for await (const record of decisionsIn(history.archive, span, warnOfDamage(host))) {
    const { reason, message, time } = record;
    const at = Date.parse(time);
    if (at < enoughAt || story.length === MOST_RECORDS) break;
    if (record.observing || !matches(record)) continue;
    const { node, nodeClaim } = namingFactsOf(record);
    ownClaim ??= nodeClaim;
    if (search.node && nodeClaim && nodeClaim !== ownClaim) break;
    story.push({ at, reason, message, node });
    if (search.node ? reason === 'Launched' : isEnd(record)) enoughAt = Math.max(enoughAt, at - LEAD_MS);
  }
  return story.reverse();
}
