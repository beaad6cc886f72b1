import { afterAll, describe, expect, it } from 'vitest';
import { commandsFor } from './commands.ts';
import { openShell } from './shell.ts';

const shell = openShell();
afterAll(shell.close);

describe("the manual's commands", () => {
  it('each have a place to run', () => {
    expect(commandsFor(undefined)).toEqual([]);
  });

  it.for(commandsFor('files'))('$command', async ({ command, prints }) => {
    const { code, stdout, stderr } = await shell.start(command).ended;

    expect(code, stderr).toBe(0);
    if (prints) expect(stdout.trim()).toBe(prints);
  });

  it.for(commandsFor('checkout'))('$command', { tags: 'slow' }, async ({ command, prints }) => {
    const { code, stdout, stderr } = await shell.start(command, '.').ended;

    expect(code, stderr).toBe(0);
    if (prints) expect(stdout.trim()).toBe(prints);
  });
});
