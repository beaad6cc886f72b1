import { createLoopHandler } from '../../shared/runtime/loop-handler.ts';
import type { Ports } from '../../shared/runtime/ports.ts';
import type { SqsHandler } from '../../shared/runtime/sqs-handler.ts';
import { resolve } from './loop.ts';

export const createHandler = (ports: Ports): SqsHandler => createLoopHandler(ports, resolve);
