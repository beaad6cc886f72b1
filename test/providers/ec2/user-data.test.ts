import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';
import PostalMime from 'postal-mime';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, it } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { readUserData } from '../../../sandbox/nodes/user-data.ts';
import { UNREGISTERED_TAINT } from '../../../shared/model/taints.ts';
import { userDataFor } from '../../../shared/providers/ec2/user-data/user-data.ts';

const cluster = {
  name: 'shop',
  endpoint: 'https://shop.invalid',
  caBundle: 'Y2E=',
  kubernetesVersion: '1.34',
  serviceCidr: '172.20.0.0/16',
};
const write = (family, given = {}) =>
  userDataFor(family, {
    cluster,
    labels: { team: 'no' },
    taints: [UNREGISTERED_TAINT, { key: 'example.com/gpu', value: 'on', effect: 'NoSchedule' }],
    kubelet: { maxPods: 29 },
    usesLocalDisks: false,
    custom: '',
    ...given,
  });

/** By a MIME parser that shares nothing with the writer. */
async function partsOf(text: string) {
  const { attachments } = await PostalMime.parse(text, { attachmentEncoding: 'utf8' });
  return attachments.map(({ mimeType, content }) => ({ type: mimeType, body: String(content) }));
}

const awkward = fc
  .array(
    fc.constantFrom("'", '"', '\\', '\n', ' ', '$(id)', '`id`', '$HOME', ';', '#', ': ', '’', '--', ']', 'no', '='),
    {
      minLength: 1,
      maxLength: 8,
    },
  )
  .map((pieces) => pieces.join(''));

describe.each(['AL2023', 'AL2', 'Bottlerocket', 'Windows2019', 'Windows2022', 'Windows2025'])('%s', (family) => {
  it('tells a kubelet its cluster, labels, taints and settings', () => {
    const kubelet = { maxPods: 17, kubeReserved: { cpu: '1' }, evictionHard: { 'memory.available': '5%' } };

    const boot = readUserData(write(family, { kubelet }));

    expect(boot).toMatchObject({
      clusterName: 'shop',
      endpoint: cluster.endpoint,
      kubelet: { ...kubelet, nodeLabels: { team: 'no' } },
    });
    expect(boot.kubelet.registerWithTaints).toMatchObject([
      UNREGISTERED_TAINT,
      { key: 'example.com/gpu', value: 'on' },
    ]);
  });

  it('leaves out the labels that a kubelet may not give itself', () => {
    const labels = { 'node-role.kubernetes.io/web': '', 'x.k8s.io/y': 'z', 'node.kubernetes.io/tier': 'a' };

    expect(readUserData(write(family, { labels })).kubelet.nodeLabels).toEqual({ 'node.kubernetes.io/tier': 'a' });
  });
});

describe('AL2023', () => {
  const mime = (end: string) =>
    `MIME-Version: 1.0\nContent-Type: multipart/mixed;\n boundary="//"\n\n--//\nContent-Type: text/x-shellscript\n\necho one\n--//\nContent-Type: text/x-shellscript\nContent-Transfer-Encoding: base64\n\n${btoa('echo two')}\n${end}\n`;

  it.each([
    ['a script', '#!/bin/bash\ncat <<EOF\nkind: NodeConfig\nEOF', ['text/x-shellscript']],
    ['a script with no #!', 'echo done: yes', ['text/x-shellscript']],
    ['cloud-config', '#cloud-config\npackages: [jq]', ['text/cloud-config']],
    ['YAML', '# mine\napiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {}', ['application/node.eks.aws']],
    ['MIME', mime('--//--'), ['text/x-shellscript', 'text/x-shellscript']],
    ['MIME that is never closed', mime('--//'), ['text/x-shellscript', 'text/x-shellscript']],
    ['MIME with CRLF', mime('--//--').replaceAll('\n', '\r\n'), ['text/x-shellscript', 'text/x-shellscript']],
    ['blank lines', '\n\n', []],
  ])('puts %s before the generated NodeConfig', async (_, custom, types) => {
    const parts = await partsOf(write('AL2023', { custom }));

    expect(parts.map(({ type }) => type)).toEqual([...types, 'application/node.eks.aws']);
    expect(parseYaml(parts.at(-1).body).spec.cluster.name).toBe('shop');
  });

  it("keeps each part's content and encoding", async () => {
    const parts = await partsOf(write('AL2023', { custom: mime('--//--') }));

    expect(parts.slice(0, 2).map(({ body }) => body.trim())).toEqual(['echo one', 'echo two']);
  });

  it('keeps a script whole that holds an earlier boundary', async () => {
    const custom = `#!/bin/bash\ncat <<'EOF'\n${write('AL2023')}EOF`;

    expect((await partsOf(write('AL2023', { custom })))[0].body.trim()).toBe(custom);
  });

  it('keeps any value as text', async () => {
    await fc.assert(
      fc.asyncProperty(awkward, async (text) => {
        const [{ body }] = await partsOf(
          write('AL2023', { cluster: { ...cluster, name: text }, kubelet: { maxPods: 1, resolvConf: text } }),
        );

        const { spec } = parseYaml(body, { version: '1.1' });
        expect([spec.cluster.name, spec.kubelet.config.resolvConf]).toEqual([text, text]);
      }),
      { examples: [[' \n']] },
    );
  });

  it.each([
    ['folded onto one line', mime('--//--').replaceAll('\n', ' '), /no Content-Type header/],
    ['with the wrong boundary', mime('--//--').replace('"//"', 'B'), /no line matches the boundary/],
    [
      'with no line after the headers',
      mime('--//--').replace('\n\necho one', '\necho one'),
      /"echo one" stands among the headers/,
    ],
    ['with a broken NodeConfig', 'kind: NodeConfig\nspec: [', /NodeConfig is not valid YAML/],
  ])('refuses user data %s', (_, custom, message) => {
    expect(() => write('AL2023', { custom })).toThrow(message);
  });
});

