import { createPorts } from '../../shared/runtime/ports.ts';
import { createHandler } from './handler.ts';

export const handler = createHandler(createPorts(process.env));
