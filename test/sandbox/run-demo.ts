import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

const MAIN = fileURLToPath(new URL('../../sandbox/demo/main.ts', import.meta.url));

/** What `npm start` runs once it has its toolchain. `output` holds both streams so far. */
export function runDemo(args = [], input = '') {
  const child = spawn(process.execPath, [MAIN, ...args]);
  const demo = { child, output: '', code: once(child, 'close').then(([code]) => code) };
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (text) => {
      demo.output += text;
    });
  child.stdin.end(input);
  onTestFinished(() => void child.kill());
  return demo;
}
