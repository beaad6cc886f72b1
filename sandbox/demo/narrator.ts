import { counted, type Paint, printable } from '../../cli/host.ts';
import type { Outgoing } from '../../events/outgoing.ts';
import type { Reason } from '../../events/report.ts';
import { SECOND_MS } from '../../shared/model/time.ts';
import type { Census } from './census.ts';
import type { Stage } from './stage.ts';

export interface Narrator {
  act(title: string): void;
  say(text: string): void;
  /** Waits a moment for Joiner's last words, which follow its deeds, and says how things stand. */
  sumUp(): Promise<void>;
  /** Passes on Joiner's own words until `check` holds. */
  until(what: string, check: (census: Census) => boolean): Promise<Census>;
}

export interface Audience {
  write(line: string): void;
  readonly paint: Paint;
}

/** True, but they would bury the story. */
const UNTOLD: readonly string[] = ['Initialized', 'Unconsolidatable', 'DisruptionBlocked'] satisfies Reason[];

/** What Joiner says that it cannot do will not be done later, unless something else is still changing. */
const HOPELESS: readonly string[] = ['FailedScheduling', 'NodeClassUnusable', 'NodePoolUnusable'] satisfies Reason[];
const HOPELESS_AFTER_MS = 20 * SECOND_MS;

const LAST_WORDS_MS = 300;

export const dollars = (pricePerHour: number): string => `$${pricePerHour.toFixed(3)} an hour`;

const describe = ({ running, waiting, nodes, machines, pricePerHour }: Census): string =>
  `${counted(running, 'pod')} running, ${waiting} waiting; ${counted(nodes, 'node')} on ${counted(machines, 'machine')}, at ${dollars(pricePerHour)}.`;

/** A message is written to stand beside its object, so it may not name it. */
function sentenceOf({ message, regarding }: Outgoing): string {
  const nodes = regarding.filter(({ kind }) => kind === 'Node').map(({ name }) => name);
  return printable(
    nodes.every((name) => message.includes(name)) || message.includes('NodeClaim')
      ? message
      : `${nodes.join(', ')}: ${message}`,
  );
}

export function createNarrator(stage: Stage, { write, paint }: Audience): Narrator {
  const startedAt = stage.now();
  let told = 0;
  const line = (text: string): void => {
    const seconds = ((stage.now() - startedAt) / SECOND_MS).toFixed(1);
    write(`${paint('dim', `${seconds.padStart(6)}s`)}  ${text}`);
  };
  const passOnEvents = (): void => {
    for (const event of stage.events.slice(told)) {
      if (UNTOLD.includes(event.reason)) continue;
      line(`${paint(event.severity === 'Warning' ? 'yellow' : 'green', `[${event.reason}]`)} ${sentenceOf(event)}`);
    }
    told = stage.events.length;
  };

  return {
    act: (title) => write(`\n${paint('bold', title)}`),
    say: (text) => line(printable(text)),
    async sumUp() {
      const heardAt = stage.now() + LAST_WORDS_MS;
      await stage.until('a moment', () => stage.now() >= heardAt);
      passOnEvents();
      line(describe(stage.census()));
    },
    async until(what, check) {
      let last = { text: '', since: stage.now() };
      await stage.until(what, () => {
        passOnEvents();
        const census = stage.census();
        if (check(census)) return true;
        const text = `${describe(census)} ${told}`;
        if (text !== last.text) last = { text, since: stage.now() };
        const booting = census.claims > census.nodes;
        const refusal = stage.events.findLast(({ reason }) => HOPELESS.includes(reason));
        if (
          refusal &&
          (census.waiting > 0 || census.readyPools === 0) &&
          !booting &&
          stage.now() - last.since > HOPELESS_AFTER_MS
        ) {
          throw new Error(`${describe(census)} ${printable(refusal.message)}`);
        }
        return false;
      });
      return stage.census();
    },
  };
}
