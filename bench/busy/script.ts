import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { seededRandom } from '../../shared/model/random.ts';
import { sumBy } from '../../shared/model/ranking.ts';
import { objectsIn } from '../cases.ts';
import { boundOf, lookalikeOf } from '../lookalikes.ts';

export interface Step {
  readonly atSeconds: number;
  readonly replicas: Readonly<Record<string, number>>;
  readonly rollOut: string;
}

/** Half an hour of a cluster that scales and rolls out all the time. */
export interface BusyScript {
  readonly name: string;
  readonly pool: readonly KubeObject[];
  readonly start: readonly KubeObject[];
  readonly steps: readonly Step[];
}

export const STEP_SECONDS = 30;
const STEPS = 60;
const SWING = 0.35;

const fileOf = (name: string): string => fileURLToPath(new URL(`../workloads/${name}`, import.meta.url));

/** The one that Karpenter was measured on. */
export const standardScript = (): BusyScript => ({
  name: 'standard',
  pool: objectsIn(fileOf('pools/capped.yaml')),
  start: objectsIn(fileOf('busy-start.json')),
  steps: readFileSync(fileOf('busy-steps.jsonl'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line)),
});

/** Other sizes of pod, and one whole swing that begins anywhere. Each step rescales about a third of the services. */
export function seededScript(seed: number): BusyScript {
  const random = seededRandom(seed);
  const standard = standardScript();
  const start = lookalikeOf(standard.start, seed);
  const services = start
    .filter(({ kind }) => kind === 'Deployment')
    .map(({ metadata, spec }) => ({ name: metadata.name ?? '', usual: Number(Object(spec).replicas) }));
  const phase = random() * 2 * Math.PI;
  const loadAt = (step: number) =>
    (1 + SWING * Math.sin(phase + (2 * Math.PI * step) / STEPS)) / (1 + SWING * Math.sin(phase));
  const steps = Array.from({ length: STEPS }, (_, step) => ({
    atSeconds: step * STEP_SECONDS,
    replicas: Object.fromEntries(
      services
        .filter(() => random() < 1 / 3)
        .map(({ name, usual }) => [name, Math.max(1, Math.round(usual * loadAt(step) * (0.95 + random() / 10)))]),
    ),
    rollOut: services[Math.floor(random() * services.length)]?.name ?? '',
  }));
  return { ...standard, name: `seed ${seed}`, start, steps };
}

/** The merge patch for each Deployment that a step changes. */
export function patchesOf({ atSeconds, replicas, rollOut }: Step): [name: string, patch: object][] {
  const template = { metadata: { annotations: { release: String(atSeconds) } } };
  return [
    ...Object.entries(replicas).map(([name, count]): [string, object] => [name, { spec: { replicas: count } }]),
    [rollOut, { spec: { template } }],
  ];
}

/** The mean of each step's own lower bound. */
export function meanBoundOf({ pool, start, steps }: BusyScript): number {
  const counts: Record<string, number> = {};
  const bounds = steps.map(({ replicas }) => {
    Object.assign(counts, replicas);
    const scaled = start.map((object) => {
      const count = counts[object.metadata.name ?? ''];
      return count === undefined ? object : { ...object, spec: { ...Object(object.spec), replicas: count } };
    });
    return boundOf([...pool, ...scaled]);
  });
  return sumBy(bounds, (bound) => bound) / bounds.length;
}
