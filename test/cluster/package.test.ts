import { execFile, spawn } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { startWorld } from '../../sandbox/live/sandbox.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { deployment, ec2NodeClass, nodePool } from '../builders/index.ts';
import { UPSTREAM } from '../upstream.ts';

const project = mkdtempSync(join(tmpdir(), 'joiner-package-'));
const installed = join(project, 'node_modules/joiner');
const bin = join(installed, manifest.bin.joiner);
const run = (command, args, cwd = project) => promisify(execFile)(command, args, { cwd, maxBuffer: 2 ** 26 });
const joiner = async (...args) => (await run(process.execPath, [bin, ...args])).stdout;

/** Tests reach no registry, so packages are linked in from the checkout: those that are named, and no others. */
function link(names) {
  for (const name of names) {
    const target = join(project, 'node_modules', name);
    mkdirSync(dirname(target), { recursive: true });
    symlinkSync(resolve('node_modules', name), target);
  }
}

describe('the npm package, outside the checkout', () => {
  beforeAll(async () => {
    await run('npm', ['pack', '--silent', '--offline', '--pack-destination', project], '.');
    mkdirSync(installed, { recursive: true });
    await run('tar', ['-xzf', `joiner-${manifest.version}.tgz`, '--strip-components=1', '-C', installed]);
    link(Object.keys(manifest.dependencies));
  });
  afterAll(() => rmSync(project, { recursive: true }));

  it('has a command line that needs only its dependencies, which leave out the CDK', async () => {
    expect(Object.keys(manifest.dependencies).filter((name) => /cdk|constructs/.test(name))).toEqual([]);
    const chunks = readdirSync(dirname(bin)).filter((file) => file.endsWith('.js') && file !== 'main.js');
    await run(
      process.execPath,
      ['--input-type=module', '-e', chunks.map((file) => `import './${file}';`).join('')],
      dirname(bin),
    );

    const workload = existsSync(UPSTREAM)
      ? join(UPSTREAM, 'online-boutique.yaml')
      : resolve('examples/quickstart.yaml');
    const plan = JSON.parse(await joiner('plan', '-f', workload, '-o', 'json'));
    expect(plan.pricePerHour).toBeGreaterThan(0);
    expect(plan.unschedulable).toEqual([]);
    expect(await joiner('plan', '-f', workload, '-o', 'html')).toContain('function drawBoth');
  });

  it('writes plain templates and a chart with no CDK installed', async () => {
    await joiner('template', 'build', '--config', resolve('joiner.yaml'));
    await joiner('chart', 'chart', '--config', resolve('examples/run/management.yaml'));

    const [{ template, bundles }] = JSON.parse(readFileSync(join(project, 'build/stacks.json'), 'utf8')).stacks;
    expect(readFileSync(join(project, 'build', template), 'utf8')).toContain('joiner-function-launch');
    expect(bundles.filter((key) => existsSync(join(project, 'build/bundles', key)))).toHaveLength(9);
    expect(existsSync(join(project, 'chart/templates/deployment.yaml'))).toBe(true);
  });

  it('scales a cluster with "joiner run"', { tags: 'slow' }, async () => {
    const world = await startWorld({
      instanceTypes: ['m6i.large'],
      clusters: [{ name: 'sandbox', selfManaged: true }],
    });
    onTestFinished(world.stop);
    await world.apply(await joiner('manifests'));
    await world.kubectl('wait', '--for=condition=Established', '--timeout=120s', 'crd', '--all');
    await world.apply([ec2NodeClass(), nodePool(), deployment('web', { replicas: 1, cpu: '1' })]);
    const cluster = { name: 'sandbox', kubeconfig: { file: 'joiner.kubeconfig' }, join: world.entry.join };
    writeFileSync(
      join(project, 'joiner.kubeconfig'),
      world.controlPlane.kubeconfigFor({ username: 'joiner', groups: ['joiner'] }),
    );
    writeFileSync(join(project, 'joiner.yaml'), JSON.stringify({ clusters: [cluster] }));

    const options = { cwd: project, env: world.endpoint.environment(), stdio: 'ignore' };
    const running = spawn(process.execPath, [bin, 'run', '--listen', '127.0.0.1:0'], options);
    onTestFinished(() => running.kill('SIGKILL'));

    await world.until('the pod to run', async () => (await world.kube.list(KIND.pod))[0]?.status.phase === 'Running');
    expect(world.ec2.everLaunched).toHaveLength(1);
  });

  it('gives a new CDK app the construct, its types and its bundles', async () => {
    link([...Object.keys(manifest.peerDependencies), '@types/node']);
    const source = readFileSync('examples/deploy/app.ts', 'utf8');
    writeFileSync(join(project, 'app.ts'), source);
    writeFileSync(join(project, 'mistake.ts'), source.replace("mode: 'observe'", "mode: 'watch'"));
    // CommonJS, as "cdk init" sets it up.
    const flags = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
    const compiled = await run(resolve('node_modules/.bin/tsc'), [...flags, 'app.ts', 'mistake.ts']).catch(
      (failure) => failure,
    );
    expect(compiled.stdout.trim()).toMatch(/^mistake\.ts.*"watch".*$/);

    await promisify(execFile)(process.execPath, ['app.js'], {
      cwd: project,
      env: { ...process.env, CDK_OUTDIR: 'cdk.out' },
    });
    const { Resources } = JSON.parse(readFileSync(join(project, 'cdk.out/Platform.template.json'), 'utf8'));
    expect(Object.values(Resources).filter(({ Type }) => Type === 'AWS::Lambda::Function')).toHaveLength(9);
    expect(readdirSync(join(project, 'cdk.out')).filter((name) => name.startsWith('asset.'))).toHaveLength(9);
  });
});
