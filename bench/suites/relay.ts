import { MAX_CLUSTERS_A_RELAY, relayMemoryFor } from '../../shared/config/relay-size.ts';
import { measureSharedRelay } from '../scale/shared-relay.ts';
import { type Figures, printTable, show } from '../suite.ts';

/** Whether a full relay fits in the memory that the cost model charges it for. */
export async function run(): Promise<Figures> {
  const { steps, objectsEach } = await measureSharedRelay();
  const memoryMb = relayMemoryFor(MAX_CLUSTERS_A_RELAY);
  printTable(
    `One relay of ${memoryMb} MB, with ${MAX_CLUSTERS_A_RELAY} clusters of ${objectsEach} objects`,
    ['step', 'seconds', 'CPU', 'MiB'],
    Object.entries(steps).map(([step, { wallMs, cpuMs, peakMib }]) => [
      step,
      show(wallMs / 1000, 1),
      show(cpuMs / 1000, 1),
      show(peakMib, 0),
    ]),
  );
  return {
    'a full relay: peak ÷ its memory': Math.max(...Object.values(steps).map(({ peakMib }) => peakMib)) / memoryMb,
  };
}
