import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { InputError } from '../shared/model/input-error.ts';

/** Lists what the last run wrote, so that the next removes those files and no others. */
const RECORD = '.joiner-files';

/** Replaces what an earlier run wrote to a folder. It refuses before it would write over a file of the user's. */
export function writeFolder(folder: string, files: ReadonlyMap<string, string | Uint8Array>): void {
  const refusal = (where: string, problem: string) =>
    new InputError({ where, problem, fix: 'Name a new or empty folder.' });
  if (existsSync(folder) && !statSync(folder).isDirectory()) throw refusal(folder, 'It is a file.');

  const record = join(folder, RECORD);
  const isInside = (path: string) => !['', '..'].includes(relative(folder, join(folder, path)).split(sep)[0] ?? '');
  const earlier = new Set(existsSync(record) ? readFileSync(record, 'utf8').split(/\r?\n/).filter(isInside) : []);
  const taken = [...files.keys()].find((path) => !earlier.has(path) && existsSync(join(folder, path)));
  if (taken) throw refusal(join(folder, taken), 'Joiner did not write this file, and would write over it.');

  for (const path of earlier) rmSync(join(folder, path), { force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(record, `${[...files.keys()].join('\n')}\n`);
  for (const [path, contents] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), contents);
  }
}
