import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll } from 'vitest';

/** Undefined where none is installed, and the tests of pages are skipped. */
export const executablePath = ['chromium', 'chromium-browser', 'google-chrome']
  .flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name)))
  .find((path) => existsSync(path));

/** Keeps one browser for the suite. A page's `troubles` are its requests, errors and console lines. */
export function pageOpener() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath });
  });
  afterAll(() => browser?.close());

  return async (html) => {
    const page = await browser.newPage({ offline: true });
    const troubles = [];
    page.on('request', (request) => troubles.push(request.url()));
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('console', (message) => troubles.push(message.text()));
    await page.setContent(html);
    return { page, troubles };
  };
}
