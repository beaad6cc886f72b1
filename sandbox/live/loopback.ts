import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import { buffer } from 'node:stream/consumers';

export const LOOPBACK = '127.0.0.1';

export interface Listener {
  readonly url: string;
  readonly port: number;
  close(): Promise<void>;
}

export interface Reply {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Buffer | string;
}

export async function listen(server: Server): Promise<Listener> {
  await once(server.listen(0, LOOPBACK), 'listening');
  const address = server.address();
  if (address === null || typeof address === 'string') throw new Error('The server has no port.');
  return {
    url: `http://${LOOPBACK}:${address.port}`,
    port: address.port,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

export function serve(answer: (request: IncomingMessage, body: Buffer) => Promise<Reply> | Reply): Promise<Listener> {
  const server = createServer({ keepAliveTimeout: 0, noDelay: true }, async (request, response) => {
    try {
      const { status, headers, body } = await answer(request, await buffer(request));
      response.writeHead(status, headers).end(body);
    } catch (error) {
      response.writeHead(500).end(error instanceof Error ? error.stack : String(error));
    }
  });
  return listen(server);
}

/** Free just now. Another process can take it first, so callers try again on failure. */
export async function freePort(): Promise<number> {
  const { port, close } = await listen(createServer());
  await close();
  return port;
}
