import { mkdirSync, mkdtempSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { documentsIn } from '../../cli/input/documents.ts';
import { LIMITS } from '../../cli/input/limits.ts';
import { deployment, ec2NodeClass, nodePool, pod } from '../builders/index.ts';
import { runJoiner } from './run-joiner.ts';

const folder = mkdtempSync(join(tmpdir(), 'joiner-plan-'));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(name: string, content: string | Uint8Array): string {
  mkdirSync(join(folder, name, '..'), { recursive: true });
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const web = (options = {}) => deployment('web', { replicas: 3, cpu: '1500m', memory: '1Gi', ...options });
const setUp = [nodePool('general', { instanceTypes: ['c6i.large', 'c6i.2xlarge'] }), ec2NodeClass()];
const objects = [...setUp, web()];
const asYaml = (all: unknown[]) => all.map((object) => stringify(object)).join('---\n');
const text = asYaml(objects);
const list = { apiVersion: 'v1', items: objects, kind: 'List' };
const utf16 = (source: string) => Buffer.from(source, 'utf16le');

async function answerTo(args: string[], stdin?) {
  const { code, stderr, json } = await runJoiner(['plan', ...args, '-o', 'json'], { stdin });
  expect([code, stderr]).toEqual([0, '']);
  return { ...json(), solveMs: 0 };
}

const ANCHORED = `
apiVersion: apps/v1
kind: Deployment
x-size: &size { cpu: 1500m }
metadata: { name: web }
spec:
  replicas: 3
  selector:
    matchLabels: &labels { app: web }
  template:
    metadata:
      labels: *labels
    spec:
      hostNetwork: no
      containers:
        - name: main
          args: [
            "serve"
          ]
          resources:
            requests:
              <<: *size
              memory: 1Gi
`;

describe('one answer, however the file was saved', () => {
  let expected: { launch: { pods: string[] }[] };
  beforeAll(async () => {
    expected = await answerTo(['-f', saved('plain.yaml', text)]);
    expect(expected.launch.flatMap(({ pods }) => pods).sort()).toEqual([
      'default/web-0',
      'default/web-1',
      'default/web-2',
    ]);
  });

  const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' }, spec: { ports: [{ port: 80 }] } };
  const withNulls = web({ spec: { affinity: null, tolerations: [null], volumes: null } });

  it.each<[string, string | Uint8Array]>([
    ['a byte order mark', `\ufeff${text}`],
    ['files with byte order marks, joined', objects.map((object) => `\ufeff---\n${stringify(object)}`).join('')],
    ['CRLF', text.replaceAll('\n', '\r\n')],
    ['CR alone', text.replaceAll('\n', '\r')],
    ['UTF-16', utf16(`\ufeff${text.replaceAll('\n', '\r\n')}`)],
    ['UTF-16, big-endian', utf16(`\ufeff${text}`).swap16()],
    ['accents', `# café\n${text}`],
    ["Helm's output", `---\n# Source: empty.yaml\n---\n\n---\n${stringify(service)}--- # more\n${text}...\n---\n`],
    ['anchors, merges and loose brackets', `${asYaml(setUp)}---${ANCHORED}`],
    ['nulls', asYaml([...setUp, { ...withNulls, status: null }])],
    ['cpu: 1.5', asYaml([...setUp, web({ cpu: 1.5 })])],
    ['a YAML List', stringify(list)],
    ['a JSON List with tabs', JSON.stringify(list, undefined, '\t')],
    ['a JSON array', JSON.stringify(objects)],
    ['JSON objects in a row', objects.map((object) => JSON.stringify(object)).join('\n')],
    [
      "an API server's own list",
      asYaml([
        ...setUp,
        { apiVersion: 'apps/v1', kind: 'DeploymentList', items: [{ metadata: web().metadata, spec: web().spec }] },
      ]),
    ],
  ])('%s', async (_, content) => {
    expect(await answerTo(['-f', saved('variant', content)])).toEqual(expected);
  });

  it('standard input', async () => {
    expect(await answerTo(['-f', '-'], text)).toEqual(expected);
  });

  it('a directory, with other files in it', async () => {
    saved('app/pool.yml', asYaml(setUp));
    saved('app/deeper/web.JSON', JSON.stringify(web()));
    saved('app/README.md', '# Not YAML: [');
    saved('app/._pool.yml', '\0');

    expect(await answerTo(['-R', '-f', join(folder, 'app')])).toEqual(expected);
    expect((await answerTo(['-f', join(folder, 'app')])).warnings).toEqual([
      expect.stringContaining('deeper: This directory was not read'),
    ]);
  });

  it.each([
    ['JSON', (items) => JSON.stringify({ ...list, items })],
    [
      'YAML',
      (items) => `apiVersion: v1\nitems:\n${items.map((item) => `- ${JSON.stringify(item)}\n`).join('')}kind: List\n`,
    ],
  ])('a %s List too long to parse in one piece', (_, write) => {
    const padding = '{"- ]\\'.padEnd(LIMITS.objectBytes / 16, 'x');
    const items = Array.from({ length: 17 }, (_, index) => ({ index, padding }));

    const read = [...documentsIn({ name: 'large', bytes: Buffer.from(write(items)) }, () => {})].flatMap(
      ({ value }) => value,
    );

    expect(read.map(({ index, padding: kept }) => kept === padding && index)).toEqual(items.map(({ index }) => index));
  });
});

describe('bad input', () => {
  async function refusalOf(path: string) {
    const { code, stdout, stderr } = await runJoiner(['plan', '-f', path]);
    expect([code, stdout]).toEqual([1, '']);
    expect(stderr).not.toMatch(/^\s+at /m);
    return stderr.replaceAll(`${folder}/`, '');
  }

  it('names the file, the object, the field and the fix', async () => {
    expect(await refusalOf(saved('web.yaml', asYaml([web({ memory: '2GB' })])))).toBe(
      'Error: web.yaml: Deployment/default/web: spec.template.spec.containers[0].resources.requests.memory: ' +
        '"2GB" is not a Kubernetes quantity. Write "2Gi", or "2G" for powers of ten.\n',
    );
  });

  it('gives every fault at once', async () => {
    const stderr = await refusalOf(
      saved(
        'two.yaml',
        asYaml([nodePool('a', { budgets: [{ nodes: 5 }] }), ec2NodeClass('b', { spec: { amiFamily: 'AL2032' } })]),
      ),
    );

    expect(stderr).toMatch(/budgets\[0\].nodes: 5 is not text. Put it in quotes: "5".\n.*Did you mean "AL2023"/);
  });

  const bomb = Array.from({ length: 12 }, (_, n) => `a${n}: &a${n} [${Array(9).fill(n ? `*a${n - 1}` : 'x')}]`).join(
    '\n',
  );

  it.each<[string, string | Uint8Array, RegExp]>([
    ['a tab', '# A pod\n---\nspec:\n\tcontainers: []\n', /^Error: bad:4: The line is indented with a tab/],
    [
      'a missing "---"',
      objects.map((object) => stringify(object)).join(''),
      /"apiVersion" is given twice. Put a line of "---"/,
    ],
    ['a no-break space', 'kind: Pod\nspec:\u00a0{}\nstatus: {}\n', /bad:2: The line holds a no-break space/],
    ['a Markdown fence', `\`\`\`yaml\n${text}\`\`\`\n`, /bad:1: This is a Markdown fence/],
    ['a chart that was not rendered', 'spec:\n  replicas: {{ .Values.replicas }}\n', /bad:2: This is a template/],
    ['JSON that was cut off', JSON.stringify(list).slice(0, -20), /not valid YAML or JSON/],
    ['a values file', 'replicas: 3\n', /This document has no kind/],
    ['a misspelt kind', stringify({ ...web(), kind: 'Deploymnet' }), /Did you mean "Deployment"/],
    ['an older Karpenter API', stringify({ ...nodePool(), apiVersion: 'karpenter.sh/v1beta1' }), /joiner migrate/],
    ['a negative request', stringify(pod('web', { cpu: -1 })), /requests.cpu: -1 is not valid. Write zero or more/],
    ['an alias with no anchor', 'kind: *nowhere\n', /anchor before its \*alias/],
    ['an archive', Buffer.from([0x1f, 0x8b, 8, 0, 0]), /not text in UTF-8/],
    [
      'a stray Windows-1252 byte',
      Buffer.concat([Buffer.from('name: Zoë # caf'), Buffer.of(0xe9)]),
      /not text in UTF-8/,
    ],
    ['UTF-16 with no mark', utf16('kind: Pod'), /UTF-16 with a byte order mark/],
    ['UTF-16 that is cut short', utf16('\ufeffkind: Pod').subarray(0, -1), /not text in UTF-8/],
    ['an empty file', '# nothing\n', /holds no objects/],
    ['a billion laughs', `apiVersion: v1\nkind: ConfigMap\n${bomb}`, /aliases written out/],
    ['an alias inside itself', 'apiVersion: v1\nkind: ConfigMap\ndata: &a [*a]', /nests more than|anchor before/],
    ['deep YAML', `a: ${'['.repeat(100_000)}`, /nests more than the limit of 100/],
    ['deep JSON', `${'{"a":'.repeat(100_000)}1${'}'.repeat(100_000)}`, /nests more than the limit of 100/],
    ['a billion replicas', stringify(web({ replicas: 1e9 })), /spec.replicas: 1000000000 is past the limit of 500000/],
    [
      'too many replicas in all',
      asYaml(['a', 'b'].map((name) => deployment(name, { replicas: 400_000 }))),
      /limit of 500,000 pods/,
    ],
  ])('%s', async (_, content, message) => {
    expect(await refusalOf(saved('bad', content))).toMatch(message);
  });

  it('refuses a file past the size limit without reading it', async () => {
    const path = saved('huge.yaml', '');
    truncateSync(path, LIMITS.inputBytes + 1);

    expect(await refusalOf(path)).toMatch(/huge.yaml: The input is larger than the limit of 2 GiB/);
  });

  it('says so of a path that does not exist', async () => {
    expect(await refusalOf(join(folder, 'absent.yaml'))).toMatch(/^Error: absent.yaml: There is no such file/);
  });
});
