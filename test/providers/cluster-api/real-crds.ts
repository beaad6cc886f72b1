import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { type ApiVersion, clusterApiCrds } from '../../../sandbox/cluster-api/manifests.ts';
import { UPSTREAM } from '../../upstream.ts';

const DIRECTORY = join(UPSTREAM, 'cluster-api');
let parsed: object[] | undefined;

/** Cluster API's own CRDs, with stand-ins for the rest. They serve one version, as nothing here converts. */
export function realCrds(version: ApiVersion) {
  parsed ??= readdirSync(DIRECTORY).map((file) => parse(readFileSync(join(DIRECTORY, file), 'utf8')));
  const real = parsed.map((crd) => {
    const own = crd.spec.versions.filter(({ name }) => name === version).map((each) => ({ ...each, storage: true }));
    return own.length > 0 ? { ...crd, spec: { ...crd.spec, versions: own } } : crd;
  });
  return [
    ...real,
    ...clusterApiCrds(version).filter(({ metadata }) => !real.some((crd) => crd.metadata.name === metadata.name)),
  ];
}
