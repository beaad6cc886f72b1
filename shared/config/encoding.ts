import { isUtf8 } from 'node:buffer';
import { InputError } from '../model/input-error.ts';

const BYTE_ORDER_MARKS: Readonly<Record<string, string>> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** A text file as UTF-8 with no byte order mark. As for kubectl, it is UTF-8 unless such a mark says otherwise. */
export function toUtf8(where: string, raw: Buffer): Buffer {
  const encoding = BYTE_ORDER_MARKS[raw.toString('hex', 0, 2)];
  try {
    // UTF-8 stays as bytes, since a cluster's dump can be longer than any string.
    const bytes = encoding ? Buffer.from(new TextDecoder(encoding, { fatal: true }).decode(raw)) : raw;
    if (isUtf8(bytes) && !bytes.includes(0)) return bytes.subarray(bytes.toString('hex', 0, 3) === 'efbbbf' ? 3 : 0);
  } catch {}
  const problem = 'It is not text in UTF-8, or in UTF-16 with a byte order mark.';
  throw new InputError({ where, problem, fix: 'Give YAML or JSON, saved as UTF-8.' });
}
