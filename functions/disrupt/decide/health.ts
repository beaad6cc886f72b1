import type { NodeCondition } from '../../../shared/model/node.ts';
import { MINUTE_MS, toTimestamp } from '../../../shared/model/time.ts';
import type { Due } from './expiry.ts';
import type { Member } from './inventory.ts';

/** How long a node may report each condition as False before it is replaced. */
const TOLERATED_MS: Readonly<Record<string, number>> = {
  Ready: 30 * MINUTE_MS,
  AcceleratedHardwareReady: 10 * MINUTE_MS,
  ContainerRuntimeReady: 30 * MINUTE_MS,
  KernelReady: 30 * MINUTE_MS,
  NetworkingReady: 30 * MINUTE_MS,
  StorageReady: 30 * MINUTE_MS,
};

const isBad = ({ type, status }: NodeCondition): boolean =>
  Object.hasOwn(TOLERATED_MS, type) && (status === 'False' || (type === 'Ready' && status === 'Unknown'));

export const isUnhealthy = ({ node }: Member): boolean => node?.conditions.some(isBad) ?? false;

export const readinessOf = ({ node }: Member): NodeCondition | undefined =>
  node?.conditions.find(({ type }) => type === 'Ready');

/** When the node has been unhealthy for too long. */
export function repairOf({ node }: Member): Due | undefined {
  const due = (node?.conditions ?? []).filter(isBad).map(({ type, status, since }) => ({
    at: since + (TOLERATED_MS[type] ?? 0),
    message: `Its ${type} condition has been ${status} since ${toTimestamp(since)}.`,
  }));
  return due.sort((a, b) => a.at - b.at)[0];
}