it('AL2 passes any value to its script as one word, by a real shell', async () => {
  await fc.assert(
    fc.asyncProperty(awkward, async (text) => {
      const parts = await partsOf(write('AL2', { cluster: { ...cluster, name: text }, custom: 'echo first' }));

      const script = parts[1].body.replace('/etc/eks/bootstrap.sh', String.raw`printf '%s\0'`);
      const words = execFileSync('bash', ['-c', script], { encoding: 'utf8' }).split('\0');
      expect(words.slice(0, 3)).toEqual([text, '--apiserver-endpoint', cluster.endpoint]);
    }),
    { numRuns: 30 },
  );
});

it("Windows runs the user's script first in one block, and doubles every kind of quote", () => {
  const text = write('Windows2022', {
    cluster: { ...cluster, name: "a'b’$(c)" },
    custom: '<powershell>\nWrite-Host "hi"\n</powershell>\n',
  });

  expect(text).toMatch(/^<powershell>\nWrite-Host "hi"\n& "\$env:ProgramFiles[^\n]*\n<\/powershell>\n$/);
  expect(text).toContain("-EKSClusterName 'a''b’’$(c)' ");
});

describe('Bottlerocket', () => {
  it("merges with the user's settings: generated values win, labels merge, taints are replaced", () => {
    const custom = `
      [settings.kubernetes]
      kube-api-qps = 30
      cluster-name = "wrong"
      node-labels = { mine = "yes", team = "wrong" }
      node-taints = { old = ["x:NoSchedule"] }
      [settings.other]
      ratio = 1.0`;

    const text = write('Bottlerocket', { custom, usesLocalDisks: true });

    const { settings } = parseToml(text, { integersAsBigInt: true });
    expect(settings.kubernetes).toMatchObject({ 'kube-api-qps': 30n, 'max-pods': 29n, 'cluster-name': 'shop' });
    expect(settings.kubernetes['node-labels']).toEqual({ mine: 'yes', team: 'no' });
    expect(settings.other.ratio).toBe(1);
    expect(readUserData(text).usesLocalDisks).toBe(true);
    // https://github.com/aws/karpenter-provider-aws/issues/1404
    expect(settings.kubernetes['node-taints']).toEqual({
      'karpenter.sh/unregistered': [':NoExecute'],
      'example.com/gpu': ['on:NoSchedule'],
    });
  });

  it('keeps any key and value as text', () => {
    fc.assert(
      fc.property(awkward, awkward, (key, value) => {
        const { kubernetes } = parseToml(write('Bottlerocket', { labels: { [key]: value } })).settings;

        expect(kubernetes['node-labels']).toEqual({ [key]: value });
      }),
    );
  });

  // https://github.com/aws/karpenter-provider-aws/issues/5915
  it('calls folded TOML by its name', () => {
    const folded = () => write('Bottlerocket', { custom: '[settings.kubernetes] kube-api-qps = 30\n' });

    expect(folded).toThrow(
      expect.objectContaining({
        message: expect.stringMatching(/not valid TOML at line 1/),
        fix: expect.stringMatching(/folds/),
      }),
    );
  });
});

it('Custom user data is passed as it is', () => {
  expect(write('Custom', { custom: ' anything\r\n' })).toBe(' anything\r\n');
});

it('Bottlerocket is told where DNS is, unless its own settings say', () => {
  const dnsOf = (given) => parseToml(write('Bottlerocket', given)).settings.kubernetes['cluster-dns-ip'];

  expect(dnsOf({})).toBe('172.20.0.10');
  expect(dnsOf({ cluster: { ...cluster, serviceCidr: 'fd30:1c53:5f8a::/108' } })).toBe('fd30:1c53:5f8a::a');
  expect(dnsOf({ custom: '[settings.kubernetes]\ncluster-dns-ip = "169.254.20.10"' })).toBe('169.254.20.10');
});

it('AL2023 gives each of several NodeConfigs a part of its own', async () => {
  const config = (pods) =>
    `apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: { kubelet: { config: { podsPerCore: ${pods} } } }\n`;

  const parts = await partsOf(write('AL2023', { custom: `---\n${config(1)}---\n${config(2)}---\n# none\n` }));

  expect(parts.map(({ body }) => parseYaml(body).spec.kubelet.config.podsPerCore)).toEqual([1, 2, undefined]);
});

it.each([
  ['<powershell>\nGet-Date', /without its pair/],
  ['version: 1.0\ntasks:\n- task: executeScript', /YAML form/],
])('Windows refuses %j', (custom, message) => expect(() => write('Windows2022', { custom })).toThrow(message));
