import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { html, Markup } from './page/markup.ts';

// An HTML parser drops carriage returns, which would break the script's hash on a Windows checkout.
export const readAsset = (url: URL): string => readFileSync(url, 'utf8').replaceAll('\r', '');

export interface PageParts {
  readonly title: string;
  /** When it is of. */
  readonly time: string;
  readonly body: Markup;
  readonly script: string;
}

/** One page that needs nothing else, and whose policy lets it load and run nothing else. */
export function pageOf({ title, time, body, script }: PageParts): string {
  const scriptHash = createHash('sha256').update(script).digest('base64');
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${scriptHash}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${new Markup(readAsset(new URL('./page/page.css', import.meta.url)))}</style>
</head>
<body>
<main>
<header><h1>${title}</h1><time>${time}</time></header>
${body}
</main>
<script type="module">${new Markup(script)}</script>
</body>
</html>
`.text;
}
