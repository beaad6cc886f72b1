export interface BenchOptions {
  /** Add the runs that need a real control plane. */
  readonly live?: boolean;
  /** Only the cases whose name this matches. */
  readonly only?: RegExp;
  /** How much of a day is simulated. */
  readonly hours?: number;
  /** Files to run in place of the standard workloads. */
  readonly workload?: readonly string[];
  /** In place of each workload, one of the same kind for each seed. */
  readonly lookalike?: readonly string[];
  /** False to leave out the scale-down to half. */
  readonly halving?: boolean;
  /** The NodePool and its class for those files. */
  readonly pool?: string;
}

/** Measured values by name. One that is in `LIMITS` fails the run when it is above its limit. */
export type Figures = Readonly<Record<string, number>>;

/** Each file in `suites/` exports `run`, which prints its own table. */
export interface Suite {
  run(options: BenchOptions): Promise<Figures>;
}

export const isChosen = ({ only }: BenchOptions, name: string): boolean => only?.test(name) ?? true;

export function printTable(title: string, header: readonly string[], rows: readonly (readonly string[])[]): void {
  const widths = header.map((_, column) => Math.max(...[header, ...rows].map((row) => row[column]?.length ?? 0)));
  const line = (row: readonly string[]) =>
    row
      .map((cell, column) => (column === 0 ? cell.padEnd(widths[0] ?? 0) : cell.padStart(widths[column] ?? 0)))
      .join('  ');
  console.log(['', title, line(header), ...rows.map(line)].join('\n'));
}

export const show = (value = Number.NaN, digits = 3): string => (Number.isNaN(value) ? '-' : value.toFixed(digits));

export const geometricMean = (values: readonly number[]): number =>
  Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

export const median = (values: readonly number[]): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
