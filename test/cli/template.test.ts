import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { readDeployment } from '../../shared/config/file.ts';
import { synthesizeAll } from '../infra/synth.ts';
import { runJoiner } from './run-joiner.ts';

const home = mkdtempSync(join(tmpdir(), 'joiner-template-'));
afterAll(() => rmSync(home, { recursive: true }));

const FLEET = 'examples/deploy/fleet.yaml';
const json = (...path: string[]) => JSON.parse(readFileSync(join(home, ...path), 'utf8'));

describe('joiner template', () => {
  it("writes the CDK's own stacks, with a bucket of the user's in place of the bootstrap", async () => {
    expect((await runJoiner(['template', join(home, 'fleet'), '--config', FLEET])).code).toBe(0);
    const { stacks } = json('fleet/stacks.json');
    const typesIn = ({ Resources }) => Object.entries(Resources).map(([id, { Type }]) => [id, Type]);
    const fromCdk = await synthesizeAll(readDeployment(FLEET));

    expect(stacks.map(({ order }) => order)).toEqual([2, 3, 3, 3]);
    for (const { name, account, template: path, bundles } of stacks) {
      const template = json('fleet', path);
      const text = JSON.stringify(template);
      expect(typesIn(template)).toEqual(typesIn(fromCdk.find((each) => each.name === name).template));
      expect(text).not.toMatch(/bootstrap|cdk-hnb659fds/i);
      expect(Object.keys(template.Parameters ?? {})).toEqual(bundles.length > 0 ? ['BundleBucket'] : []);
      expect(new Set(text.match(/joiner\/\w{64}\.[\w-]+/g))).toEqual(new Set(bundles));
      expect(bundles.filter((key) => !existsSync(join(home, 'fleet/bundles', key)))).toEqual([]);
      expect(template.Rules.Place.Assertions[0].Assert).toEqual({ 'Fn::Equals': [{ Ref: 'AWS::AccountId' }, account] });
    }
  });
});

describe('the folder of a template or a chart', () => {
  const chart = (folder: string, config = 'examples/run/management.yaml') =>
    runJoiner(['chart', join(home, folder), '--config', config]);

  it('loses what an earlier run wrote, and nothing else', async () => {
    await chart('again');
    const crd = join(home, 'again/crds/nodepools.karpenter.sh.yaml');
    expect(existsSync(crd)).toBe(true);
    writeFileSync(join(home, 'again/crds/mine.yaml'), 'mine');

    await chart('again', 'examples/run/joiner.yaml');

    expect([existsSync(crd), existsSync(join(home, 'again/crds/mine.yaml'))]).toEqual([false, true]);
  });

  it("is refused if a file of the user's is in the way", async () => {
    mkdirSync(join(home, 'taken'));
    writeFileSync(join(home, 'taken/values.yaml'), 'mine');

    const { code, stderr } = await chart('taken');

    expect([code, stderr]).toEqual([1, expect.stringContaining('values.yaml: Joiner did not write this file')]);
    expect([readFileSync(join(home, 'taken/values.yaml'), 'utf8'), existsSync(join(home, 'taken/Chart.yaml'))]).toEqual(
      ['mine', false],
    );
  });
});
