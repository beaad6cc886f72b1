import { didYouMean, InputError } from '../../shared/model/input-error.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { isRecord } from '../../shared/model/kubernetes/parse.ts';
import type { Host } from '../host.ts';
import { progress } from '../host.ts';
import { type Document, documentsIn, TOO_DEEP, TOO_MANY_VALUES } from './documents.ts';
import { LIMITS } from './limits.ts';
import { readSources } from './sources.ts';

export interface FileObject {
  readonly file: string;
  readonly object: KubeObject & { readonly apiVersion: string; readonly kind: string };
}

export interface FileOptions {
  readonly filename: readonly string[];
  readonly recursive?: boolean;
}

/** Every object in the files, with Lists opened and nulls gone, as `kubectl apply` would see them. */
export async function* readObjects(
  host: Host,
  options: FileOptions,
  warn: (sentence: string) => void,
): AsyncGenerator<FileObject> {
  let values = 0;
  let empty = true;
  for await (const source of readSources(host, options, warn)) {
    progress(host, `Reading ${source.name}...`);
    for (const document of documentsIn(source, warn)) {
      empty &&= document.value === null;
      const sizes = document.aliased ? new Map<object, number>() : undefined;
      for (const item of itemsOf(document.value, document, { left: LIMITS.objectValues })) {
        const size = tidy(item, document, sizes);
        values += size;
        // A CRD's own schema can be large, but only by what its text holds.
        if ((document.aliased && size > LIMITS.objectValues) || values > LIMITS.inputValues) {
          throw new InputError({ where: document.where(), ...TOO_MANY_VALUES });
        }
        yield { file: source.name, object: asObject(item, document) };
      }
    }
  }
  progress(host, '');
  // Most often a command that was piped in has failed, which must not pass for a plan with nothing to do.
  if (empty)
    throw new InputError({
      where: options.filename.join(', ').replace(/^-$/, 'standard input'),
      problem: 'It holds no objects.',
      fix: 'Check the path, or the command that wrote it.',
    });
}

function itemsOf(value: unknown, document: Document, budget: { left: number }, depth = 0): unknown[] {
  if (depth > LIMITS.depth) throw new InputError({ where: document.where(), ...TOO_DEEP });
  if (budget.left-- <= 0) throw new InputError({ where: document.where(), ...TOO_MANY_VALUES });
  if (value === null || value === undefined) return [];
  if (Array.isArray(value)) return value.flatMap((item) => itemsOf(item, document, budget, depth + 1));
  if (!isRecord(value)) return [value];
  const { apiVersion, kind, items } = value;
  if (Object.keys(value).length === 0) return [];
  if (typeof kind !== 'string' || !(kind === 'List' || (kind.endsWith('List') && 'items' in value))) return [value];
  const inner = itemsOf(items, document, budget, depth + 1);
  // The items of an API server's PodList do not repeat their kind.
  return kind === 'List'
    ? inner
    : inner.map((item) => (isRecord(item) ? { apiVersion, kind: kind.slice(0, -4), ...item } : item));
}

/** Drops nulls in place and counts values. With `sizes`, what an alias repeats is counted but not walked again. */
function tidy(value: unknown, document: Document, sizes: Map<object, number> | undefined, depth = 0): number {
  if (typeof value !== 'object' || value === null) return 1;
  if (depth > LIMITS.depth) throw new InputError({ where: document.where(), ...TOO_DEEP });
  let size = sizes?.get(value);
  if (size !== undefined) return size;
  size = 1;
  if (Array.isArray(value) && value.includes(null))
    value.splice(0, value.length, ...value.filter((item) => item !== null));
  for (const [key, inner] of Object.entries(value)) {
    if (inner === null) Reflect.deleteProperty(value, key);
    else size += tidy(inner, document, sizes, depth + 1);
  }
  sizes?.set(value, size);
  return size;
}

function asObject(item: unknown, document: Document): FileObject['object'] {
  const refuse = (problem: string, fix: string): InputError =>
    new InputError({ where: document.where(), problem, fix });
  if (!isRecord(item)) {
    throw refuse(
      `${JSON.stringify(String(item).slice(0, 60))} is not a Kubernetes object.`,
      'Give manifests, or the output of "kubectl get -o yaml".',
    );
  }
  const { apiVersion, kind } = item;
  const metadata = isRecord(item.metadata) ? item.metadata : {};
  if (typeof apiVersion === 'string' && typeof kind === 'string') return { ...item, apiVersion, kind, metadata };
  const lacking = typeof kind === 'string' ? 'apiVersion' : 'kind';
  const slip = Object.keys(item).find((key) => didYouMean(key, [lacking]));
  const subject = typeof metadata.name === 'string' ? `The object "${metadata.name}"` : 'This document';
  throw refuse(
    `${subject} has no ${lacking}.`,
    slip ? `Rename "${slip}" to "${lacking}".` : 'Add it, or leave the file out if it is not a manifest.',
  );
}
