import { toTimestamp } from '../../../shared/model/time.ts';
import type { Answer, Recorded } from './answer.ts';

/** Reports that tell only how a node was faring, and not what became of it. */
const INCIDENTAL: ReadonlySet<string> = new Set(['Unconsolidatable', 'DisruptionBlocked']);

const gone = (last: Recorded): Answer => ({
  code: 'Gone',
  reason: `It has gone. At ${toTimestamp(last.at)}: ${last.message}`,
});

export const isEnd = ({ reason }: Pick<Recorded, 'reason'>): boolean =>
  ['Terminated', 'Evicted', 'Disrupted'].includes(reason);

/** For a node or a claim. The report of its end quotes the decision. `story` is oldest first. */
export function whyNodeWent(story: readonly Recorded[]): Answer | undefined {
  const last =
    story.findLast(({ reason }) => reason === 'Terminated') ?? story.findLast(({ reason }) => !INCIDENTAL.has(reason));
  return last && gone(last);
}

/** For a pod, or a workload by its pods. */
export function whyPodWent(story: readonly Recorded[], isPod: boolean): Answer | undefined {
  const last = story.findLast(isEnd);
  if (last && isPod)
    return { ...gone(last), change: last.node && `For why that node went, see "joiner why node ${last.node}".` };
  const reason = isPod
    ? 'It has gone, and no record shows that Joiner removed it.'
    : 'It has been deleted, which Joiner never does.';
  return story.length > 0 ? { code: 'Gone', reason } : undefined;
}
