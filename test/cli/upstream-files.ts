import { readdirSync } from 'node:fs';
import { UPSTREAM } from '../upstream.ts';
import { runJoiner } from './run-joiner.ts';

export const upstreamFiles = (folder: string) =>
  readdirSync(`${UPSTREAM}/karpenter/${folder}`).map((file) => ({
    name: `${folder}/${file}`,
    path: `${UPSTREAM}/karpenter/${folder}/${file}`,
  }));

export const migratedUpstream = () =>
  Promise.all(
    ['v1alpha5', 'v1beta1'].flatMap(upstreamFiles).map(async ({ name, path }) => ({
      name,
      ...(await runJoiner(['migrate', '-f', path, '--role', 'node-role', '-o', 'json'])),
    })),
  );
