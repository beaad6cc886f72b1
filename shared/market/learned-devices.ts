import { z } from 'zod';
import { device } from '../model/devices/device.ts';
import type { LearnedDevices } from '../model/devices/learned.ts';
import { canonicalJson } from '../model/digest.ts';
import { DAY_MS } from '../model/time.ts';
import type { Pass } from '../runtime/loop.ts';
import { recordType } from '../state/store.ts';

/** By `<NodePool>/<type>`. */
export const LEARNED_DEVICES = recordType('learned-devices', z.array(device).readonly());

/** After this, a driver's settings may have changed, and the catalog is believed again. */
const KEPT_MS = 7 * DAY_MS;

/** Keeps what nodes have published for when their pool has none, and gives what was kept before. */
export async function rememberDevices({ store, clock, logger }: Pass, seen: LearnedDevices): Promise<LearnedDevices> {
  const known = await store.list(LEARNED_DEVICES);
  const news = [...seen].filter(([key, devices]) => canonicalJson(devices) !== canonicalJson(known.get(key) ?? []));
  await Promise.all(
    news.map(([key, devices]) => store.put(LEARNED_DEVICES, key, devices, clock.now() + KEPT_MS)),
  ).catch((error: unknown) => logger.warn('Could not keep the devices that nodes publish', { error }));
  return known;
}
