/** Bounds a search by work and not by time, so that a slow machine gives the same answer. */
export interface Steps {
  /** One step is about one comparison of a pod with a node. */
  left: number;
}
