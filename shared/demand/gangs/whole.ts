import { gangKeyOf, gangTitle } from '../../model/kubernetes/pod-group.ts';
import type { Pod } from '../../model/pod.ts';
import { podKey } from '../../model/pod.ts';
import { allMinBy, minBy, sumBy } from '../../model/ranking.ts';
import type { GangPurchase } from '../../model/records/gang.ts';
import type { EpochMs } from '../../model/time.ts';
import type { Launch, Schedule, Unplaced } from '../../scheduling/schedule.ts';
import type { WaitingGang } from './waiting.ts';

/** Each round plans again, so beyond this many, every gang that is still short is refused at once. */
const MOST_ROUNDS = 8;
/** Gangs that get a domain in one pass. Each is planned beside all those before it. */
const MOST_WITH_DOMAINS = 16;

export interface GangPlanning {
  readonly now: EpochMs;
  place(pods: readonly Pod[]): Schedule;
  inEachDomain(gang: WaitingGang): WaitingGang[] | undefined;
}

const unplacedOf = ({ key }: WaitingGang, { unschedulable }: Schedule) =>
  unschedulable.filter(({ pod }) => !pod.nodeName && gangKeyOf(pod) === key);

/** How many more members would need a place for the gang to start. */
const shortfallOf = (gang: WaitingGang, schedule: Schedule): number =>
  gang.size - gang.placed.length - gang.members.length + unplacedOf(gang, schedule).length;

function refusalsOf(gang: WaitingGang, schedule: Schedule): Unplaced[] {
  const [example] = unplacedOf(gang, schedule);
  const cause = example ? `Pod ${podKey(example.pod)} has none. ${example.reason}` : 'The rest do not exist yet.';
  const count = gang.size - shortfallOf(gang, schedule);
  return gang.members.map((pod) => {
    const where = pod.gangDomain ? ` in one ${pod.gangDomain.key}` : '';
    return {
      pod,
      code: 'GangIncomplete',
      reason: `${gangTitle(pod)} needs ${gang.size} pods at once${where}, and ${count} could have a place. ${cause}`,
    };
  });
}

/** Each gang that asks for one domain gets the cheapest in which it is whole, beside the gangs before it. */
function withDomains(gangs: readonly WaitingGang[], { place, inEachDomain }: GangPlanning) {
  const [free, pinned, refused]: [WaitingGang[], WaitingGang[], Unplaced[]] = [[], [], []];
  for (const gang of gangs) {
    const options = inEachDomain(gang);
    if (!options) free.push(gang);
    else if (pinned.length >= MOST_WITH_DOMAINS) {
      refused.push(
        ...gang.members.map(
          (pod): Unplaced => ({ pod, code: 'GangIncomplete', reason: `${gangTitle(pod)} waits behind older gangs.` }),
        ),
      );
    } else {
      const trials = options.map((option) => ({
        option,
        schedule: place([...pinned, option].flatMap(({ members }) => members)),
      }));
      const whole = trials.filter(({ option, schedule }) =>
        [...pinned, option].every((each) => shortfallOf(each, schedule) <= 0),
      );
      const fullest = allMinBy(whole, ({ schedule }) => schedule.unschedulable.length);
      const best = minBy(fullest, ({ schedule }) => sumBy(schedule.launch, ({ pricePerHour }) => pricePerHour));
      const nearest = minBy(trials, ({ option, schedule }) => shortfallOf(option, schedule));
      if (best) pinned.push(best.option);
      else if (nearest) refused.push(...refusalsOf(nearest.option, nearest.schedule));
    }
  }
  const chosen = new Map([...free, ...pinned].map((gang) => [gang.key, gang]));
  return { admitted: gangs.flatMap(({ key }) => chosen.get(key) ?? []), refused };
}

/** Marks the launches of each gang that cannot start without them, so that they are ordered together. */
function withPurchases(schedule: Schedule, gangs: readonly WaitingGang[], at: EpochMs): Launch[] {
  const marks = new Map<Launch, GangPurchase>();
  for (const { key, size, placed } of gangs.filter((gang) => gang.size > 1)) {
    const countIn = ({ pods }: { readonly pods: readonly Pod[] }) =>
      pods.filter((pod) => gangKeyOf(pod) === key).length;
    const own = schedule.launch.filter((launch) => countIn(launch) > 0);
    let missing = size - placed.length - sumBy(schedule.existing, countIn);
    let needed = 0;
    for (const count of own.map(countIn).sort((a, b) => b - a)) {
      if (missing > 0) needed++;
      missing -= count;
    }
    for (const launch of needed > 0 ? own : []) if (!marks.has(launch)) marks.set(launch, { gang: key, at, needed });
  }
  return schedule.launch.map((launch) => (marks.has(launch) ? { ...launch, gang: marks.get(launch) } : launch));
}

/**
 * A scheduler binds a gang's minimum together or not at all, so nodes for a part of it would stand idle. A gang that is
 * short is taken out, last first, which may leave room for another.
 */
export function placeWholeGangs(pods: readonly Pod[], gangs: readonly WaitingGang[], planning: GangPlanning): Schedule {
  if (gangs.length === 0) return planning.place(pods);
  const others = pods.filter(({ gangSize, nodeName }) => !gangSize || nodeName);
  let { admitted, refused } = withDomains(gangs, planning);
  for (let round = 1; ; round++) {
    const schedule = planning.place([...admitted.flatMap(({ members }) => members), ...others]);
    const short = admitted.filter((gang) => shortfallOf(gang, schedule) > 0);
    if (short.length === 0) {
      return {
        ...schedule,
        launch: withPurchases(schedule, admitted, planning.now),
        unschedulable: [...schedule.unschedulable, ...refused],
      };
    }
    const dropped = round < MOST_ROUNDS ? short.slice(-1) : short;
    refused = [...refused, ...dropped.flatMap((gang) => refusalsOf(gang, schedule))];
    admitted = admitted.filter((gang) => !dropped.includes(gang));
  }
}
