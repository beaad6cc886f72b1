import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { FUNCTION_NAMES, type FunctionName } from '../shared/runtime/functions.ts';
import type { Ports } from '../shared/runtime/ports.ts';
import type { SqsHandler } from '../shared/runtime/sqs-handler.ts';

/** The real handlers, which both worlds host. */
export const HANDLERS: Partial<Record<FunctionName, (ports: Ports) => SqsHandler>> = {};

for (const name of FUNCTION_NAMES) {
  const file = fileURLToPath(new URL(`../functions/${name}/handler.ts`, import.meta.url));
  if (existsSync(file)) HANDLERS[name] = (await import(file)).createHandler;
}
