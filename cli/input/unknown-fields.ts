import * as models from '@kubernetes/client-node/dist/gen/models/all.js';
import { CUSTOM_KINDS } from '../../shared/config/manifests/crds.ts';
import type { Problem } from '../../shared/model/input-error.ts';
import { nearest } from '../../shared/model/input-error.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { type Outline, outlineOf } from '../../shared/model/kubernetes/outline.ts';
import { formatPath, isRecord } from '../../shared/model/kubernetes/parse.ts';
import { memo } from '../../shared/model/memo.ts';

type Model = { attributeTypeMap?: readonly { baseName: string; type: string }[] } | undefined;

const modelOutlines = new Map<string, Outline>();

/** The client library's generated models know every field of Kubernetes' own kinds. */
function modelOutline(type: string): Outline {
  const item = /^Array<(.+)>$/.exec(type)?.[1];
  if (item) return { items: modelOutline(item) };
  const model: Model = Reflect.get(models, type);
  if (!model?.attributeTypeMap) return { isBoolean: type === 'boolean' };
  const fieldsOf = () => model.attributeTypeMap?.map((field) => [field.baseName, modelOutline(field.type)] as const);
  return memo(modelOutlines, type, () => ({ fields: new Map(fieldsOf()) }));
}

const CUSTOM_OUTLINES = new Map(
  CUSTOM_KINDS.map(({ kind, schema }): [string | undefined, Outline] => {
    const common = [
      ['apiVersion', {}],
      ['kind', {}],
      ['metadata', modelOutline('V1ObjectMeta')],
    ] as const;
    return [kind.kind, { fields: new Map([...(outlineOf(schema).fields ?? []), ...common]) }];
  }),
);

const outlineOfKind = (kind?: string): Outline => CUSTOM_OUTLINES.get(kind) ?? modelOutline(`V1${kind}`);

/** YAML 1.1, which kubectl reads, has these spellings too. */
const YES = /^(y|yes|on)$/i;
const NO = /^(n|no|off)$/i;

type Path = readonly (string | number)[];

/** Where else in this kind a field of that name belongs, nearest the top first. */
function homeOf(field: string, root: Outline): string | undefined {
  const queue: [Outline, string][] = [[root, '']];
  for (const [{ fields, items }, path] of queue) {
    if (items) queue.push([items, `${path}[]`]);
    if (fields?.has(field)) return path.slice(1) || 'the top level';
    for (const [name, inner] of fields ?? [])
      if (name !== 'status' && name !== 'metadata') queue.push([inner, `${path}.${name}`]);
  }
  return undefined;
}

function adviceFor(field: string, siblings: Iterable<string>, root: Outline): string {
  const home = homeOf(field, root);
  if (home) return `Check its indentation: there is such a field under ${home}.`;
  const meant = nearest(field, siblings);
  return meant ? `Did you mean "${meant}"?` : 'Remove it.';
}

/** Fields that the object's kind does not have, each `where` a path. On the way it reads "yes" and "no" as kubectl does. */
export function unknownFields(object: KubeObject, root: Outline = outlineOfKind(object.kind)): Problem[] {
  const found: Problem[] = [];
  function visit(value: unknown, { fields, items }: Outline, path: Path): void {
    if (items && Array.isArray(value))
      for (const [index, item] of value.entries()) visit(item, items, [...path, index]);
    if (!fields || !isRecord(value)) return;
    for (const [name, inner] of Object.entries(value)) {
      const outline = fields.get(name);
      // A status is the server's own writing, and "x-" marks a place to keep anchors.
      if (path.length === 0 && (name === 'status' || name.startsWith('x-'))) continue;
      if (!outline) {
        const fix = adviceFor(name, fields.keys(), root);
        const problem = 'There is no such field, so it has no effect.';
        found.push({ where: formatPath([...path, name]), problem, fix });
      } else if (typeof inner === 'object') visit(inner, outline, [...path, name]);
      else if (outline.isBoolean && (YES.test(`${inner}`) || NO.test(`${inner}`))) value[name] = YES.test(`${inner}`);
    }
  }
  visit(object, root, []);
  return found;
}
