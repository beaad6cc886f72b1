import { readFileSync, statSync } from 'node:fs';
import { expect, it } from 'vitest';
import { buildBundles } from '../../infra/bundles/build.ts';
import { BUNDLE_NAMES, bundleFolder } from '../../infra/bundles/location.ts';

const writtenAt = () => BUNDLE_NAMES.map((name) => statSync(`${bundleFolder(name)}/index.cjs`).mtimeMs);

it('builds no bundle again while its sources are unchanged', async () => {
  await buildBundles();
  const before = writtenAt();

  await buildBundles();

  expect(writtenAt()).toEqual(before);
});

it('leaves out the EC2 commands that no function sends', async () => {
  await buildBundles();
  const holding = (command) =>
    BUNDLE_NAMES.filter((name) => readFileSync(`${bundleFolder(name)}/index.cjs`, 'utf8').includes(command));

  expect(holding('CreateFleetCommand')).toContain('launch');
  expect(holding('CreateTransitGatewayCommand')).toEqual([]);
});
