import type { GetParameterRequest, GetParametersByPathRequest, GetParametersRequest } from '@aws-sdk/client-ssm';
import { AwsError, arnIn, type Call, type Place, pageOf, type Service } from './call.ts';
import { jsonService } from './json-protocol.ts';

export interface Ssm {
  readonly service: Service;
  readonly parameters: Map<string, string>;
}

const MAX_PER_CALL = 10;

/** `publicValue` answers for the parameters that AWS itself publishes. */
export function createSsm(place: Place, publicValue: (name: string) => string | undefined): Ssm {
  const parameters = new Map<string, string>();
  const isPublic = (name: string) => name.startsWith('/aws/service/');
  const arnOf = (name: string) =>
    arnIn(isPublic(name) ? { ...place, accountId: '' } : place, 'ssm', `parameter/${name.replace(/^\//, '')}`);
  const describe = (Name: string) => {
    const Value = parameters.get(Name) ?? (isPublic(Name) ? publicValue(Name) : undefined);
    return Value === undefined ? undefined : { Name, Value, Type: 'String', Version: 1, ARN: arnOf(Name) };
  };
  const read = (name: string, call: Call) => {
    call.authorize(arnOf(name));
    return describe(name);
  };
  const checkCount = (count: number) => {
    if (count > MAX_PER_CALL) throw new AwsError('ValidationException', `Ask for ${MAX_PER_CALL} at most.`);
  };

  const service = jsonService({
    GetParameter({ Name = '' }: GetParameterRequest, call) {
      const Parameter = read(Name, call);
      if (!Parameter) throw new AwsError('ParameterNotFound', '');
      return { Parameter };
    },
    GetParameters({ Names = [] }: GetParametersRequest, call) {
      checkCount(Names.length);
      const found = Names.map((name) => read(name, call));
      return { Parameters: found.filter(Boolean), InvalidParameters: Names.filter((_, index) => !found[index]) };
    },
    GetParametersByPath(input: GetParametersByPathRequest, call) {
      checkCount(input.MaxResults ?? 0);
      const path = (input.Path ?? '').replace(/\/$/, '');
      call.authorize(arnOf(path));
      const names = [...parameters.keys()].filter(
        (name) => name.startsWith(`${path}/`) && (input.Recursive || !name.includes('/', path.length + 1)),
      );
      const { items, NextToken } = pageOf(names, input, MAX_PER_CALL);
      return { Parameters: items.map(describe), NextToken };
    },
  });
  return { service, parameters };
}
