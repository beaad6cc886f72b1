import { execFile } from 'node:child_process';

export interface KubectlResult {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

export const kubectl = (args: readonly string[], stdin = ''): Promise<KubectlResult> =>
  new Promise((resolve) => {
    const options = { env: { PATH: process.env.PATH }, maxBuffer: 2 ** 30 };
    const child = execFile('kubectl', args, options, (_error, stdout, stderr) =>
      resolve({ code: child.exitCode ?? 1, stdout, stderr }),
    );
    // kubectl closes its input unread when it has no use for it.
    child.stdin?.on('error', () => {}).end(stdin);
  });

/** Gives standard output, or throws standard error. */
export async function mustRun(
  server: { kubectl: typeof kubectl },
  args: readonly string[],
  stdin?: string,
): Promise<string> {
  const { code, stdout, stderr } = await server.kubectl(args, stdin);
  if (code !== 0) throw new Error(stderr.trim());
  return stdout;
}

export const asList = (items: readonly object[]): string => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
