import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build, type Plugin } from 'esbuild';
import { PROVIDERS } from '../../shared/providers/registry.ts';
import { BUNDLE_NAMES, type BundleName, bundleFolder, PACKAGE_ROOT } from './location.ts';

/** Imports that a function never runs but that would be a third of its bundle, each with the file that makes it. */
const UNUSED = [
  // The typed Kubernetes clients and their HTTP stack. Joiner takes only the kubeconfig reader.
  { filter: /^(undici|\.\/gen\/index\.js)$/, importer: join('client-node', 'dist', 'config.js') },
  // Zod's messages in sixty languages. It imports English apart from these.
  { filter: /^\.\.\/locales\/index\.js$/, importer: join('zod', 'v4') },
];

const leaveOutUnused: Plugin = {
  name: 'leave-out-unused',
  setup({ onResolve, onLoad }) {
    for (const { filter, importer } of UNUSED) {
      onResolve({ filter }, (found) =>
        found.importer.includes(importer) ? { path: found.path, namespace: 'unused' } : null,
      );
    }
    onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: 'module.exports = {};' }));
  },
};

/** A function has its credentials in its environment, and refuses a kubeconfig that names an auth provider. */
const NEVER_IN_A_FUNCTION =
  /^(@aws-sdk\/credential-provider-(sso|ini|process|web-identity|http|login)|@smithy\/credential-provider-imds|jsonpath-plus|openid-client)$/;

/** Stand-ins that load the real module when it is first used. */
const LAZY: Readonly<Record<string, string>> = {
  socks:
    "export const SocksClient = { createConnection: (...args) => require('socks').SocksClient.createConnection(...args) };",
  'socks-proxy-agent':
    "export function SocksProxyAgent(...args) { return new (require('socks-proxy-agent').SocksProxyAgent)(...args); }",
};

/** Most of a cold start is parsing the bundle, so it pays to leave out whatever cannot run. */
const trimForLambda: Plugin = {
  name: 'trim-for-lambda',
  setup({ onResolve, onLoad, onEnd }) {
    onResolve({ filter: NEVER_IN_A_FUNCTION }, ({ path }) => ({ path, namespace: 'unused' }));
    onResolve({ filter: /^(node:child_process|socks|socks-proxy-agent)$/ }, ({ path, importer }) =>
      importer.includes('client-node') ? { path, namespace: 'lazy' } : null,
    );
    // Few kubeconfigs name a SOCKS proxy, and no function's may run a command.
    onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: LAZY[path] ?? 'export default {};',
      resolveDir: PACKAGE_ROOT,
    }));
    // A computed key might have side effects, which keeps every one of EC2's schemas: a quarter of a bundle.
    let isRewritten = false;
    onLoad({ filter: /dist-es[\\/]schemas[\\/]schemas_\d+\.js$/ }, ({ path }) => {
      const source = readFileSync(path, 'utf8');
      const names = new Map(
        Array.from(source.matchAll(/^const (_\w+) = (".*");$/gm), ([, name, text]) => [name, text]),
      );
      const contents = source.replace(/\[(_\w+)\]:/g, (key, name) => (names.has(name) ? `${names.get(name)}:` : key));
      if (path.includes('client-ec2')) isRewritten = contents !== source && !/\[_\w+\]:/.test(contents);
      return { contents };
    });
    onEnd(() => ({
      errors: isRewritten ? [] : [{ text: "The EC2 client's schemas have changed form. Update this plugin." }],
    }));
  },
};

/** Nothing behind a dynamic import is shaken out, so each provider would bring the whole of its SDK clients. */
const importProviders: Plugin = {
  name: 'import-providers',
  setup({ onLoad }) {
    const imports = PROVIDERS.map(({ folder }, index) => `import * as p${index} from './${folder}/provider.ts';`);
    const modules = `export const PROVIDER_MODULES = Promise.resolve([${PROVIDERS.map((_, index) => `p${index}`)}]);`;
    onLoad({ filter: /shared[\\/]providers[\\/]modules\.ts$/ }, () => ({ contents: [...imports, modules].join('\n') }));
  },
};

const SOURCE_LIST = join(PACKAGE_ROOT, '.cache/bundles/sources.txt');

const bundleFile = (name: BundleName): string => join(bundleFolder(name), 'index.cjs');
const changedAt = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.mtimeMs;

function areFresh(): boolean {
  const builtAt = Math.min(...[SOURCE_LIST, ...BUNDLE_NAMES.map(bundleFile)].map((path) => changedAt(path) ?? 0));
  if (builtAt === 0) return false;
  const sources = readFileSync(SOURCE_LIST, 'utf8').split('\n');
  return sources.every((source) => (changedAt(join(PACKAGE_ROOT, source)) ?? Infinity) < builtAt);
}

/** Builds each function's bundle, unless no source has changed. One build for all of them parses the SDK once. */
export async function buildBundles(): Promise<void> {
  if (areFresh()) return;
  const { outputFiles, metafile } = await build({
    absWorkingDir: PACKAGE_ROOT,
    entryPoints: BUNDLE_NAMES.map((name) => ({
      in: `functions/${name}/index.ts`,
      out: join(bundleFolder(name), 'index'),
    })),
    outdir: PACKAGE_ROOT,
    outExtension: { '.js': '.cjs' },
    bundle: true,
    platform: 'node',
    target: 'node24',
    // An ES module that imports node:http makes Node load its own fetch too, a fifth of a cold start.
    format: 'cjs',
    supported: { 'dynamic-import': false },
    // The SDK's ES modules shake down to the commands in use.
    mainFields: ['module', 'main'],
    // Names stay, so that a stack trace in a log can be read without a source map.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 500,
    plugins: [leaveOutUnused, trimForLambda, importProviders],
    metafile: true,
    write: false,
  });
  // A plugin's made-up module is no file, and would never count as unchanged.
  const sources = Object.keys(metafile.inputs).filter(
    (path) => !path.includes('node_modules/') && existsSync(join(PACKAGE_ROOT, path)),
  );
  for (const { path, contents } of outputFiles) replaceFile(path, contents);
  replaceFile(SOURCE_LIST, [...sources, 'package-lock.json', 'infra/bundles/build.ts'].join('\n'));
}

/** Whole or not at all, since another process may be synthesizing from the same folder. */
function replaceFile(path: string, contents: string | Uint8Array): void {
  const draft = join(PACKAGE_ROOT, '.cache/bundles', `draft-${process.pid}`);
  for (const file of [draft, path]) mkdirSync(dirname(file), { recursive: true });
  writeFileSync(draft, contents);
  renameSync(draft, path);
}
