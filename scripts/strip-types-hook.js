import { readFile } from 'node:fs/promises';
import { transform } from 'esbuild';

export async function load(url, context, next) {
  if (!url.endsWith('.ts')) return next(url, context);
  const { code } = await transform(await readFile(new URL(url)), { loader: 'ts', sourcefile: url });
  return { format: 'module', source: code, shortCircuit: true };
}
