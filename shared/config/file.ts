import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { parseDeployment } from './parse.ts';
import type { Deployment } from './schema.ts';

export function readDeployment(path: string): Deployment {
  return parseDeployment(parse(readFileSync(path, 'utf8'), { merge: true }), path);
}
