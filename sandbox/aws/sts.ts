import * as model from '@aws-sdk/client-sts';
import { HOUR_MS, SECOND_MS } from '../../shared/model/time.ts';
import { AwsError, type Place, type Principal, type Service } from './call.ts';
import { type Iam, sessionArn } from './iam.ts';
import { allows } from './policy.ts';
import { queryService } from './query-protocol.ts';

export interface Credentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

export interface Session {
  readonly credentials: Credentials;
  readonly principal: Principal;
  readonly expiresAt: number;
}

export interface Sts {
  readonly service: Service;
  /** Undefined for a key that was never issued. */
  sessionOf(accessKeyId: string): Session | undefined;
  issue(principal: Principal, expiresAt?: number): Credentials;
}

/** The first account's administrator. */
export const SANDBOX_CREDENTIALS: Credentials = { accessKeyId: 'sandbox', secretAccessKey: 'sandbox' };

export function createSts(place: Place, iamOf: (accountId: string) => Iam): Sts {
  const administrator = { accountId: place.accountId };
  const sessions = new Map<string, Session>([
    ['sandbox', { credentials: SANDBOX_CREDENTIALS, principal: administrator, expiresAt: Number.POSITIVE_INFINITY }],
  ]);
  const issue = (principal: Principal, expiresAt = Number.POSITIVE_INFINITY): Credentials => {
    const accessKeyId = `SANDBOX${place.newId(13).toUpperCase()}`;
    const credentials = { accessKeyId, secretAccessKey: place.newId(16), sessionToken: place.newId(16) };
    sessions.set(accessKeyId, { credentials, principal, expiresAt });
    return credentials;
  };

  const service = queryService('query', model, {
    GetCallerIdentity: (_: object, { caller }) => ({ Account: caller.accountId, Arn: sessionArn(caller) }),

    AssumeRole({ RoleArn = '', RoleSessionName = '', DurationSeconds = 3600 }: model.AssumeRoleRequest, call) {
      const { caller, action } = call;
      const context = { ...iamOf(caller.accountId).contextOf(caller), 'sts:RoleSessionName': RoleSessionName };
      call.authorize(RoleArn, context);
      const accountId = RoleArn.split(':')[4] ?? '';
      const role = iamOf(accountId).roles.get(RoleArn.split('/').at(-1) ?? '');
      const home = `arn:aws:iam::${caller.accountId}`;
      const principals = [caller.accountId, `${home}:root`, `${home}:role/${caller.role?.name}`];
      if (!role || (role.trust && !allows(role.trust, { action, resource: RoleArn, context, principals }))) {
        const message = `User: ${sessionArn(caller)} is not authorized to perform: ${action} on resource: ${RoleArn}`;
        throw new AwsError('AccessDenied', message, 403);
      }
      if (caller.role && DurationSeconds * SECOND_MS > HOUR_MS) {
        throw new AwsError('ValidationError', 'A role assumed from a role lasts one hour at most.');
      }
      const principal = { accountId, role: { name: role.name, id: role.id, sessionName: RoleSessionName } };
      const expiresAt = place.clock.now() + DurationSeconds * SECOND_MS;
      const { accessKeyId, secretAccessKey, sessionToken } = issue(principal, expiresAt);
      return {
        AssumedRoleUser: { Arn: sessionArn(principal), AssumedRoleId: `${role.id}:${RoleSessionName}` },
        Credentials: {
          AccessKeyId: accessKeyId,
          SecretAccessKey: secretAccessKey,
          SessionToken: sessionToken,
          Expiration: new Date(expiresAt),
        },
      };
    },
  });

  return { service, issue, sessionOf: (accessKeyId) => sessions.get(accessKeyId) };
}
