import { parse } from 'csv-parse/sync';
import { messageOf } from '../../shared/kube/kube.ts';
import { InputError } from '../../shared/model/input-error.ts';
import { HOUR_MS, utcTimeOf } from '../../shared/model/time.ts';
import type { Source } from '../input/sources.ts';

const MOST_HOURS = 10 * 366 * 24;

function rowsIn({ name, bytes }: Source): string[][] {
  try {
    return parse(bytes, {
      delimiter: [',', ';', '\t'],
      record_delimiter: ['\r\n', '\n', '\r'],
      trim: true,
      skip_empty_lines: true,
      skip_records_with_empty_values: true,
    });
  } catch (cause) {
    throw new InputError(
      {
        where: name,
        problem: `This is not a table: ${messageOf(cause)}.`,
        fix: 'Save it as CSV, with a point in each decimal.',
      },
      { cause },
    );
  }
}

/** Sums one column by the hour in the first. An hour with no row had no demand, and a commitment would have been paid all the same. */
export function hourlyDemand(source: Source, column: string | undefined): number[] {
  const [header = [], ...rows] = rowsIn(source);
  const refuse = (at: string, problem: string, fix: string) =>
    new InputError({ where: `${source.name}${at}`, problem, fix });
  const index = column === undefined ? header.findLastIndex((name) => name !== '') : header.indexOf(column);
  if (rows.length === 0 || header.length < 2 || /^\d/.test(header[0] ?? ''))
    throw refuse(
      '',
      'It needs a header, and rows of a time and an amount.',
      'Write "hour,dollars", then rows such as "2026-01-31T09:00:00Z,12.5".',
    );
  if (index < 0) throw refuse('', `It has no column "${column}".`, `Use one of ${header.slice(1).join(', ')}.`);
  const byHour = new Map<number, number>();
  for (const [at, row] of rows.entries()) {
    const [time = '', text = ''] = [row[0], row[index]];
    const hour = Math.floor(utcTimeOf(time) / HOUR_MS);
    if (Number.isNaN(hour))
      throw refuse(
        `: row ${at + 2}`,
        `"${time}" is not a time.`,
        'Begin each row below the header with one such as 2026-01-31T09:00:00Z.',
      );
    if (!/^\d*\.?\d+(e[+-]?\d+)?$/i.test(text))
      throw refuse(
        `: row ${at + 2}, ${header[index]}`,
        `"${text}" is not an amount.`,
        'Write a number such as 12.5, or name another --column.',
      );
    byHour.set(hour, (byHour.get(hour) ?? 0) + Number(text));
  }
  const hours = [...byHour.keys()].sort((a, b) => a - b);
  const length = (hours.at(-1) ?? 0) - (hours[0] ?? 0) + 1;
  if (length > MOST_HOURS)
    throw refuse('', 'Its times span more than the limit of ten years.', 'Check the first and the last.');
  return Array.from({ length }, (_, offset) => byHour.get((hours[0] ?? 0) + offset) ?? 0);
}
