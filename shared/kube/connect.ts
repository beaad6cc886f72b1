import http, { type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { pipeline } from 'node:stream';
import { urlToHttpOptions } from 'node:url';
import { createGunzip } from 'node:zlib';
// The package's index also loads every typed client, which Joiner never uses.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { parse } from 'yaml';
import { InputError } from '../model/input-error.ts';
import type { KubeRequest, KubeResponse, KubeTransport } from './kube.ts';
import { messageOf } from './kube.ts';

export interface Kubeconfig {
  /** With neither `text` nor `file`, it is looked for as kubectl would. */
  readonly text?: string;
  readonly file?: string;
  readonly inCluster?: boolean;
  readonly context?: string;
  /** Set for one read from a secret: whoever can write that must not get to run commands or read files here. */
  readonly selfContained?: boolean;
  /** Where it came from, for messages. */
  readonly origin?: string;
}

export type Connect = (kubeconfig: Kubeconfig) => KubeTransport;

/** Below the idle limits of load balancers and NAT gateways. */
const IDLE_SOCKET_MS = 30_000;

/** Every key by which a kubeconfig runs a command or reads a file. */
const REACHES_OUT =
  /"(exec|auth-provider|token-file|tokenFile|client-certificate|client-key|certificate-authority)":(?!null)/;

const refusal = ({ origin, file }: Kubeconfig, problem: string, fix: string): InputError =>
  new InputError({ where: origin ?? file ?? 'kubeconfig', problem, fix });

/** Checked before the library sees it, since that reads a token file as it loads, and given as the very JSON checked. */
function selfContainedText(kubeconfig: Kubeconfig): string {
  const json = JSON.stringify(parse(kubeconfig.text ?? '', { logLevel: 'error' }));
  const key = REACHES_OUT.exec(json)?.[1];
  if (!key) return json;
  throw refusal(
    kubeconfig,
    `It sets "${key}", and a kubeconfig from a secret may not run a command or read a file.`,
    'Put a token or a client certificate in it, as "kubectl config view --flatten --minify" does.',
  );
}

function read(kubeconfig: Kubeconfig): KubeConfig {
  const { text, file, inCluster, selfContained } = kubeconfig;
  const config = new KubeConfig();
  try {
    if (selfContained) config.loadFromString(selfContainedText(kubeconfig));
    else if (inCluster) config.loadFromCluster();
    else if (file !== undefined) config.loadFromFile(file);
    else if (text !== undefined) config.loadFromString(text);
    else config.loadFromDefault();
    return config;
  } catch (error) {
    if (error instanceof InputError) throw error;
    // A YAML error goes on to quote the text around it, which may be a key.
    const problem = `It cannot be read as a kubeconfig (${messageOf(error).split(/:?\n/)[0]}).`;
    throw refusal(kubeconfig, problem, 'Check it with "kubectl config view --kubeconfig".');
  }
}

function load(kubeconfig: Kubeconfig): KubeConfig {
  const config = read(kubeconfig);
  if (kubeconfig.context) config.setCurrentContext(kubeconfig.context);
  if (config.getCurrentCluster()) return config;
  const names = config.getContexts().map(({ name }) => name);
  const fix = names.length > 0 ? `Name one of: ${names.join(', ')}.` : 'Add a context to it.';
  throw refusal(kubeconfig, `It has no context "${config.getCurrentContext() ?? ''}" with a cluster.`, fix);
}

function textOf(response: IncomingMessage): AsyncIterable<string> {
  if (response.headers['content-encoding'] !== 'gzip') return response.setEncoding('utf8');
  // A failure destroys the last stream too, so its reader gets the error.
  return pipeline(response, createGunzip({ chunkSize: 256 * 1024 }), () => {}).setEncoding('utf8');
}

function send(options: RequestOptions, request: KubeRequest): Promise<KubeResponse> {
  return new Promise((resolve, reject) => {
    const outgoing = (options.protocol === 'http:' ? http : https).request(options, (response) => {
      const headers = Object.fromEntries(Object.entries(response.headers).map(([name, value]) => [name, `${value}`]));
      outgoing.removeAllListeners('error').on('error', (error) => response.destroy(error));
      resolve({ status: response.statusCode ?? 0, headers, body: textOf(response) });
    });
    outgoing.on('error', (error: NodeJS.ErrnoException) => {
      // A kept socket may have been closed while the function was frozen. Only a read is safe to send again.
      const stale = outgoing.reusedSocket && (error.code === 'ECONNRESET' || error.code === 'EPIPE');
      if (stale && request.method === 'GET') resolve(send(options, request));
      else reject(error);
    });
    outgoing.end(request.body);
  });
}

/** The client library reads the kubeconfig and authenticates. Its own watch and typed calls lose data, so no more. */
export const connect: Connect = (kubeconfig) => {
  const config = load(kubeconfig);
  const { server = '', proxyUrl } = config.getCurrentCluster() ?? {};
  const url = new URL(server);
  const { protocol, hostname, port } = urlToHttpOptions(url);
  const prefix = url.pathname.replace(/\/$/, '');
  const agent = new (protocol === 'http:' ? http : https).Agent({ keepAlive: true, timeout: IDLE_SOCKET_MS });

  return async (request) => {
    const authenticated: RequestOptions = {};
    await config.applyToHTTPSOptions(authenticated);
    const headers = {
      accept: 'application/json',
      'accept-encoding': 'gzip',
      'user-agent': 'joiner',
      ...(request.body !== undefined && { 'content-length': Buffer.byteLength(request.body) }),
      ...authenticated.headers,
      ...request.headers,
    };
    const { method, path, signal } = request;
    const target = { protocol, hostname, port, method, path: prefix + path, headers, signal };
    return send({ ...authenticated, ...target, ...(!proxyUrl && { agent }) }, request);
  };
};
