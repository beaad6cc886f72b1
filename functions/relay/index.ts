import { setFlagsFromString } from 'node:v8';
import { createPorts } from '../../shared/runtime/ports.ts';
import { createHandler } from './handler.ts';

// Lambda lets the heap have nearly all of a function's memory, and Node needs over 100 MB beside it. So the pages of a first
// list would outgrow a small function before V8 collects them. These keep new space at its size, and collect old space sooner.
setFlagsFromString('--semi-space-growth-factor=1');
setFlagsFromString('--heap-growing-percent=20');

export const handler = createHandler(createPorts(process.env));
