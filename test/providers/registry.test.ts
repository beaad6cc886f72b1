import { execFileSync } from 'node:child_process';
import { appendFileSync, cpSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';

it('scales a cluster with a provider that is one folder and one line', () => {
  const copy = mkdtempSync(join(tmpdir(), 'joiner-toy-'));
  onTestFinished(() => rmSync(copy, { recursive: true }));
  for (const path of ['package.json', 'events', 'shared', 'functions', 'sandbox', 'test/builders', 'test/providers']) {
    cpSync(path, join(copy, path), { recursive: true });
  }
  symlinkSync(resolve('node_modules'), join(copy, 'node_modules'));

  cpSync('test/providers/toy', join(copy, 'shared/providers/toy'), { recursive: true });
  appendFileSync(join(copy, 'shared/providers/registered.ts'), "export { toy } from './toy/definition.ts';\n");

  const output = execFileSync(process.execPath, ['test/providers/scale-with-toy.ts'], { cwd: copy, encoding: 'utf8' });
  expect(JSON.parse(output)).toEqual({
    up: { machines: 3, nodes: 3, waiting: 0 },
    down: { machines: 0, nodes: 0, waiting: 0 },
    errors: [],
  });
});
