import { createBasePorts } from '../../shared/runtime/ports.ts';
import { createHandler } from './handler.ts';

export const handler = createHandler(
  createBasePorts({ functionName: 'install', region: process.env.AWS_REGION ?? '' }, {}),
);
