import { createHash, createHmac } from 'node:crypto';
import { type EpochMs, MINUTE_MS } from '../../shared/model/time.ts';
import type { Principal } from './call.ts';
import type { Sts } from './sts.ts';

const PREFIX = 'k8s-aws-v1.';
const LIFETIME_MS = 15 * MINUTE_MS;
const MAX_LENGTH = 4096;
const STS_HOST = /^sts(\.[a-z0-9-]+)?\.amazonaws\.com(\.cn)?$/;
const PARAMETER = /^(Action|Version|X-Amz-(Algorithm|Credential|Date|Expires|Security-Token|Signature|SignedHeaders))$/;

/** Who minted an EKS bearer token for this cluster. It is a presigned STS URL, checked here and never fetched. */
export function verifyEksToken(token: string, clusterName: string, sts: Sts, now: EpochMs): Principal | undefined {
  if (!token.startsWith(PREFIX) || token.length > MAX_LENGTH) return undefined;
  const address = Buffer.from(token.slice(PREFIX.length), 'base64url').toString();
  if (!URL.canParse(address)) return undefined;
  const url = new URL(address);
  const query = Object.fromEntries(url.searchParams);
  const session = sts.sessionOf(query['X-Amz-Credential']?.split('/')[0] ?? '');
  const signedAt = Date.parse((query['X-Amz-Date'] ?? '').replace(/^(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));
  const valid =
    session !== undefined &&
    STS_HOST.test(url.host) &&
    Object.keys(query).every((name) => PARAMETER.test(name)) &&
    query.Action === 'GetCallerIdentity' &&
    Number(query['X-Amz-Expires']) <= 900 &&
    now < Math.min(signedAt + LIFETIME_MS, session.expiresAt) &&
    query['X-Amz-Signature'] === signatureOf(url, clusterName, session.credentials.secretAccessKey);
  return valid ? session.principal : undefined;
}

function signatureOf({ host, searchParams }: URL, clusterName: string, secret: string): string {
  const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
  const hmac = (key: Buffer, text: string): Buffer => createHmac('sha256', key).update(text).digest();
  const query = [...searchParams]
    .filter(([name]) => name !== 'X-Amz-Signature')
    .map((pair) => pair.map(encodeURIComponent).join('='))
    .sort();
  const headers = `host:${host}\nx-k8s-aws-id:${clusterName}\n`;
  const request = ['GET', '/', query.join('&'), headers, 'host;x-k8s-aws-id', sha256('')].join('\n');
  const scope = searchParams.get('X-Amz-Credential')?.split('/').slice(1) ?? [];
  const toSign = ['AWS4-HMAC-SHA256', searchParams.get('X-Amz-Date'), scope.join('/'), sha256(request)].join('\n');
  return [...scope, toSign].reduce(hmac, Buffer.from(`AWS4${secret}`)).toString('hex');
}
