import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** Undefined where none is installed, and the tests of pages are skipped. */
export const executablePath = ['chromium', 'chromium-browser', 'google-chrome']
  .flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name)))
  .find((path) => existsSync(path));
