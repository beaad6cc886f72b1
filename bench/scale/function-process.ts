import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { z } from 'zod';
import { type BundleName, bundleFolder } from '../../infra/bundles/location.ts';

const usage = z.object({ wallMs: z.number(), cpuMs: z.number(), peakMib: z.number(), memoryMb: z.coerce.number() });
export type Usage = z.infer<typeof usage>;

/** A deployed bundle in a process of its own, so that its time and memory are its alone. */
export interface FunctionProcess {
  readonly logs: readonly string[];
  invoke(message: object, timeoutMs: number): Promise<Usage>;
  /** Since the last `invoke` began. */
  usage(): Promise<Usage>;
  stop(): void;
}

export async function startFunction(
  name: BundleName,
  memoryMb: number,
  env: Readonly<Record<string, string>>,
): Promise<FunctionProcess> {
  // The heap limits that Lambda's Node runtime derives from a function's memory.
  const execArgv = [
    `--max-old-space-size=${Math.floor(memoryMb * 0.9)}`,
    `--max-semi-space-size=${Math.floor(memoryMb * 0.05)}`,
    ...(process.env.JOINER_PROFILE ? ['--cpu-prof', `--cpu-prof-name=${name}-${Date.now()}.cpuprofile`] : []),
  ];
  const args = [join(bundleFolder(name), 'index.cjs'), `${memoryMb}`];
  const child = fork(new URL('function-runtime.js', import.meta.url), args, { env, execArgv, silent: true });
  const logs: string[] = [];
  for (const input of [child.stdout, child.stderr])
    if (input) createInterface(input).on('line', (line) => logs.push(line));
  const died = once(child, 'close').then(() =>
    Promise.reject(new Error(`${name} died:\n${logs.slice(-20).join('\n')}`)),
  );
  died.catch(() => {});

  async function ask(request?: object): Promise<Usage> {
    if (request) child.send(request);
    return usage.parse((await Promise.race([once(child, 'message'), died]))[0]);
  }
  await ask();
  return {
    logs,
    invoke: (message, timeoutMs) => ask({ body: JSON.stringify(message), timeoutMs }),
    usage: () => ask({}),
    stop: () => child.connected && child.disconnect(),
  };
}
