import { Readable } from 'node:stream';
import type { Host } from '../../cli/host.ts';
import { runProgram } from '../../cli/program.ts';

interface Options extends Partial<Pick<Host, 'env' | 'outside' | 'signal'>> {
  /** Text, bytes, or objects to give as a List. */
  stdin?: string | Uint8Array | object[];
  tty?: boolean;
}

/** Runs the real command line in this process, with no home directory and so no kubeconfig of the user's. */
export async function runJoiner(args: string[], { stdin = '', env, tty, ...rest }: Options = {}) {
  const seen = { stdout: '', stderr: '' };
  const input = Array.isArray(stdin) ? JSON.stringify({ apiVersion: 'v1', kind: 'List', items: stdin }) : stdin;
  const output = (name: keyof typeof seen) => ({ isTTY: tty, write: (text: string) => (seen[name] += text) });
  const code = await runProgram(args, {
    stdin: Readable.from([Buffer.from(input)]),
    stdout: output('stdout'),
    stderr: output('stderr'),
    env: { HOME: '/nonexistent', ...env },
    ...rest,
  });
  return { code, ...seen, json: () => JSON.parse(seen.stdout) };
}
