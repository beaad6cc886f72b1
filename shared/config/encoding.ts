import { isUtf8 } from 'node:buffer';
import { InputError } from '../model/input-error.ts';
import { MIB } from '../model/resources.ts';

/** Well under the longest string that Node can hold. */
const PIECE_BYTES = 64 * MIB;

/** Without a byte order mark, UTF-16 shows by the zero half of its first character. */
function wideEncoding([first, second]: Buffer): string | undefined {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || (first === 0 && second !== 0) ? 'utf-16be' : undefined;
}

function transcode(raw: Buffer, encoding: string): Buffer {
  const decoder = new TextDecoder(encoding);
  const pieces: Buffer[] = [];
  for (let at = 0; at < raw.length; at += PIECE_BYTES) {
    pieces.push(Buffer.from(decoder.decode(raw.subarray(at, at + PIECE_BYTES), { stream: true })));
  }
  return Buffer.concat(pieces);
}

/** A text file however it was saved, as UTF-8 with no byte order mark. */
export function toUtf8(name: string, raw: Buffer): Buffer {
  // Text that is not UTF-8 is nearly always Windows-1252, in a comment or a description.
  const encoding = wideEncoding(raw) ?? (isUtf8(raw) ? undefined : 'windows-1252');
  const bytes = encoding ? transcode(raw, encoding) : raw;
  if (bytes.includes(0)) {
    throw new InputError({
      where: name,
      problem: 'It is not a text file.',
      fix: 'Give YAML or JSON, saved as UTF-8 or UTF-16.',
    });
  }
  return bytes.toString('utf8', 0, 3) === '\ufeff' ? bytes.subarray(3) : bytes;
}
