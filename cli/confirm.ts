import { InputError } from '../shared/model/input-error.ts';
import type { Host } from './host.ts';

/** Returns only if the user agrees, at the prompt or beforehand with --yes. */
export async function confirm(host: Host, question: string, { yes }: { readonly yes?: boolean }): Promise<void> {
  if (yes) return;
  if (!host.stdin.isTTY) {
    const problem = `There is no terminal to ask: ${question}`;
    throw new InputError({ where: '--yes', problem, fix: 'Add --yes to agree.' });
  }
  host.stderr.write(`${question} [y/N] `);
  for await (const typed of host.stdin) {
    if (/^y(es)?$/i.test(Buffer.from(typed).toString().trim())) return;
    break;
  }
  throw new Error('Stopped, with nothing changed.');
}
