import { stripVTControlCharacters } from 'node:util';
import type { Connect } from '../shared/kube/connect.ts';
import type { AwsOverrides } from '../shared/platform/aws.ts';
import { type Clock, systemClock } from '../shared/platform/clock.ts';

export const EXIT = {
  ok: 0,
  /** Bad input, or a failure to do what was asked. */
  failed: 1,
  /** The command worked, and found something wrong: a pod with no place, or a failed check. */
  found: 2,
} as const;

interface Output {
  write(text: string): unknown;
  readonly isTTY?: boolean;
  readonly columns?: number;
}

/** All that a command knows of the process that runs it. */
export interface Host {
  readonly stdin: AsyncIterable<Uint8Array> & { readonly isTTY?: boolean };
  /** For results alone. */
  readonly stdout: Output;
  /** For warnings, progress and errors. */
  readonly stderr: Output;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Another way to reach the world than the real one. */
  readonly outside?: { readonly clock?: Clock; readonly aws?: AwsOverrides; readonly connect?: Connect };
  /** Ends a command that would otherwise run for ever. */
  readonly signal?: AbortSignal;
  exitCode?: number | string | null | undefined;
}

export const clockOf = ({ outside }: Host): Clock => outside?.clock ?? systemClock;

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 } as const;
export type Paint = (style: keyof typeof CODES, text: string) => string;

/** Colour only on a terminal, and never with NO_COLOR set. */
export function painter(host: Host, stream: 'stdout' | 'stderr' = 'stdout'): Paint {
  const colour = host[stream].isTTY && !host.env.NO_COLOR && host.env.TERM !== 'dumb';
  return (style, text) => (colour ? `\x1b[${CODES[style]}m${text}\x1b[0m` : text);
}

/** Names come from other people's files, and must not move the cursor. */
export const printable = (text: string): string => text.replace(/[^\P{Cc}\n]/gu, '?');

const CLEAR_LINE = '\r\x1b[K';

/** One line that the next replaces, shown only on a terminal. Empty text clears it. */
export function progress(host: Host, text: string): void {
  if (host.stderr.isTTY) host.stderr.write(CLEAR_LINE + printable(text).slice(0, (host.stderr.columns || 80) - 1));
}

export function complain(host: Host, level: 'Error' | 'Warning', sentence: string): void {
  progress(host, '');
  const label = painter(host, 'stderr')(level === 'Error' ? 'red' : 'yellow', `${level}:`);
  host.stderr.write(`${label} ${printable(sentence)}\n`);
}

const widthOf = (cell: string): number => stripVTControlCharacters(cell).length;
const NUMERIC = /^[-+]?\$?[\d,.]+%?$|^-?$/;

/** Columns as kubectl sets them out, with those of numbers aligned right. */
export function table(header: readonly string[], rows: readonly (readonly string[])[], paint: Paint): string[] {
  const columns = header.map((title, index) => ({
    width: rows.reduce((widest, row) => Math.max(widest, widthOf(row[index] ?? '')), title.length),
    numeric: rows.every((row) => NUMERIC.test(stripVTControlCharacters(row[index] ?? ''))),
  }));
  const line = (cells: readonly string[]): string =>
    columns
      .map(({ width, numeric }, index) => {
        const cell = cells[index] ?? '';
        const gap = ' '.repeat(width - widthOf(cell));
        return numeric ? gap + cell : cell + gap;
      })
      .join('  ')
      .trimEnd();
  return [paint('dim', line(header)), ...rows.map(line)];
}

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
