import { digest } from '../../../model/digest.ts';
import { UserDataError } from './bootstrap.ts';

/** One part of a multipart document. Both halves are kept as they were written, whatever their encoding. */
export interface MimePart {
  readonly headers: string;
  readonly body: string;
}

export const SHELL_SCRIPT = 'text/x-shellscript; charset="us-ascii"';

export const mimePart = (contentType: string, body: string): MimePart => ({
  headers: `Content-Type: ${contentType}`,
  body,
});

export const isMime = (text: string): boolean => /^\s*(MIME-Version|Content-Type):/i.test(text);

export const contentTypeOf = ({ headers }: MimePart): string =>
  /^Content-Type:\s*(.*)$/im.exec(headers.replace(/\n[ \t]+/g, ' '))?.[1] ?? 'text/plain';

function partOf(lines: readonly string[]): MimePart {
  const blank = lines.findIndex((line) => line.trim() === '');
  const headers = blank < 0 ? lines : lines.slice(0, blank);
  const stray = headers.find((line) => !/^([\w-]+:|[ \t])/.test(line));
  if (stray !== undefined) {
    throw new UserDataError(
      `It is MIME, but ${JSON.stringify(stray.slice(0, 40))} stands among the headers.`,
      'Leave an empty line between the headers and the content of each part.',
    );
  }
  return { headers: headers.join('\n'), body: lines.slice(headers.length + 1).join('\n') };
}

/** The leaves of a part. nodeadm does not look inside nested multiparts, so they are flattened. */
function leavesOf(part: MimePart): MimePart[] {
  const contentType = contentTypeOf(part);
  if (!/^multipart\//i.test(contentType)) return [part];
  const [, quoted, bare] = /boundary=(?:"([^"]+)"|([^\s;]+))/i.exec(contentType) ?? [];
  const delimiter = `--${quoted ?? bare}`;
  const sections: string[][] = [];
  for (const line of part.body.split('\n')) {
    if (line.trimEnd() === `${delimiter}--`) break;
    if (line.trimEnd() === delimiter) sections.push([]);
    else sections.at(-1)?.push(line);
  }
  if (sections.length === 0) {
    throw new UserDataError(
      'It is multipart MIME, but no line matches the boundary in its Content-Type.',
      'Start each part with "--" and the boundary, and write the YAML block with "|", not ">".',
    );
  }
  // People often end with a plain delimiter in place of the closing one, which leaves an empty section.
  return sections.filter((lines) => lines.join('').trim() !== '').flatMap((lines) => leavesOf(partOf(lines)));
}

export function parseMime(text: string): MimePart[] {
  const document = partOf(text.trimStart().split(/\r?\n/));
  if (!/^Content-Type:/im.test(document.headers)) {
    throw new UserDataError(
      'It is MIME, but has no Content-Type header on a line of its own.',
      'Add one, and write the YAML block with "|", not ">".',
    );
  }
  return leavesOf(document);
}

export function formatMime(parts: readonly MimePart[]): string {
  // Drawn from the content, the boundary is the same for the same parts and does not occur inside them.
  const boundary = `joiner-${digest(parts)}`;
  return [
    'MIME-Version: 1.0',
    `Content-Type: multipart/mixed; boundary="${boundary}"`,
    '',
    ...parts.flatMap(({ headers, body }) => [`--${boundary}`, ...(headers ? [headers] : []), '', body]),
    `--${boundary}--`,
    '',
  ].join('\n');
}

/** Text that is not MIME: a script, unless it says that it is for cloud-init. */
export const plainPart = (text: string): MimePart =>
  mimePart(text.startsWith('#cloud-config') ? 'text/cloud-config' : SHELL_SCRIPT, text);
