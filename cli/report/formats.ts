import { MEASURES } from '../../shared/history/formats.ts';
import { toTimestamp } from '../../shared/model/time.ts';
import {
  figuresOf,
  type LedgerFigures,
  type LedgerRow,
  type LedgerTotals,
  periodsOf,
  type ReportSpan,
  sumOfTotals,
  totalsOf,
} from './decide/figures.ts';
import { ledgerPage } from './ledger-page.ts';

/** Takes one cluster at a time, so that a fleet's rows are never all in memory. */
export interface ReportWriter {
  add(cluster: string, rows: readonly LedgerRow[]): void;
  end(): void;
}

type Write = (text: string) => void;

/** A spreadsheet would run a cell that starts like a formula, even inside quotes. */
function cell(text: string): string {
  const inert = /^[\s=+\-@]/.test(text) ? `'${text}` : text;
  return /[",;\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function csvWriter(write: Write): ReportWriter {
  write('cluster,period,pool,measure,name,amount,unit\n');
  const line = ({ cluster, period, pool, measure, name, amount }: LedgerRow) =>
    `${[cluster, period, pool, measure, name].map(cell)},${amount},${MEASURES[measure]}\n`;
  return { add: (_, rows) => write(rows.map(line).join('')), end() {} };
}

function jsonWriter(write: Write, { since, until, step }: ReportSpan): ReportWriter {
  const all: LedgerTotals[] = [];
  write(`{"version":1,"since":"${toTimestamp(since)}","until":"${toTimestamp(until)}","step":"${step}","clusters":[`);
  return {
    add(cluster, rows) {
      const totals = totalsOf(rows);
      const own = rows.map(({ cluster: _, ...row }) => ({ ...row, unit: MEASURES[row.measure] }));
      write(`${all.push(totals) > 1 ? ',' : ''}\n${JSON.stringify({ cluster, totals, rows: own })}`);
    },
    end: () => write(`\n],"totals":${JSON.stringify(sumOfTotals(all))}}\n`),
  };
}

function pageWriter(write: Write, span: ReportSpan): ReportWriter {
  const periods = periodsOf(span);
  const clusters = new Map<string, LedgerFigures>();
  return {
    add: (cluster, rows) => void clusters.set(cluster, figuresOf(rows, periods)),
    end: () => write(ledgerPage(span, clusters)),
  };
}

export const REPORT_WRITERS: Readonly<
  Record<'html' | 'csv' | 'json', (write: Write, span: ReportSpan) => ReportWriter>
> = {
  html: pageWriter,
  csv: csvWriter,
  json: jsonWriter,
};
