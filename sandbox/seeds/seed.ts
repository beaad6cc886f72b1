import type { World } from '../memory/world.ts';
import type { Sabotage } from './sabotage.ts';

const BUG = /"name":"(TypeError|ReferenceError|RangeError|SyntaxError|ZodError)"/;

export type Say = (what: string) => void;

/** What both kinds of seed take. */
export interface SeedOptions {
  /** Seeds of the service kind run on EC2 alone. @default 'ec2' */
  readonly provider?: 'ec2' | 'cluster-api';
  readonly sabotage?: Sabotage;
  readonly shortcut?: boolean;
  /** The names of faults, happenings, hazards or a prelude to include, whatever the seed draws. */
  readonly with?: readonly string[];
  /** Called with the world before time starts, and gives the function that hears what is done to it. */
  readonly narrate?: (world: World) => Say;
}

export interface SeedResult {
  readonly world: World;
  readonly failure?: string;
}

/** What no seed may leave behind, as sentences. */
export function leftovers(world: World): string[] {
  return [
    ...world.deadLetters.map(({ queue, body }) => `A message for ${queue} was dead-lettered: ${body}`),
    ...world.hub.logs.filter((line) => BUG.test(line)).map((line) => `A function hit a bug: ${line}`),
  ];
}
