/** What the page's script reads. Workloads and reasons are kept once and named by index, so that 5,000 nodes stay small. */
export interface PageData {
  readonly workloads: readonly (readonly [name: string, daemon: boolean])[];
  readonly reasons: readonly string[];
  readonly before: readonly PageNode[];
  readonly after: readonly PageNode[];
}

export type PageWorkload = readonly [workload: number, pods: number, millicores: number, memoryMib: number];

export interface PageNode {
  readonly name: string;
  /** Its type, capacity type, zone, pool and account. */
  readonly facts: readonly string[];
  readonly fate?: 'removed' | 'new';
  readonly pricePerHour?: number;
  /** The part of its price that no pod asks for. */
  readonly unusedPerHour: number;
  readonly millicores: number;
  readonly memoryMib: number;
  readonly workloads: readonly PageWorkload[];
  readonly reason: number;
}
