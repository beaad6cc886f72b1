import type { Holding } from '../../shared/manifests/manifest.ts';

/** What the management cluster holds in each layout. */
export const LAYOUTS = {
  single: [],
  hub: ['clusterApi'],
  'hub-with-pools': ['pools', 'clusterApi'],
} as const satisfies Record<string, readonly Holding[]>;
export type Layout = keyof typeof LAYOUTS;

/** What is left for the workload cluster. */
export const outsideHub = (inHub: readonly Holding[]): Holding[] =>
  (['nodes', 'pools', 'clusterApi'] as const).filter((holding) => !inHub.includes(holding));
