import { z } from 'zod';
import type { StatePorts } from './backends/backends.ts';
import { createBlobs } from './store.ts';

export const IDENTITY_KEY = 'identity.json';

/** The UID of kube-system on each API server, as Joiner first found it. */
const identity = z.object({ version: z.literal(1), nodes: z.string(), pools: z.string(), clusterApi: z.string() });

export type Identity = z.infer<typeof identity>;

export async function readPin(ports: Pick<StatePorts, 'bucket'>, cluster: string): Promise<Identity | undefined> {
  const bytes = await createBlobs(ports.bucket, cluster).get(IDENTITY_KEY);
  return bytes && identity.parse(JSON.parse(Buffer.from(bytes).toString()));
}
