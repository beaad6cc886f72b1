import { LIMITS } from './limits.ts';

/**
 * A stretch of a file that parses by itself. A large cluster's List is longer than any string can be,
 * so it is cut between its items.
 */
export interface Piece {
  readonly start: number;
  readonly end: number;
}

const [NEWLINE, QUOTE, BACKSLASH] = Buffer.from('\n"\\');
const [OPEN_MAP, CLOSE_MAP, OPEN_LIST, CLOSE_LIST] = Buffer.from('{}[]');

const isLarge = ({ start, end }: Piece): boolean => end - start > LIMITS.objectBytes;

/** Cuts `whole` before each line that starts with `prefix` and then a space or the line's end. */
function* cutBefore(bytes: Buffer, whole: Piece, prefix: string): Generator<Piece> {
  const within = bytes.subarray(0, whole.end);
  let start = whole.start;
  for (let at = within.indexOf(`\n${prefix}`, start); at >= 0; at = within.indexOf(`\n${prefix}`, at + 1)) {
    if ((within[at + 1 + prefix.length] ?? 0) > 0x20) continue;
    yield { start, end: at + 1 };
    start = at + 1;
  }
  yield { start, end: whole.end };
}

function* yamlItems(bytes: Buffer, list: Piece): Generator<Piece> {
  const head = /^items: *\r?\n( *)-\s/m.exec(bytes.toString('latin1', list.start, list.start + 4096));
  if (!head) return yield list;
  const items = [...cutBefore(bytes, list, `${head[1]}-`)].slice(1);
  const last = items.pop();
  yield* items;
  if (!last) return;
  // kubectl writes the List's own kind and metadata after its items.
  const trailer = bytes
    .toString('latin1', last.start, Math.min(last.end, last.start + LIMITS.objectBytes))
    .search(/\n[a-z]/);
  yield trailer < 0 ? last : { start: last.start, end: last.start + trailer };
}

export function* yamlPieces(bytes: Buffer): Generator<Piece> {
  for (const document of cutBefore(bytes, { start: 0, end: bytes.length }, '---')) {
    if (isLarge(document)) yield* yamlItems(bytes, document);
    else yield document;
  }
}

function endOfString(bytes: Buffer, opening: number): number {
  let at = opening + 1;
  while (at < bytes.length && bytes[at] !== QUOTE && bytes[at] !== NEWLINE) at += bytes[at] === BACKSLASH ? 2 : 1;
  return at;
}

/** The maps and lists that open `level` brackets deep. Undefined if the text is not a run of bracketed values. */
function bracketed(bytes: Buffer, whole: Piece, level: number): Piece[] | undefined {
  const found: Piece[] = [];
  let [depth, start] = [0, 0];
  for (let at = whole.start; at < whole.end; at++) {
    const byte = bytes[at] ?? 0;
    if (byte === OPEN_MAP || byte === OPEN_LIST) {
      if (depth++ === level) start = at;
    } else if (depth === 0) {
      if (byte > 0x20) return undefined;
    } else if (byte === QUOTE) at = endOfString(bytes, at);
    else if ((byte === CLOSE_MAP || byte === CLOSE_LIST) && --depth === level) found.push({ start, end: at + 1 });
  }
  return depth === 0 ? found : undefined;
}

/** One or more JSON values in a row, as kubectl and jq write them. Undefined for anything else. */
export const jsonPieces = (bytes: Buffer): Piece[] | undefined =>
  bracketed(bytes, { start: 0, end: bytes.length }, 0)?.flatMap((value) => {
    const items = isLarge(value) ? bracketed(bytes, value, bytes[value.start] === OPEN_LIST ? 1 : 2) : undefined;
    return items?.length ? items : value;
  });

export function lineAt(bytes: Buffer, offset: number): number {
  let line = 1;
  for (let at = bytes.indexOf('\n'); at >= 0 && at < offset; at = bytes.indexOf('\n', at + 1)) line++;
  return line;
}
