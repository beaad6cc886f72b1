import type { Ec2 } from '../sandbox/aws/ec2/ec2.ts';
import type { KubeObject } from '../shared/model/kinds.ts';
import { sumBy } from '../shared/model/ranking.ts';
import { type EpochMs, SECOND_MS } from '../shared/model/time.ts';

export interface Metered {
  /** Dollars an hour, on average. An instance is paid for from its launch until it has terminated. */
  readonly bill: number;
  readonly evictions: number;
  readonly nodesBought: number;
  /** Seconds from a pod's creation to its binding. */
  readonly wait: { readonly mean: number; readonly p99: number };
}

export interface Meter {
  /** Give it every version of every pod, as a watch would. */
  see(pod: KubeObject): void;
  /** Call it at even intervals. */
  sample(): void;
  /** When each workload's pods were evicted, and from which node. */
  readonly evicted: readonly { readonly pod: KubeObject; readonly at: EpochMs }[];
  read(): Metered;
}

const wasEvicted = (pod: KubeObject): boolean =>
  Object(pod.status).conditions?.some(({ reason }: { reason?: string }) => reason === 'EvictionByEvictionAPI') ?? false;

/** Measures from outside, and takes nothing from Joiner's own reports. Daemons' pods are left out. */
export function startMeter(ec2: Ec2, now: () => EpochMs): Meter {
  const launchedBefore = ec2.everLaunched.length;
  const bills: number[] = [];
  const waits: number[] = [];
  const waiting = new Map<unknown, EpochMs>();
  const evicted = new Map<unknown, Meter['evicted'][number]>();
  return {
    get evicted() {
      return [...evicted.values()];
    },
    see(pod) {
      const { uid, ownerReferences, deletionTimestamp } = pod.metadata;
      if (JSON.stringify(ownerReferences ?? []).includes('"DaemonSet"')) return;
      if (wasEvicted(pod) && !evicted.has(uid)) evicted.set(uid, { pod, at: now() });
      const since = waiting.get(uid);
      if (!Object(pod.spec).nodeName) {
        if (deletionTimestamp) waiting.delete(uid);
        else waiting.set(uid, since ?? now());
      } else if (since !== undefined) {
        waits.push((now() - since) / SECOND_MS);
        waiting.delete(uid);
      }
    },
    sample: () => void bills.push(ec2.pricePerHour),
    read: () => ({
      bill: sumBy(bills, (bill) => bill) / bills.length,
      evictions: evicted.size,
      nodesBought: ec2.everLaunched.length - launchedBefore,
      wait: {
        mean: sumBy(waits, (wait) => wait) / waits.length,
        p99: waits.toSorted((a, b) => a - b)[Math.floor(waits.length * 0.99)] ?? 0,
      },
    }),
  };
}
