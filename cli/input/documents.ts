import { CORE_SCHEMA, loadAll, mergeTag, YAMLException } from 'js-yaml';
import { type Document as Parsed, parseAllDocuments, visit, type YAMLError } from 'yaml';
import { describeProblem, InputError, type Problem } from '../../shared/model/input-error.ts';
import { LIMITS } from './limits.ts';
import { jsonPieces, lineAt, type Piece, yamlPieces } from './pieces.ts';
import type { Source } from './sources.ts';

export interface Document {
  readonly value: unknown;
  /** It may hold one value in many places. */
  readonly aliased: boolean;
  /** The file and line, which cost a scan to find. */
  where(): string;
}

const FAST = {
  schema: CORE_SCHEMA.withTags(mergeTag),
  maxDepth: LIMITS.depth,
  maxTotalMergeKeys: 20 * LIMITS.objectValues,
};

export const TOO_DEEP = {
  problem: `It nests more than the limit of ${LIMITS.depth} levels.`,
  fix: 'Flatten it, and check that no alias refers to itself.',
};
export const TOO_MANY_VALUES = {
  problem: `With its aliases written out, it passes the limit of ${LIMITS.objectValues.toLocaleString('en-US')} values in an object, or ${LIMITS.inputValues.toLocaleString('en-US')} in all.`,
  fix: 'Use fewer aliases within aliases.',
};

/** Every YAML or JSON document in a file. */
export function* documentsIn({ name, bytes }: Source, warn: (sentence: string) => void): Generator<Document> {
  for (const piece of jsonPieces(bytes) ?? yamlPieces(bytes)) {
    const at = (linesIn = 0): string => `${name}:${lineAt(bytes, piece.start) + linesIn}`;
    const text = textOf(bytes, piece, at);
    const aliased = text.includes('&') && text.includes('*');
    for (const value of parse(text, at, warn)) yield { value, aliased, where: at };
  }
}

function textOf(bytes: Buffer, { start, end }: Piece, at: () => string): string {
  if (end - start > LIMITS.objectBytes) {
    const fix = 'Give its objects as the items of a List, or as separate documents.';
    throw new InputError({ where: at(), problem: 'This document is larger than the limit of 64 MiB.', fix });
  }
  // Joining files with `cat` leaves byte order marks at the starts of lines.
  return bytes
    .toString('utf8', start, end)
    .replace(/^\ufeff/gm, '')
    .replace(/\r\n?/g, '\n');
}

/** Three parsers, each about ten times slower than the last, and more forgiving or better at saying what is wrong. */
function parse(text: string, at: (linesIn?: number) => string, warn: (sentence: string) => void): unknown[] {
  try {
    if (/^[{[]/.test(text)) return [JSON.parse(text)];
  } catch {
    // YAML's flow style, or JSON with a slip that YAML allows.
  }
  try {
    return loadAll(text, FAST);
  } catch (error) {
    const reason = error instanceof YAMLException ? error.reason : '';
    if (reason.includes('maxDepth')) throw new InputError({ where: at(), ...TOO_DEEP });
    if (reason.includes('maxTotalMergeKeys')) throw new InputError({ where: at(), ...TOO_MANY_VALUES });
    return parseWithCare(text, at, warn);
  }
}

/** Braces in a block or in quotes are some other program's template, such as Vault's or Prometheus's. Lines keep their numbers. */
function withoutQuotedText(text: string, documents: readonly Parsed[]): string {
  const pieces: string[] = [];
  let from = 0;
  for (const document of documents) {
    visit(document, {
      Scalar(_, { type, range }) {
        if (type === 'PLAIN' || !range || range[0] < from) return;
        pieces.push(text.slice(from, range[0]), text.slice(range[0], range[1]).replace(/[^\n]/g, ''));
        from = range[1];
      },
    });
  }
  return pieces.join('') + text.slice(from);
}

function parseWithCare(text: string, at: (linesIn?: number) => string, warn: (sentence: string) => void): unknown[] {
  const lines = text.split('\n');
  const documents = parseAllDocuments(text, { merge: true, logLevel: 'error' });
  const syntax = withoutQuotedText(text, documents);
  const template = syntax.split('\n').findIndex((line) => /^[^#"']*\{\{/.test(line));
  const fix = 'Render it first, as with "helm template CHART | joiner plan -f -".';
  const unrendered = { problem: 'This is a template, not yet YAML.', fix };
  if (template >= 0 && /\{\{-? *(\.Values|\.Release|\.Chart|include |if |range )/.test(syntax))
    throw new InputError({ where: at(template), ...unrendered });

  return documents.map((document) => {
    for (const error of document.errors) {
      const { line = 1, col = 1 } = error.linePos?.[0] ?? {};
      const fault = { where: at(line - 1), ...explain(error, lines[line - 1] ?? '', col) };
      // kubectl takes the last of a repeated key. At the top level that would lose a whole object.
      if (error.code !== 'DUPLICATE_KEY' || col === 1) throw new InputError(fault);
      warn(describeProblem(fault));
    }
    try {
      return document.toJS({ maxAliasCount: LIMITS.objectValues });
    } catch (cause) {
      const problem = `${cause instanceof Error ? cause.message : cause}.`;
      throw new InputError(
        { where: at(), problem, fix: 'Set each &anchor before its *alias, in the same document.' },
        { cause },
      );
    }
  });
}

function explain({ code, message }: YAMLError, line: string, column: number): Omit<Problem, 'where'> {
  if (code === 'DUPLICATE_KEY') {
    const problem = `The key "${line.slice(column - 1).split(':')[0]}" is given twice.`;
    return column === 1
      ? { problem, fix: 'Put a line of "---" between objects.' }
      : { problem, effect: 'The last one counts.', fix: 'Remove the other.' };
  }
  if (line.includes('\u00a0'))
    return { problem: 'The line holds a no-break space, as text from a web page can.', fix: 'Use a plain space.' };
  if (line.startsWith('```')) return { problem: 'This is a Markdown fence.', fix: 'Remove it, and the closing one.' };
  if (/^ *\t/.test(line)) return { problem: 'The line is indented with a tab.', fix: 'Indent with spaces.' };
  const fix = 'Check the indentation, quotes and brackets there.';
  return { problem: `This is not valid YAML or JSON: ${message.split(/ at line \d|\n/)[0]}.`, fix };
}
