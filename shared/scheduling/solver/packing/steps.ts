/** Bounds a search by work and not by time, so that a slow machine gives the same answer. */
export interface Steps {
  /** One step is about one comparison of a pod with a node. */
  left: number;
}

/** How closely the choice of nodes is worked out. */
export interface Detail {
  /** Pods are averaged into this many classes. The simplex method's work grows with its cube. */
  readonly classes: number;
  /** Rounds of column generation for all the pods, and for those that each rounding leaves. */
  readonly firstRounds: number;
  readonly laterRounds: number;
}
