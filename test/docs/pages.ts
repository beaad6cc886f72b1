import { readdirSync, readFileSync } from 'node:fs';

export const PAGES = [
  'README.md',
  ...readdirSync('docs').flatMap((file) => (file.endsWith('.md') ? `docs/${file}` : [])),
];

export const textOf = (page: string) => readFileSync(page, 'utf8');

/** In a `sh` block every line is a command. A `console` block is one command and what it prints. */
export function commandsOf(page: string): { command: string; prints?: string }[] {
  return [...textOf(page).matchAll(/^ *```(sh|bash|shell|console)\n(.*?)^ *```/gms)].flatMap(([, language, block]) => {
    const lines = block.replaceAll(/\\\n\s*/g, '').split('\n');
    const bare = (line: string) => line.replace(/(^|\s)#.*/, '').trim();
    if (language !== 'console') return lines.flatMap((line) => (bare(line) ? { command: bare(line) } : []));
    return { command: bare(lines[0].replace(/^\$ /, '')), prints: lines.slice(1).join('\n').trim() };
  });
}
