import { createReadStream, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { toUtf8 } from '../../shared/config/encoding.ts';
import { InputError } from '../../shared/model/input-error.ts';
import type { Host } from '../host.ts';
import { LIMITS } from './limits.ts';

export interface Source {
  readonly name: string;
  /** UTF-8, with no byte order mark. */
  readonly bytes: Buffer;
}

const MANIFEST = /\.(ya?ml|json)$/i;

const FILE_FAULTS: Readonly<Record<string, readonly [problem: string, fix: string]>> = {
  ENOENT: ['There is no such file or directory.', 'Check the path.'],
  EACCES: ['You may not read it.', 'Check its permissions.'],
};

const tooLarge = (where: string): InputError =>
  new InputError({
    where,
    problem: 'The input is larger than the limit of 2 GiB.',
    fix: 'Use "joiner snapshot", which leaves out what planning does not need.',
  });

function onFile<Result>(path: string, read: () => Result): Result {
  if (/^https?:\/\//.test(path)) {
    throw new InputError({
      where: path,
      problem: 'Joiner does not fetch URLs.',
      fix: 'Download it, or pipe it to "-f -".',
    });
  }
  try {
    return read();
  } catch (cause) {
    const { code = '', message } = cause as NodeJS.ErrnoException;
    const [problem, fix] = FILE_FAULTS[code] ?? [`It cannot be read (${message}).`, 'Check the path.'];
    throw new InputError({ where: path, problem, fix }, { cause });
  }
}

function filesIn(path: string, recursive: boolean, warn: (sentence: string) => void): string[] {
  const entries = onFile(path, () => readdirSync(path, { withFileTypes: true }))
    // Dot files are editors' locks, version control and macOS's "._" companions.
    .filter(({ name }) => !name.startsWith('.'))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  return entries.flatMap((entry) => {
    const inner = join(path, entry.name);
    if (!entry.isDirectory()) return MANIFEST.test(entry.name) ? inner : [];
    if (recursive) return filesIn(inner, true, warn);
    warn(`${inner}: This directory was not read. Add -R to read it too.`);
    return [];
  });
}

function expand(path: string, recursive: boolean, warn: (sentence: string) => void): string[] {
  if (path === '-' || !onFile(path, () => statSync(path)).isDirectory()) return [path];
  const files = filesIn(path, recursive, warn);
  if (files.length > 0) return files;
  const fix = 'Name a file, or add -R to look in its subdirectories.';
  throw new InputError({ where: path, problem: 'The directory has no .yaml, .yml or .json file.', fix });
}

async function drain(name: string, stream: AsyncIterable<Uint8Array>, mostBytes: number): Promise<Buffer> {
  const pieces: Uint8Array[] = [];
  let size = 0;
  for await (const piece of stream) {
    size += piece.length;
    if (size > mostBytes) throw tooLarge(name);
    pieces.push(piece);
  }
  return Buffer.concat(pieces);
}

/** The bytes behind each `-f`, one file at a time. */
export async function* readSources(
  host: Host,
  options: { readonly filename: readonly string[]; readonly recursive?: boolean },
  warn: (sentence: string) => void,
): AsyncGenerator<Source> {
  let allowance: number = LIMITS.inputBytes;
  for (const path of new Set(options.filename.flatMap((each) => expand(each, options.recursive ?? false, warn)))) {
    const name = path === '-' ? 'standard input' : path;
    const stats = path === '-' ? undefined : onFile(path, () => statSync(path));
    if (stats && stats.size > allowance) throw tooLarge(name);
    // A pipe, such as the shell's <(helm template), has no size until it ends.
    const raw = stats?.isFile()
      ? onFile(path, () => readFileSync(path))
      : await drain(name, stats ? createReadStream(path) : host.stdin, allowance);
    allowance -= raw.length;
    yield { name, bytes: toUtf8(name, raw) };
  }
}
