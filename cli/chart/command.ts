import { readdirSync, readFileSync } from 'node:fs';
import { isAbsolute, join, normalize } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { toUtf8 } from '../../shared/config/encoding.ts';
import { readDeployment } from '../../shared/config/file.ts';
import type { Manifest } from '../../shared/deployment/manifest.ts';
import type { Deployment } from '../../shared/deployment/schema.ts';
import { InputError } from '../../shared/model/input-error.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { complain, type Host } from '../host.ts';
import { toYaml, withExamples } from '../options.ts';
import { writeFolder } from '../output-folder.ts';
import { manifestsHere, ungranted } from './access.ts';

/** The parts of the chart that are the same for every config. */
const FIXED = fileURLToPath(new URL('helm', import.meta.url));

/** `templates/access.yaml` puts the release's own in their place. */
const SERVICE_ACCOUNT = { kind: 'ServiceAccount', namespace: 'RELEASE-NAMESPACE', name: 'RELEASE-NAME' } as const;

/** The namespace records a pause, an adoption or a release, so it outlasts the chart. */
const kept = (each: Manifest): Manifest =>
  each.kind === KIND.namespace.kind
    ? { ...each, metadata: { ...each.metadata, annotations: { 'helm.sh/resource-policy': 'keep' } } }
    : each;

/** A relative path starts from the config's folder, into which the chart mounts the keys of one Secret. */
function kubeconfigKeys({ clusters }: Deployment, source: string): string[] {
  const keys = clusters.flatMap(({ kubeconfig, poolsKubeconfig, clusterApi }, index) =>
    [kubeconfig, poolsKubeconfig, clusterApi?.kubeconfig].flatMap((connection) => {
      if (!connection || !('file' in connection) || isAbsolute(connection.file)) return [];
      const key = normalize(connection.file);
      if (/^\w[\w.-]*$/.test(key) && key !== 'joiner.yaml') return key;
      throw new InputError({
        where: `${source}: clusters[${index}]`,
        problem: `The kubeconfig "${connection.file}" would not be in the pod.`,
        fix: 'Write a plain file name, and give the Secret in the value kubeconfigSecret a key of that name.',
      });
    }),
  );
  return [...new Set(keys)];
}

function chartFiles(deployment: Deployment, source: string): Map<string, string | Uint8Array> {
  const { version, description } = manifest;
  const chart = {
    apiVersion: 'v2',
    name: 'joiner',
    description,
    version,
    appVersion: version,
    kubeVersion: '>=1.30.0-0',
  };
  const manifests = manifestsHere(deployment, SERVICE_ACCOUNT);
  const crds = manifests.filter(({ kind }) => kind === KIND.customResourceDefinition.kind);
  const access = manifests.filter((each) => !crds.includes(each)).map(kept);
  const fixed = [
    'values.yaml',
    'values.schema.json',
    ...readdirSync(join(FIXED, 'templates')).map((file) => `templates/${file}`),
  ];

  return new Map<string, string | Uint8Array>([
    ['Chart.yaml', toYaml(chart)],
    ...fixed.map((path) => [path, readFileSync(join(FIXED, path))] as const),
    // Helm installs these only where they are missing, and never deletes them, which would delete every claim.
    ...crds.map((crd) => [`crds/${crd.metadata.name}.yaml`, toYaml(crd)] as const),
    // Outside `templates`, so that no text of the user's is run as a template.
    ['files/joiner.yaml', toUtf8(source, readFileSync(source))],
    ['files/access.yaml', access.map(toYaml).join('---\n')],
    ['files/kubeconfigs.json', JSON.stringify(kubeconfigKeys(deployment, source))],
  ]);
}

export function define(command: Command, host: Host): void {
  command
    .argument('<folder>', 'where to write the chart')
    .option('--config <file>', 'what "joiner run" will serve', 'joiner.yaml');
  withExamples(command, [['For a management cluster', 'joiner chart chart --config examples/run/management.yaml']]);

  command.action((folder: string, { config }: { config: string }) => {
    const deployment = readDeployment(config);
    writeFolder(folder, chartFiles(deployment, config));
    for (const { namespace, name } of deployment.clusters.flatMap(ungranted)) {
      complain(
        host,
        'Warning',
        `Secret ${namespace}/${name} is outside its cluster's clusterApi.namespace. Let the chart's ServiceAccount read it yourself.`,
      );
    }
    host.stderr.write(`Wrote the chart to ${folder}. Install it with the value image.repository.\n`);
  });
}
