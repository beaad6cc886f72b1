import { z } from 'zod';
import type { LambdaFunction } from '../lambda/function.ts';
import { serve } from '../loopback.ts';
import type { Resource } from './template.ts';

export const customProperties = z.looseObject({ ServiceToken: z.string() });
export type CustomResource = Resource<z.infer<typeof customProperties>>;

const answer = z.object({ Status: z.string(), PhysicalResourceId: z.string(), Reason: z.string().optional() });

/** Does as CloudFormation does: invokes the function, and takes its answer by PUT. Gives the physical id. */
export async function callCustomResource(
  provider: LambdaFunction,
  { id, stack, properties }: CustomResource,
  request: { RequestType: 'Create' } | { RequestType: 'Update' | 'Delete'; PhysicalResourceId: string },
): Promise<string> {
  let answered: z.infer<typeof answer> | undefined;
  const listener = await serve((_request, body) => {
    answered = answer.parse(JSON.parse(body.toString()));
    return { status: 200, headers: {}, body: '' };
  });
  const { error } = await provider.invoke({
    ...request,
    ResponseURL: listener.url,
    StackId: stack.name,
    RequestId: id,
    LogicalResourceId: id,
    ResourceProperties: properties,
  });
  await listener.close();
  if (answered?.Status !== 'SUCCESS') throw new Error(`${id} failed: ${answered?.Reason ?? error}`);
  return answered.PhysicalResourceId;
}
