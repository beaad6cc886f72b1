import { existsSync, readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import type { Deployment } from '../deployment/schema.ts';
import { InputError } from '../model/input-error.ts';
import { toUtf8 } from './encoding.ts';
import { parseDeployment } from './parse.ts';

export function readDeployment(path: string): Deployment {
  if (!existsSync(path))
    throw new InputError({ where: path, problem: 'There is no such file.', fix: 'Check the path.' });
  const text = toUtf8(path, readFileSync(path)).toString().replace(/\r\n?/g, '\n');
  const values = parseAllDocuments(text, { merge: true }).map((document) => {
    try {
      if (document.errors[0]) throw document.errors[0];
      return document.toJS();
    } catch (cause) {
      const problem = `This is not valid YAML: ${(cause as Error).message.split(/:?\n/)[0]}.`;
      throw new InputError(
        { where: path, problem, fix: 'Indent with spaces, and check the quotes and brackets there.' },
        { cause },
      );
    }
  });
  const [value, second] = values.filter((each) => each !== null);
  if (second !== undefined) {
    const fix = 'List every cluster under one "clusters".';
    throw new InputError({ where: path, problem: 'It holds more than one document.', fix });
  }
  return parseDeployment(value, path);
}
