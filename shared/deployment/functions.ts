import { LOOPS } from '../../events/wake.ts';

export const FUNCTION_NAMES = [...LOOPS, 'interrupt'] as const;
export type FunctionName = (typeof FUNCTION_NAMES)[number];

export const byFunction = <Value>(make: (name: FunctionName) => Value): Record<FunctionName, Value> =>
  Object.fromEntries(FUNCTION_NAMES.map((name) => [name, make(name)])) as Record<FunctionName, Value>;

export interface FunctionSpec {
  /** Also the longest that its lease can last, so a crash stalls its loop for no longer than this. */
  readonly timeoutSeconds: number;
  readonly memoryMb: number;
  readonly batchSize: number;
  /** How often the schedule sends it a tick. */
  readonly tickMinutes?: number;
}

/** How each function runs, wherever it is hosted. 1,769 MB buys one whole core. */
export const FUNCTIONS: Readonly<Record<FunctionName, FunctionSpec>> = {
  relay: { timeoutSeconds: 900, memoryMb: 240, batchSize: 1, tickMinutes: 1 },
  provision: { timeoutSeconds: 30, memoryMb: 1769, batchSize: 10, tickMinutes: 1 },
  launch: { timeoutSeconds: 20, memoryMb: 1024, batchSize: 10, tickMinutes: 1 },
  disrupt: { timeoutSeconds: 60, memoryMb: 1769, batchSize: 10, tickMinutes: 1 },
  terminate: { timeoutSeconds: 20, memoryMb: 1024, batchSize: 10, tickMinutes: 1 },
  resolve: { timeoutSeconds: 90, memoryMb: 1024, batchSize: 10, tickMinutes: 1 },
  collect: { timeoutSeconds: 60, memoryMb: 1024, batchSize: 10, tickMinutes: 2 },
  interrupt: { timeoutSeconds: 20, memoryMb: 1024, batchSize: 10 },
};

/** AWS advises six timeouts, but a spot warning cannot wait that long for its second try. */
export const visibilitySeconds = (name: FunctionName): number => FUNCTIONS[name].timeoutSeconds + 5;

/** Deliveries before a message goes to the dead-letter queue. */
export const MAX_RECEIVES = 10;
