import { SSMClient } from '@aws-sdk/client-ssm';
import { InputError } from '../shared/model/input-error.ts';
import { createBasePorts } from '../shared/runtime/ports.ts';
import type { Host } from './host.ts';

/** The SDK knows where a profile keeps its region. */
const configuredRegion = (): Promise<string> =>
  new SSMClient().config.region().catch(() => {
    throw new InputError({ where: 'AWS', problem: 'No region is set.', fix: "Give the deployment's with --region." });
  });

/** AWS in a deployment's region, with the user's own credentials. */
export async function connectDeployment(
  host: Host,
  given?: string,
): Promise<ReturnType<typeof createBasePorts> & { region: string }> {
  const region = given ?? host.env.AWS_REGION ?? (await configuredRegion());
  const outside = { ...host.outside, logWriter: host.stderr.write.bind(host.stderr) };
  return { region, ...createBasePorts({ functionName: 'joiner-cli', region }, outside) };
}
