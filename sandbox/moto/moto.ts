import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort, LOOPBACK } from '../live/loopback.ts';
import { locate, startProgram } from '../live/programs.ts';
import { until } from '../live/until.ts';

export interface Moto {
  /** Serves every AWS service, for any credentials. */
  readonly url: string;
  readonly port: number;
  stop(): Promise<void>;
}

export const hasMoto = (): boolean => locate('moto_server') !== undefined;

/** An AWS emulator that owes nothing to this project's own stand-ins. */
export async function startMoto(): Promise<Moto> {
  const directory = mkdtempSync(join(tmpdir(), 'joiner-moto-'));
  const port = await freePort();
  const url = `http://${LOOPBACK}:${port}`;
  const program = startProgram('moto_server', { host: LOOPBACK, port }, directory);
  const stop = async (): Promise<void> => {
    await program.stop();
    rmSync(directory, { recursive: true, force: true });
  };
  try {
    await until('moto to answer', async () => {
      const failure = program.failure();
      if (failure) throw new Error(failure);
      return (await fetch(`${url}/moto-api/data.json`).catch(() => undefined))?.ok;
    });
  } catch (error) {
    await stop();
    throw error;
  }
  return { url, port, stop };
}
