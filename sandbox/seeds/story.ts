import type { Random } from '../memory/random.ts';
import type { World, WorldOptions } from '../memory/world.ts';

/** Something that a user or a cloud does. It says what it did, or nothing if there was nothing to do it to. */
export type Happening = (world: World, random: Random) => string | undefined;

/** Brings a cluster, in calm weather, to the point where Joiner is about to make one kind of move. */
export type Prelude = (world: World, random: Random) => Promise<void>;

/** A term that the cluster's owner sets on its capacity. A seed may have any number of them. */
export interface Term {
  begin?(world: World, random: Random): void | Promise<void>;
  /** Puts it to the test, early in the storm. */
  readonly inStorm?: Happening;
  /** Sentences on how it is not met yet. */
  unrest?(world: World): string[];
}

/** What a seed plays out: a cluster to start from, and what may happen to it. */
export interface Story {
  /** A world that is held to the invariants from its first step. */
  begin(random: Random, options: WorldOptions): World;
  /** Each with its weight. */
  readonly happenings: Readonly<Record<string, readonly [Happening, number]>>;
  readonly preludes: Readonly<Record<string, Prelude>>;
  readonly terms?: Readonly<Record<string, Term>>;
  /** What users put right by hand after the storm, since Joiner rightly waits for them. */
  tidyUp?(world: World): void;
  /** Further signs that the world is not at rest, as sentences. */
  unrest?(world: World): string[];
}
