import type { GetSecretValueRequest } from '@aws-sdk/client-secrets-manager';
import { AwsError, arnIn, type Place, type Service } from './call.ts';
import { jsonService } from './json-protocol.ts';

export interface SecretsManager {
  readonly service: Service;
  /** By name. */
  readonly secrets: Map<string, string>;
}

export function createSecretsManager(place: Place): SecretsManager {
  const secrets = new Map<string, string>();
  // A secret's ARN ends in six characters of AWS's choosing, which policies must allow for.
  const arnOf = (name: string) => arnIn(place, 'secretsmanager', `secret:${name}-AbCdEf`);
  const service = jsonService({
    GetSecretValue({ SecretId = '' }: GetSecretValueRequest, call) {
      const Name = [...secrets.keys()].find((name) => arnOf(name) === SecretId) ?? SecretId;
      call.authorize(arnOf(Name));
      if (!secrets.has(Name)) throw new AwsError('ResourceNotFoundException', `There is no secret ${Name}.`);
      return { Name, ARN: arnOf(Name), SecretString: secrets.get(Name) };
    },
  });
  return { service, secrets };
}
