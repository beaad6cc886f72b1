import { counted, type Paint, printable } from '../../cli/terminal.ts';
import { SECOND_MS } from '../../shared/model/time.ts';
import type { Census, Stage } from './stage.ts';

export interface Narrator {
  act(title: string): void;
  say(text: string): void;
  /** Passes on Joiner's own words until `check` holds, and then says how things stand. */
  until(what: string, check: (census: Census) => boolean): Promise<Census>;
}

export interface Audience {
  write(line: string): void;
  readonly paint: Paint;
}

/** True, but they would bury the story. */
const UNTOLD: readonly string[] = ['Registered', 'Unconsolidatable', 'DisruptionBlocked'];

/** A pod that Joiner says it cannot place will not be placed later, unless something else is still changing. */
const HOPELESS_AFTER_MS = 20 * SECOND_MS;

export const dollars = (pricePerHour: number): string => `$${pricePerHour.toFixed(3)} an hour`;

const describe = ({ running, waiting, nodes, machines, pricePerHour }: Census): string =>
  `${counted(running, 'pod')} running, ${waiting} waiting; ${counted(nodes, 'node')} on ${counted(machines, 'machine')}, at ${dollars(pricePerHour)}.`;

export function createNarrator(stage: Stage, { write, paint }: Audience): Narrator {
  const startedAt = stage.now();
  let told = 0;
  const line = (text: string): void => {
    const seconds = ((stage.now() - startedAt) / SECOND_MS).toFixed(1);
    write(`${paint('dim', `${seconds.padStart(6)}s`)}  ${text}`);
  };
  const passOnEvents = (): void => {
    for (const { reason, severity, message } of stage.events.slice(told)) {
      if (UNTOLD.includes(reason)) continue;
      line(`${paint(severity === 'Warning' ? 'yellow' : 'green', `${reason}:`)} ${printable(message)}`);
    }
    told = stage.events.length;
  };

  return {
    act: (title) => write(`\n${paint('bold', title)}`),
    say: (text) => line(printable(text)),
    async until(what, check) {
      let last = { text: '', since: stage.now() };
      await stage.until(what, () => {
        passOnEvents();
        const census = stage.census();
        if (check(census)) return true;
        const text = `${describe(census)} ${told}`;
        if (text !== last.text) last = { text, since: stage.now() };
        const booting = census.claims > census.nodes;
        const refusal = stage.events.findLast(({ reason }) => reason === 'FailedScheduling');
        if (refusal && census.waiting > 0 && !booting && stage.now() - last.since > HOPELESS_AFTER_MS) {
          throw new Error(`${describe(census)} ${printable(refusal.message)}`);
        }
        return false;
      });
      const census = stage.census();
      line(describe(census));
      return census;
    },
  };
}
