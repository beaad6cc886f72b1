import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Worker } from 'node:worker_threads';
import { PACKAGE_ROOT } from '../../../infra/bundles/location.ts';

export interface FunctionConfig {
  readonly name: string;
  readonly arn: string;
  readonly codeFolder: string;
  /** `file.export`. */
  readonly handler: string;
  readonly timeoutSeconds: number;
  readonly memoryMb: number;
  /** All that the code finds in `process.env`. */
  readonly environment: Readonly<Record<string, string>>;
}

export interface Outcome {
  readonly result?: unknown;
  /** It threw, crashed, ran out of memory or timed out. */
  readonly error?: string;
}

export interface LambdaFunction {
  readonly config: FunctionConfig;
  /** Invocations under way. */
  readonly running: number;
  invoke(event: unknown): Promise<Outcome>;
  /** The CPU time that its living environments have used. */
  cpuMs(): Promise<number>;
  /** Ends every execution environment, mid-invocation or not. The next invocation starts cold. */
  kill(): Promise<void>;
}

const COMPILE_CACHE = join(PACKAGE_ROOT, '.cache', 'compiled');

/** Runs a deployed bundle as Lambda does: one invocation at a time in each environment, and more of them as needed. */
export function createFunction(config: FunctionConfig, log: (line: string) => void): LambdaFunction {
  const { name, arn, timeoutSeconds, memoryMb } = config;
  const [file, exportName] = config.handler.split('.');
  const path = join(config.codeFolder, `${file}.cjs`);
  const all = new Set<Worker>();
  const idle: Worker[] = [];
  let running = 0;

  async function coldStart(): Promise<Worker> {
    const worker = new Worker(new URL('./runtime.js', import.meta.url), {
      workerData: { path, exportName, compileCache: COMPILE_CACHE },
      env: { ...config.environment },
      execArgv: [],
      stdout: true,
      stderr: true,
      resourceLimits: { maxOldGenerationSizeMb: memoryMb },
    });
    all.add(worker);
    worker.on('error', (error) => log(`The runtime crashed: ${error instanceof Error ? error.stack : error}`));
    worker.on('exit', () => all.delete(worker));
    for (const input of [worker.stdout, worker.stderr]) createInterface({ input }).on('line', log);
    await nextMessage(worker);
    return worker;
  }

  async function run(event: unknown): Promise<Outcome> {
    const warm = idle.pop();
    const worker = warm && all.has(warm) ? warm : await coldStart();
    const timeoutMs = timeoutSeconds * 1000;
    const context = {
      functionName: name,
      functionVersion: '$LATEST',
      invokedFunctionArn: arn,
      memoryLimitInMB: String(memoryMb),
      awsRequestId: randomUUID(),
    };
    worker.postMessage({ event, context, timeoutMs });
    const timer = setTimeout(() => {
      log(`Task timed out after ${timeoutSeconds} seconds`);
      void worker.terminate();
    }, timeoutMs);
    const outcome = await nextMessage(worker).finally(() => clearTimeout(timer));
    idle.push(worker);
    return outcome;
  }

  return {
    config,
    get running() {
      return running;
    },
    async invoke(event) {
      running++;
      const outcome = await run(event).catch((error: unknown) => ({ error: String(error) }));
      running--;
      return outcome;
    },
    async cpuMs() {
      // One that has yet to start, or has just ended, cannot be asked.
      const usages = await Promise.all(
        [...all].map((worker) => worker.cpuUsage().catch(() => ({ user: 0, system: 0 }))),
      );
      return usages.reduce((sum, { user, system }) => sum + (user + system) / 1000, 0);
    },
    async kill() {
      idle.length = 0;
      await Promise.all([...all].map((worker) => worker.terminate()));
    },
  };
}

async function nextMessage(worker: Worker): Promise<Outcome> {
  const exited = new AbortController();
  const onExit = () => exited.abort();
  worker.once('exit', onExit);
  try {
    const [message] = await once(worker, 'message', { signal: exited.signal });
    return message;
  } catch (error) {
    throw exited.signal.aborted ? new Error('The execution environment ended.') : error;
  } finally {
    worker.off('exit', onExit);
  }
}
