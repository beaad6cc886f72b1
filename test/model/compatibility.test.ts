import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { UNSUPPORTED_LABELS } from '../../functions/resolve/decide/advice.ts';
import { crds } from '../../shared/config/manifests/crds.ts';
import { LABEL_ALIASES } from '../../shared/model/labels.ts';
import { settings } from '../../shared/model/settings.ts';
import { AWS_LABELS } from '../../shared/providers/ec2/api/label-domain.ts';
import { AWS_LABEL } from '../../shared/providers/ec2/catalog/type-labels.ts';
import { UPSTREAM } from '../upstream.ts';

const page = readFileSync(new URL('../../docs/compatibility.md', import.meta.url), 'utf8');
const KINDS = ['NodePool', 'NodeClaim', 'EC2NodeClass', 'NodeOverlay', 'CapacityBuffer'];

function expand(pattern: string): string[] {
  const [, before, choices, after] = /^(.*?)\{(.*?)\}(.*)$/.exec(pattern) ?? [];
  return choices ? choices.split(',').flatMap((choice) => expand(before + choice + after)) : [pattern];
}

/** Each name in the first column of a section's table, with its status. */
function entriesUnder(heading: string): Map<string, string> {
  const section = page.split('\n## ').find((each) => each.startsWith(`${heading}\n`));
  const rows = section
    .split('\n')
    .filter((line) => line.startsWith('| '))
    .slice(2);
  return new Map(
    rows.flatMap((row) => {
      const [, names, status] = row.split('|').map((cell) => cell.trim());
      expect(['same', 'different', 'not supported'], row).toContain(status);
      return [...names.matchAll(/`(.+?)`/g)].flatMap(([, pattern]) => expand(pattern)).map((name) => [name, status]);
    }),
  );
}

function leaves(schema, path: string): string[] {
  if (schema.items?.properties) return leaves(schema.items, `${path}[]`);
  return schema.properties
    ? Object.entries(schema.properties).flatMap(([name, inner]) => leaves(inner, `${path}.${name}`))
    : [path];
}

const schemaOf = (crd) => crd.spec.versions[0].schema.openAPIV3Schema;
const ownSchema = (kind: string) => schemaOf(crds().find(({ spec }) => spec.names.kind === kind));

describe('docs/compatibility.md', () => {
  it.each(KINDS)('lists every field of %s, and no other', (kind) => {
    const { spec, status } = ownSchema(kind).properties;
    const fields = [...leaves(spec, 'spec'), ...Object.keys(status.properties).map((name) => `status.${name}`)];

    expect([...entriesUnder(kind).keys()].sort()).toEqual(fields.sort());
  });

  it('calls a label unsupported just when no node gets it and a pool that uses it is warned', () => {
    const labels = entriesUnder('Labels');
    const unsupported = [...labels.keys()].filter((key) => labels.get(key) === 'not supported');

    expect([...AWS_LABELS, ...Object.keys(LABEL_ALIASES)].filter((key) => !labels.has(key))).toEqual([]);
    expect(unsupported).toEqual(AWS_LABELS.filter((key) => !Object.values(AWS_LABEL).includes(key)));
    expect(unsupported).toEqual(UNSUPPORTED_LABELS);
  });

  it('names every setting', () => {
    expect(Object.keys(settings.shape).filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
    expect(entriesUnder('Settings').size).toBeGreaterThan(30);
  });
});

it.skipIf(!existsSync(UPSTREAM))("reads every path in Karpenter's own CRDs", () => {
  const folder = `${UPSTREAM}/karpenter/crds`;
  const theirs = readdirSync(folder).map((file) => parse(readFileSync(`${folder}/${file}`, 'utf8')));

  expect(theirs.map(({ spec }) => spec.names.kind).sort()).toEqual(KINDS.toSorted());
  for (const crd of theirs)
    expect(leaves(ownSchema(crd.spec.names.kind), '').sort()).toEqual(leaves(schemaOf(crd), '').sort());
});
