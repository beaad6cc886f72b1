import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { deploymentSchema } from '../../shared/deployment/schema.ts';
import { settings } from '../../shared/model/settings.ts';
import { PAGES, textOf } from './pages.ts';

const proseOf = (page: string) => textOf(page).replaceAll(/```.*?```/gs, '');

const anchorsOf = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

describe('the manual', () => {
  it.for(PAGES)('has no broken link in %s', (page) => {
    const links = [...proseOf(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => link);
    const broken = links.filter((link) => {
      const [file, anchor] = link.split('#');
      const target = file ? join(dirname(page), file) : page;
      return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
    });

    expect(broken).toEqual([]);
  });

  it('lists every page in the README', () => {
    expect(PAGES.slice(1).filter((page) => !textOf('README.md').includes(`](${page})`))).toEqual([]);
  });

  it('describes every key of joiner.yaml', () => {
    const shapes = [deploymentSchema.shape, deploymentSchema.shape.clusters.element.shape, settings.shape];
    const firstCells = [...textOf('docs/deploy.md').matchAll(/^\|([^|]*)/gm)].join();

    expect(shapes.flatMap(Object.keys).filter((key) => !firstCells.includes(`\`${key}\``))).toEqual([]);
  });
});
