/** Lambda gives a whole core at this size, and a smaller function that share of one. */
const WHOLE_CORE_MB = 1769;

/** How much longer this much CPU time takes in a function of this size. */
export const addedByStretchMs = (cpuMs: number, memoryMb: number): number =>
  cpuMs * Math.max(0, WHOLE_CORE_MB / memoryMb - 1);
