import { createHandler as collect } from '../../functions/collect/handler.ts';
import { createHandler as disrupt } from '../../functions/disrupt/handler.ts';
import { createHandler as interrupt } from '../../functions/interrupt/handler.ts';
import { createHandler as launch } from '../../functions/launch/handler.ts';
import { createHandler as provision } from '../../functions/provision/handler.ts';
import { createHandler as relay } from '../../functions/relay/handler.ts';
import { createHandler as resolve } from '../../functions/resolve/handler.ts';
import { createHandler as terminate } from '../../functions/terminate/handler.ts';
import type { FunctionName } from '../../shared/deployment/functions.ts';
import type { Ports } from '../../shared/runtime/ports.ts';
import type { SqsHandler } from '../../shared/runtime/sqs-handler.ts';

export const HANDLERS: Readonly<Record<FunctionName, (ports: Ports) => SqsHandler>> = {
  relay,
  provision,
  launch,
  disrupt,
  terminate,
  resolve,
  collect,
  interrupt,
};
