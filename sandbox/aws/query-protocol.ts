import { NormalizedSchema } from '@smithy/core/schema';
import type { StaticOperationSchema } from '@smithy/types';
import { notImplemented, type Operations, type Service } from './call.ts';

/** EC2 has its own variant of the form-in, XML-out protocol that IAM and STS speak. */
type Dialect = 'ec2' | 'query';

/** A form's dotted keys as a tree: `Filter.1.Name` is `tree.Filter[1].Name`. */
interface Form {
  [key: string]: Form | string;
}

interface Member {
  readonly name: string;
  readonly formKey: string;
  readonly element: string;
  readonly schema: NormalizedSchema;
}

const XML = { 'content-type': 'text/xml' };
const ESCAPES: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/**
 * Wire names are irregular (`Subnets` travels as `subnetSet`), so they come from AWS's published model,
 * which each SDK package exports as `<Operation>$`.
 */
export function queryService(dialect: Dialect, model: object, operations: Operations): Service {
  return {
    deniedCode: dialect === 'ec2' ? 'UnauthorizedOperation' : 'AccessDenied',
    read(request) {
      if (request.command) {
        const { operation, input } = request.command;
        const perform = operations[operation] ?? notImplemented(operation);
        return {
          operation,
          run: (call) => ({ status: 200, headers: XML, body: '', output: copyOf(perform(input as never, call)) }),
        };
      }
      const form = parseForm(request.body.toString());
      const operation = String(form.Action);
      const perform = operations[operation] ?? notImplemented(operation);
      const [, , , , input, output]: StaticOperationSchema = Reflect.get(model, `${operation}$`);
      return {
        operation,
        run(call) {
          const result = perform(fromForm(NormalizedSchema.of(input), form, dialect) as never, call);
          const content = toXml(NormalizedSchema.of(output), result);
          const inner = dialect === 'ec2' ? content : element(`${operation}Result`, content);
          return { status: 200, headers: XML, body: element(`${operation}Response`, inner) };
        },
      };
    },
    writeError({ code, message, status }) {
      const error = element('Error', element('Code', code) + element('Message', escapeXml(message)));
      const body = dialect === 'ec2' ? element('Response', element('Errors', error)) : element('ErrorResponse', error);
      return { status, headers: XML, body };
    },
  };
}

/** As the wire would give it: nothing shared with the stand-in's state, and no undefined fields. */
function copyOf(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Date) return new Date(value);
  if (Array.isArray(value)) return value.map(copyOf);
  const copy: Record<string, unknown> = {};
  for (const [name, inner] of Object.entries(value)) if (inner !== undefined) copy[name] = copyOf(inner);
  return copy;
}

function parseForm(body: string): Form {
  const root: Form = {};
  for (const [key, value] of new URLSearchParams(body)) {
    const path = key.split('.');
    const last = path.pop() ?? '';
    let branch = root;
    for (const step of path) {
      branch[step] ??= {};
      branch = branch[step] as Form;
    }
    branch[last] = value;
  }
  return root;
}

const membersByShape = new WeakMap<object, readonly Member[]>();

function membersOf(struct: NormalizedSchema): readonly Member[] {
  const shape = struct.getSchema();
  if (typeof shape !== 'object') return [];
  const known = membersByShape.get(shape);
  if (known) return known;
  const members = [...struct.structIterator()].map(([name, schema]) => {
    const { xmlName = name, ec2QueryName } = schema.getMergedTraits();
    const formKey = String(ec2QueryName ?? xmlName.charAt(0).toUpperCase() + xmlName.slice(1));
    return { name, formKey, element: xmlName, schema };
  });
  membersByShape.set(shape, members);
  return members;
}

function fromForm(schema: NormalizedSchema, form: Form | string, dialect: Dialect): unknown {
  if (typeof form === 'string') {
    if (schema.isListSchema()) return [];
    if (schema.isNumericSchema()) return Number(form);
    if (schema.isTimestampSchema()) return new Date(form);
    return schema.isBooleanSchema() ? form === 'true' : form;
  }
  if (schema.isListSchema()) {
    const items = Object.values(dialect === 'ec2' ? form : (form.member ?? {}));
    const itemSchema = schema.getValueSchema();
    return items.map((item) => fromForm(itemSchema, item, dialect));
  }
  const struct: Record<string, unknown> = {};
  for (const { name, formKey, schema: inner } of membersOf(schema)) {
    const value = form[formKey];
    if (value !== undefined) struct[name] = fromForm(inner, value, dialect);
  }
  return struct;
}

function toXml(schema: NormalizedSchema, value: unknown): string {
  if (value instanceof Date) return value.toISOString();
  if (typeof value !== 'object' || value === null) return escapeXml(String(value));
  if (Array.isArray(value)) {
    const itemSchema = schema.getValueSchema();
    const name = itemSchema.getMergedTraits().xmlName ?? 'member';
    return value.map((item) => element(name, toXml(itemSchema, item))).join('');
  }
  let xml = '';
  for (const member of membersOf(schema)) {
    const inner: unknown = Reflect.get(value, member.name);
    if (inner !== undefined) xml += element(member.element, toXml(member.schema, inner));
  }
  return xml;
}

const element = (name: string, content: string): string => `<${name}>${content}</${name}>`;
const escapeXml = (text: string): string => text.replace(/[&<>"]/g, (character) => ESCAPES[character] ?? '');
