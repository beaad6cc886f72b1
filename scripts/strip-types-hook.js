import { readFile } from 'node:fs/promises';
import { transform } from 'esbuild';

/** The Kubernetes client's HTTP stack does not load on Node 20, and Joiner never calls it. */
export function resolve(specifier, context, next) {
  if (specifier !== 'undici' || !context.parentURL?.includes('/@kubernetes/')) return next(specifier, context);
  return { url: 'data:text/javascript,export let Agent, ProxyAgent, fetch, FormData;', shortCircuit: true };
}

export async function load(url, context, next) {
  if (!url.endsWith('.ts')) return next(url, context);
  const { code } = await transform(await readFile(new URL(url)), { loader: 'ts', sourcefile: url });
  return { format: 'module', source: code, shortCircuit: true };
}
