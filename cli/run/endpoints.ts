import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { Registry } from 'prom-client';
import { messageOf } from '../../shared/kube/kube.ts';
import { InputError } from '../../shared/model/input-error.ts';

export interface Address {
  /** Absent means every interface. */
  readonly host?: string;
  readonly port: number;
}

export async function serveEndpoints(address: Address, registry: Registry, isReady: () => boolean): Promise<Server> {
  async function answer(path?: string): Promise<[status: number, body: string, type?: string]> {
    if (path === '/healthz') return [200, 'ok\n'];
    if (path === '/readyz') return isReady() ? [200, 'ok\n'] : [503, 'No cluster has answered yet.\n'];
    if (path === '/metrics') return [200, await registry.metrics(), registry.contentType];
    return [404, 'Try /healthz, /readyz or /metrics.\n'];
  }

  const server = createServer(async (request, response) => {
    const [status, body, type = 'text/plain'] = await answer(request.url?.split('?')[0]);
    response.writeHead(status, { 'content-type': type }).end(body);
  });
  try {
    await once(server.listen(address), 'listening');
    return server;
  } catch (cause) {
    throw new InputError(
      { where: '--listen', problem: `${messageOf(cause)}.`, fix: 'Choose another address.' },
      { cause },
    );
  }
}
