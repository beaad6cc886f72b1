import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export interface Program {
  /** Why it has ended, with the last of its log; undefined while it runs. */
  failure(): string | undefined;
  stop(): Promise<void>;
}

const LOG_TAIL_CHARS = 2000;

// The shell leaves behind a watcher on our pipe, so the program ends even if this process is killed outright.
const TETHER = 'exec 3<&0; (read _ <&3; kill -9 0) & exec "$@" 3<&- </dev/null';

export const locate = (name: string): string | undefined =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .map((directory) => join(directory, name))
    .find(existsSync);

/** Runs a program from PATH for no longer than this process lives. Flags are given without their dashes. */
export function startProgram(name: string, flags: Readonly<Record<string, string | number>>, logDir: string): Program {
  const logPath = join(logDir, `${name}.log`);
  const log = openSync(logPath, 'a');
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  const child = spawn('sh', ['-c', TETHER, 'sh', name, ...args], {
    detached: true,
    stdio: ['pipe', log, log],
    // A sandbox is short of CPU before it is short of memory, so Go collects its garbage less often.
    env: { PATH: process.env.PATH, GOGC: '300', ...(process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }) },
  });
  closeSync(log);
  const exited = once(child, 'exit');
  return {
    failure() {
      const end = child.exitCode ?? child.signalCode;
      if (end === null) return undefined;
      return `${name} ended (${end}):\n${readFileSync(logPath, 'utf8').slice(-LOG_TAIL_CHARS)}`;
    },
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
