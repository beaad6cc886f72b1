import { crc32, deflateRawSync } from 'node:zlib';

const u16 = (...values: number[]): Buffer => Buffer.from(values.flatMap((value) => [value & 0xff, value >>> 8]));
const u32 = (...values: number[]): Buffer => u16(...values.flatMap((value) => [value & 0xffff, value >>> 16]));

const SIGNATURE = { file: 0x04034b50, directory: 0x02014b50, end: 0x06054b50 };
const VERSION = 20;
const MADE_ON_UNIX = 3 << 8;
const DEFLATE = 8;
/** A fixed date, so that the same bundle makes the same archive. */
const FIRST_OF_1980 = 0x21;
/** Lambda runs a function as another user than the file's owner. */
const READABLE_FILE = 0o100644 * 2 ** 16;

/** A ZIP archive of one file, which is all that a bundle is. */
export function zipOf(name: string, contents: Uint8Array): Buffer {
  const [path, data] = [Buffer.from(name), deflateRawSync(contents)];
  const header = Buffer.concat([
    u16(VERSION, 0, DEFLATE, 0, FIRST_OF_1980),
    u32(crc32(contents), data.length, contents.length),
    u16(path.length, 0),
  ]);
  const file = Buffer.concat([u32(SIGNATURE.file), header, path, data]);
  const directory = Buffer.concat([
    u32(SIGNATURE.directory),
    u16(MADE_ON_UNIX | VERSION),
    header,
    u16(0, 0, 0),
    u32(READABLE_FILE, 0),
    path,
  ]);
  return Buffer.concat([
    file,
    directory,
    u32(SIGNATURE.end),
    u16(0, 0, 1, 1),
    u32(directory.length, file.length),
    u16(0),
  ]);
}
